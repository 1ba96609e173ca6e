"""The pipeline, the search database and the site around the `sfot` worker."""

import gc

# Most processes here are short runs. At the default threshold the collector takes a third of their start-up.
gc.set_threshold(100_000)
