"""A Report as terminal text, JSON, JUnit, Markdown, HTML or a sheet. Nothing here computes a figure."""
