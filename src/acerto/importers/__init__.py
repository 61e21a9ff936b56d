"""Suites made from other tools' files, with a list of all that did not carry over."""
