"""Keep the stores bounded and safe: pruning, history, backup and restore."""
