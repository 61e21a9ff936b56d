"""Runs, trials and versions, kept in SQLite or PostgreSQL."""
