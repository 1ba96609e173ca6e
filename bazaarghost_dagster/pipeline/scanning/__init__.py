"""Hand chunks to workers and keep what they find."""
