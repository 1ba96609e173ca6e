"""What everything else rests on: the home, settings, errors and records."""
