"""The pipeline, the search database and the site around the `sfot` worker."""

import atexit
import gc
import os

# Most processes here are short runs. At the default threshold the collector takes a third of their start-up,
# and it would go through everything once more at exit.
gc.set_threshold(100_000)
atexit.register(gc.freeze)
# NumPy would start a spinning thread per core, which triples the cost of reading a plate in the console.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
