"""Pure functions from results to status, statistics and the verdict."""
