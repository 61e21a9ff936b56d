"""The nouns of acerto. Nothing here does I/O."""
