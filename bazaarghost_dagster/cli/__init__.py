"""The `bazaarghost` command."""
