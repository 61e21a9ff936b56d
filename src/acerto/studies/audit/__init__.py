"""`audit`: whether a suite would catch a bad agent."""
