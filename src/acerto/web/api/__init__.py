"""The JSON API: the workbench's actions, for programs."""
