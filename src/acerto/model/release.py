"""Which release of acerto this is."""

RELEASE = "0.2.0"
