"""From files and tables to a checked Suite, with a place for every mistake."""
