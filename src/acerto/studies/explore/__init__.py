"""`explore`: finding the failures that nobody wrote a case for."""
