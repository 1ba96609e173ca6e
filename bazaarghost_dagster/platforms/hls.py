"""An HLS playlist on any server."""

from collections.abc import Iterator, Mapping

from bazaarghost_dagster.base.records import Availability
from bazaarghost_dagster.platforms.base import Platform, Verdict, short_digest
from bazaarghost_dagster.platforms.peeking import check_links
from sfot.media.address import Address


class Hls(Platform):
    def vod_id(self, address: Address) -> str:
        return f"hls-{short_digest(address.location)}"

    def check(self, sources: Mapping[str, str]) -> Iterator[Verdict]:
        return check_links(sources, _judge)


def _judge(status: int, opening: str) -> tuple[Availability, str]:
    if status == 200 and opening.startswith("#EXTM3U"):
        return "available", "Its playlist is served."
    # Object stores answer 403 with this XML for what they lack. Any other 403 may be a firewall's.
    if status in (404, 410) or (status == 403 and "<Code>AccessDenied</Code>" in opening):
        return "unavailable", f"Its playlist is gone (HTTP {status})."
    return "unknown", f"The video's server answered HTTP {status}, with no playlist."
