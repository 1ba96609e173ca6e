"""Whether videos can still be watched."""
