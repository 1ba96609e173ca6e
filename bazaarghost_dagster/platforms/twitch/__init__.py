"""Clients for Twitch. What they assume of it is listed in docs/reference/twitch.md."""
