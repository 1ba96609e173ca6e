"""Start, watch and stop a home's long-running processes."""
