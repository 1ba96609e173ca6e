"""A stand-in for Twitch, and for YouTube's oEmbed, on one loopback port. See docs/reference/twitch.md."""

from bazaarghost_dagster.demo.double.control import TwitchDouble
from bazaarghost_dagster.demo.double.world import BAZAAR, CHATTING, Channel, Game, Vod

__all__ = ["BAZAAR", "CHATTING", "Channel", "Game", "TwitchDouble", "Vod"]
