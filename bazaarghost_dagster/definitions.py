"""The code location that Dagster loads."""

from bazaarghost_dagster.defs.loading import load_definitions

defs = load_definitions()
