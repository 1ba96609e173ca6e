"""An HLS playlist on any server."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.records import Availability
from bazaarghost_dagster.platforms.base import Platform, Verdict, short_digest
from bazaarghost_dagster.platforms.peeking import check_links
from sfot.errors import SfotError
from sfot.media.address import Address, parse_source, url_without_secrets


class Hls(Platform):
    name = id_prefix = "hls"

    def vod_id(self, address: Address) -> str:
        return f"hls-{short_digest(address.location)}"

    def check(self, sources: Mapping[str, str]) -> Iterator[Verdict]:
        return check_links(sources, _judge)


def public_address(text: str) -> str:
    """The site plays it as it would the playlist that was scanned."""
    if (address := parse_source(text)).platform != "hls":
        raise BadInput("A public address is the http:// or https:// address of an HLS playlist.")
    return address.location


def without_secrets(source: str) -> str:
    """For logs and alerts: an address without its password, signed path or query, unless that only names a video."""
    with suppress(SfotError):
        if (address := parse_source(source)).platform != "hls" and address.location == source:
            return source
    return url_without_secrets(source) if re.match(r"https?://", source) else source


def _judge(status: int, opening: str) -> tuple[Availability, str]:
    if status == 200 and opening.startswith("#EXTM3U"):
        return "available", "Its playlist is served."
    # Object stores answer 403 with this XML for what they lack. Any other 403 may be a firewall's.
    if status in (404, 410) or (status == 403 and "<Code>AccessDenied</Code>" in opening):
        return "unavailable", f"Its playlist is gone (HTTP {status})."
    return "unknown", f"The video's server answered HTTP {status}, with no playlist."
