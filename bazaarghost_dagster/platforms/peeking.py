"""Judge links by their HTTP status and the first bytes of their body."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

import httpx

from bazaarghost_dagster.base.ports import is_loopback_url
from bazaarghost_dagster.base.records import Availability
from bazaarghost_dagster.platforms import base
from bazaarghost_dagster.platforms.base import PacedService, PlatformError, Verdict
from bazaarghost_dagster.platforms.http import describe_failure, open_client
from sfot.errors import ErrorKind

_OPENING_BYTES = 1024


def check_links(urls: Mapping[str, str], judge: Callable[[int, str], tuple[Availability, str]]) -> Iterator[Verdict]:
    """`urls` are by VOD id. `judge` takes a status and an opening, and gives a state and its reason."""
    by_origin: defaultdict[str, list[str]] = defaultdict(list)
    for vod_id, url in urls.items():
        if origin := re.match(r"(?i)https?://[^/?#]+", url):
            by_origin[origin[0]].append(vod_id)
        else:
            yield Verdict(vod_id, "unknown", "The video has no http:// or https:// address.")
    for server, vod_ids in by_origin.items():
        service = PacedService(pace=0 if is_loopback_url(server) else base.PACE_SECONDS)
        with open_client(server, base.TIMEOUT_SECONDS) as client:
            for vod_id in vod_ids:
                reply = service.ask(_peek, client, urls[vod_id])
                yield Verdict(vod_id, *judge(*reply)) if isinstance(reply, tuple) else Verdict.unanswered(vod_id, reply)


def _peek(client: httpx.Client, url: str) -> tuple[int, str]:
    """Errors never quote the URL, which may hold a token."""
    opening, deadline = b"", time.monotonic() + base.TIMEOUT_SECONDS
    try:
        with client.stream("GET", url, follow_redirects=True) as response:
            for part in response.iter_bytes():
                opening += part
                if len(opening) >= _OPENING_BYTES:
                    break
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("too slow")
    except (httpx.InvalidURL, httpx.TooManyRedirects, httpx.UnsupportedProtocol, ValueError):
        raise PlatformError("The video's address is malformed or redirects nowhere.", ErrorKind.API_4XX) from None
    except httpx.HTTPError as error:
        problem = f"The video's server gave no answer: {describe_failure(error)}."
        raise PlatformError(problem, ErrorKind.NETWORK) from None
    if response.is_server_error or response.status_code == 429:
        raise PlatformError(f"The video's server answered HTTP {response.status_code}.")
    return response.status_code, opening[:_OPENING_BYTES].decode("utf-8-sig", errors="replace").lstrip()
