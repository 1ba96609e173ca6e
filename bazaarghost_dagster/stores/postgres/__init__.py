"""Reaching, starting and migrating Postgres."""
