"""The work itself, a folder a stage. Nothing here knows of Dagster."""
