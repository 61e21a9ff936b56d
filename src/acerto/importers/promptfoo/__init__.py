"""Importing a promptfoo configuration. None of its code is ever run."""
