"""Thin assets, sensors and schedules, by domain. Only `definitions.py` imports them."""
