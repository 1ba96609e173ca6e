"""Trains the three small networks in sfot/vision/weights. Run `python -m training --help`."""
