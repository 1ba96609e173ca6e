"""How Bazaar's list of cards and their pictures. It is a fan's site, so it gets one request at a time, with pauses."""

import time
from importlib.metadata import version

import httpx

from bazaarghost_dagster.base.backoff import backoff
from bazaarghost_dagster.base.errors import PermanentError, TransientError
from bazaarghost_dagster.base.wording import size
from bazaarghost_dagster.platforms.http import ServiceClient, describe_failure

ADDRESS, LIST_PATH = "https://www.howbazaar.gg", "/api/items"
_PICTURES_ADDRESS = "https://howbazaar-images.b-cdn.net"
PAUSE_SECONDS, RETRY_SECONDS = 0.1, 2
_TRIES, _LONGEST_WAIT_SECONDS, _LONGEST_DOWNLOAD_SECONDS = 3, 60, 120
_MOST_FAILURES_IN_A_ROW = 3


class SiteAway(TransientError):
    """The site is down or has asked us to stop, so nothing more may be asked of it for now."""


def picture_url(address: str, card_id: str) -> str:
    return f"{_PICTURES_ADDRESS if address == ADDRESS else address}/images/items/{card_id}.avif"


class HowBazaar(ServiceClient):
    """`address` is How Bazaar's own, or that of a site with the same paths."""

    def __init__(self, address: str) -> None:
        super().__init__(address)
        self.client.headers["User-Agent"] = f"BazaarGhost/{version('bazaarghost')} (a weekly copy of the cards)"
        self._address, self._failures_in_a_row = address, 0

    def card_list(self, held_version: str | None, max_bytes: int) -> bytes | None:
        """None if the held version is still the latest."""
        return self._get(self._address + LIST_PATH, max_bytes, {"If-None-Match": held_version} if held_version else {})

    def picture(self, card_id: str, max_bytes: int) -> bytes:
        time.sleep(PAUSE_SECONDS)
        return self._get(picture_url(self._address, card_id), max_bytes, {}) or b""

    def _get(self, url: str, max_bytes: int, headers: dict[str, str]) -> bytes | None:
        for tries in range(1, _TRIES + 1):
            wait, is_turned_away = backoff(tries, RETRY_SECONDS, _LONGEST_WAIT_SECONDS), False
            try:
                with self.client.stream("GET", url, headers=headers) as reply:
                    is_turned_away = reply.status_code == httpx.codes.TOO_MANY_REQUESTS
                    if not is_turned_away and not reply.is_server_error:
                        content, self._failures_in_a_row = _content(reply, max_bytes), 0
                        return content
                problem, asked = f"{url} answered HTTP {reply.status_code}.", reply.headers.get("Retry-After", "0")
                # The other form of this header is a date, which is left to the next update.
                wait = max(wait, float(asked) if asked.isdecimal() else float("inf"))
            except httpx.HTTPError as error:
                problem = f"{url} gave no whole answer: {describe_failure(error)}."
            if wait > _LONGEST_WAIT_SECONDS:
                raise SiteAway(f"{problem} It asks to be left alone for now.")
            if tries < _TRIES:
                time.sleep(wait)
        self._failures_in_a_row += 1
        is_away = is_turned_away or self._failures_in_a_row >= _MOST_FAILURES_IN_A_ROW
        raise (SiteAway if is_away else TransientError)(problem)


def _content(reply: httpx.Response, max_bytes: int) -> bytes | None:
    if reply.status_code == httpx.codes.NOT_MODIFIED:
        return None
    if reply.status_code != httpx.codes.OK:
        moved = f", and points to {reply.headers['Location'][:200]}" if reply.has_redirect_location else ""
        raise PermanentError(f"{reply.url} answered HTTP {reply.status_code}{moved}.")
    content, deadline = bytearray(), time.monotonic() + _LONGEST_DOWNLOAD_SECONDS
    for piece in reply.iter_bytes():
        content += piece
        if len(content) > max_bytes:
            raise PermanentError(f"{reply.url} is larger than the limit of {size(max_bytes)}.")
        if time.monotonic() > deadline:
            raise httpx.ReadTimeout("too slow")
    return bytes(content)
