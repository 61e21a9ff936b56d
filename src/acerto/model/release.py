"""Which release of acerto this is."""

RELEASE = "0.1.0"
