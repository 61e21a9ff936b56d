"""What is done with stored runs: compare, regrade, promote and restore."""
