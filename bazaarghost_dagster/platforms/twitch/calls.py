"""One HTTP call to Twitch: bounded retries, waiting out the rate limit, and a validated reply."""

import random
import time
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any, TypeVar

import httpx
from pydantic import TypeAdapter, ValidationError

from bazaarghost_dagster.base.json_text import whole_characters
from bazaarghost_dagster.base.wording import one_line
from bazaarghost_dagster.platforms.base import PlatformError
from bazaarghost_dagster.platforms.http import describe_failure
from sfot.errors import ErrorKind
from sfot.media.twitch_playback import describe_bad_shape

Parsed = TypeVar("Parsed")

RETRY_PAUSE_SECONDS = 0.5
RATE_LIMIT_WAITS = 3
LONGEST_WAIT_SECONDS = 61.0  # the bucket refills in a minute


def send(client: httpx.Client, call: str, method: str, url: str, **request: Any) -> httpx.Response:
    """Retry once after a 5xx or no answer, and wait for an empty bucket. Return the last reply, of any status."""
    retried, waits = False, 0
    while True:
        try:
            response = client.request(method, url, **request)
        except httpx.HTTPError as error:
            if retried:
                raise PlatformError(f"{call} got no answer: {describe_failure(error)}.", ErrorKind.NETWORK) from None
        else:
            # Some 429s are not about rate, and leave points in the bucket.
            throttled = response.status_code == 429 and response.headers.get("Ratelimit-Remaining", "0") == "0"
            if throttled and waits < RATE_LIMIT_WAITS:
                waits += 1
                time.sleep(_seconds_until_reset(response))
                continue
            if retried or not response.is_server_error:
                return response
        retried = True
        time.sleep(RETRY_PAUSE_SECONDS * random.uniform(0.5, 1))


def _seconds_until_reset(response: httpx.Response) -> float:
    try:
        # The reset is a moment on Twitch's clock, from which ours may be off.
        date = response.headers.get("Date")
        now = parsedate_to_datetime(date).timestamp() if date else time.time()
        wait = int(response.headers["Ratelimit-Reset"]) - now
    except (KeyError, ValueError):
        wait = 0
    return min(LONGEST_WAIT_SECONDS, max(RETRY_PAUSE_SECONDS, wait))


def explanation(response: httpx.Response) -> str | None:
    """The message in Twitch's JSON error body. None for any other body, such as a proxy's error page."""
    try:
        return str(response.json()["message"])
    except (ValueError, KeyError, TypeError):
        return None


def unexpected(call: str, response: httpx.Response, *secrets: str) -> PlatformError:
    said = explanation(response) or ""
    for secret in filter(None, secrets):
        said = said.replace(secret, "***")
    kind = ErrorKind.API_4XX if response.is_client_error else ErrorKind.API_5XX
    detail = f" ({one_line(said)})" if said else ""
    return PlatformError(f"{call} answered HTTP {response.status_code}{detail}.", kind, response.status_code)


def parse(call: str, response: httpx.Response, shape: type[Parsed], *secrets: str) -> Parsed:
    if not response.is_success:
        raise unexpected(call, response, *secrets)
    try:
        parsed: Parsed = _adapter(shape).validate_json(whole_characters(response.content))  # type: ignore[arg-type]
    except ValidationError as error:
        raise PlatformError(describe_bad_shape(call, error), status=response.status_code) from None
    return parsed


@cache
def _adapter(shape: type) -> TypeAdapter[Any]:
    return TypeAdapter(shape)
