"""The pipeline, the search database and the site around the `sfot` worker."""

import atexit
import gc

# Most processes here are short runs. At the default threshold the collector takes a third of their start-up,
# and it would go through everything once more at exit.
gc.set_threshold(100_000)
atexit.register(gc.freeze)
