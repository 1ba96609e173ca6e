"""The worker's accuracy, robustness and cost. Run `python -m benchmarks.worker --help`."""
