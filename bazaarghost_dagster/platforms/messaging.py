"""Hand a message to Discord, a push service or a webhook, and the ways in which they turn it down."""

from typing import Any

import httpx

from bazaarghost_dagster.base.errors import PermanentError, TransientError
from bazaarghost_dagster.platforms.http import describe_failure, open_client


class Unreachable(PermanentError):
    """The recipient is gone, or takes no messages from us."""


class RateLimited(TransientError):
    def __init__(self, seconds: float, *, is_global: bool) -> None:
        super().__init__(f"Rate limited for {seconds:g} s.")
        self.seconds, self.is_global = seconds, is_global


class NotDelivered(TransientError):
    """It may or may not have arrived. `hits_all`: the next message would fare no better."""

    def __init__(self, message: str, *, hits_all: bool = False) -> None:
        super().__init__(message)
        self.hits_all = hits_all


def request(client: httpx.Client, who: str, method: str, url: str, **content: Any) -> httpx.Response:
    """Returns the reply, of any status. An error names `who`, as the address may be a secret."""
    try:
        return client.request(method, url, **content)
    except httpx.HTTPError as error:
        raise NotDelivered(f"{who} gave no answer: {describe_failure(error)}.") from None


def post_once(who: str, url: str, **content: Any) -> httpx.Response:
    with open_client(url) as client:
        return request(client, who, "POST", url, **content)
