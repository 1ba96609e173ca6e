"""Channels as people write them, and how long Twitch keeps their VODs."""

import re
from urllib.parse import parse_qs, urlsplit

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.names import visible

_LOGIN = re.compile(r"[a-z0-9_]{1,25}")
_CHANNEL_HOSTS = {"twitch.tv", "www.twitch.tv", "m.twitch.tv", "go.twitch.tv", "player.twitch.tv"}
_BEFORE_A_LOGIN = {"popout", "moderator", "embed", "subs"}
_NOT_CHANNELS = {"videos", "directory", "collections", "search", "settings", "team", "downloads", "drops", "p"}
_WRAPPING = "\"'`<>()[],;.\u2018\u2019\u201c\u201d"


def retention_days(broadcaster_type: str) -> int:
    """A lower bound: Prime and Turbo accounts also get 60 days, which Helix does not reveal."""
    return {"partner": 60, "affiliate": 14}.get(broadcaster_type, 7)


def parse_channel(text: str) -> str:
    """The login in `Name`, `@name` or a link to any of the channel's pages."""
    cleaned = visible(text).strip().strip(_WRAPPING).strip().lower()
    login = _login_in_link(cleaned) if "/" in cleaned else cleaned.removeprefix("@")
    if not _LOGIN.fullmatch(login):
        raise BadInput(f"{text.strip()[:80]!r} is not a Twitch login or channel link, like name or twitch.tv/name.")
    return login


def _login_in_link(link: str) -> str:
    try:
        parts = urlsplit(link if re.match(r"(https?:)?//", link) else f"//{link}")
    except ValueError:
        return ""
    if parts.hostname not in _CHANNEL_HOSTS:
        return ""
    if parts.hostname == "player.twitch.tv":
        return parse_qs(parts.query).get("channel", [""])[0]
    first, second, *_ = [*filter(None, parts.path.split("/")), "", ""]
    if first in _NOT_CHANNELS:
        return ""
    return second if first in _BEFORE_A_LOGIN else first
