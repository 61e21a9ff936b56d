"""Studies of a suite and its agent. Each makes cases or agents, and runs them as any trial is run."""
