"""Check an installation and the services it relies on, changing nothing."""
