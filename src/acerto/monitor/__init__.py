"""Watching production: traces become evidence, the same checks grade them, and a switch can stop the agent."""
