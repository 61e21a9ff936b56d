"""What agents, checks and tools share while a run lasts."""
