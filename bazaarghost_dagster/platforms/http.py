"""How the pipeline opens a connection to an outside service, and words a call that got no answer."""

import ssl
from functools import cache
from typing import Self

import httpx

from bazaarghost_dagster.base.ports import is_loopback_url

TIMEOUT_SECONDS = 10.0


def open_client(destination: str | None, timeout: float = TIMEOUT_SECONDS) -> httpx.Client:
    """Obeys the environment's proxies, unless the calls go to this machine. It follows no redirect."""
    return httpx.Client(timeout=timeout, verify=_tls(), trust_env=not (destination and is_loopback_url(destination)))


class ServiceClient:
    """Use it in a `with` block, which closes its connections."""

    def __init__(self, destination: str | None, timeout: float = TIMEOUT_SECONDS) -> None:
        self.client = open_client(destination, timeout)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.client.close()


def describe_failure(error: Exception) -> str:
    if isinstance(error, httpx.TimeoutException):
        return "it timed out"
    # Other errors may quote a header or a URL, and so a secret.
    return f"cannot connect ({error})" if isinstance(error, httpx.ConnectError) else type(error).__name__


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()
