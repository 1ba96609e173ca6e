"""Bring over the tables of the earlier Bazaar Ghost, exported as CSV."""
