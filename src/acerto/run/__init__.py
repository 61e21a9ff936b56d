"""One trial from start to end, and the scheduling of many. Nothing here prints."""
