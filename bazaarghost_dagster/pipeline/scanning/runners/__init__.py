"""Ways to run the worker, behind one interface."""
