"""The pipeline, the search database and the site around the `sfot` worker."""
