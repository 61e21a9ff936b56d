"""The door for pytest: suites as tests, and a world for a plain test."""
