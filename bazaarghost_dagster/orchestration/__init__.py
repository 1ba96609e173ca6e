"""What the commands and the definitions share about Dagster: its instance, job names and runs."""
