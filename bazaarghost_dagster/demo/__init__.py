"""The demo: generated videos, and a local stand-in for Twitch that the tests use too."""
