"""The Data tab: a world's collections as tables, and its tools by what they do."""
