"""Notice trouble, and tell the operator once when it begins and once when it ends."""
