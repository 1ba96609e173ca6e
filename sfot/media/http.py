"""Every download goes through here: rate limits, timeouts, size limits, retries and the count of bytes."""

import logging
import random
import threading
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from typing import Self, TypeVar
from urllib.parse import urljoin

import urllib3

from sfot import WORKER_VERSION
from sfot.errors import ErrorKind, SfotError
from sfot.media.address import url_without_secrets
from sfot.media.ratelimit import TokenBucket
from sfot.records import Gap
from sfot.settings import Settings
from sfot.settings_group import redirected
from sfot.video import Unfetched

log = logging.getLogger(__name__)

T = TypeVar("T")

MAX_REDIRECTS = 5
MAX_WAIT_SECONDS = 30
DEADLINE_IN_TIMEOUTS = 8  # for a whole body, so that a trickle cannot hold a chunk for ever
_BLOCK_BYTES = 1 << 20
_ERROR_BODY_BYTES = 16_384
_KEPT_HOSTS, _KEPT_CONNECTIONS = 50, 40  # the latter to each host


@dataclass(frozen=True)
class Request:
    url: str
    limit: int  # bytes
    byte_range: tuple[int, int] | None = None  # offset and length
    headers: Mapping[str, str] | None = None
    base_url: str | None = None  # a double that stands in for every host
    body: bytes | None = None  # makes it a POST


@dataclass(frozen=True)
class Reply:
    url: str  # after redirects
    body: bytes
    total_size: int  # of the whole resource, when a range was asked for
    whole: bytes | None = None  # what came instead, from a server that ignored the range


class HttpStatusError(SfotError):
    def __init__(self, status: int, url: str, body: bytes = b"", retry_after: float = 0) -> None:
        kind = ErrorKind.API_5XX if status >= 500 else ErrorKind.API_4XX
        super().__init__(kind, f"HTTP {status} from {shown(url)}", transient=status >= 500 or status in {408, 425, 429})
        self.status = status
        self.body = body
        self.retry_after = retry_after


def shown(url: str) -> str:
    """A URL fit for a log."""
    return url_without_secrets(url.partition("#")[0])[:200]


def gap_from(error: SfotError, start: float, end: float) -> Gap:
    """Its reason has no URL, so that neighbouring gaps of one cause can merge."""
    if isinstance(error, HttpStatusError):
        return Unfetched(start=start, end=end, reason=f"HTTP {error.status}")
    if error.kind is ErrorKind.NETWORK:
        return Unfetched(start=start, end=end, reason=str(error).rpartition(": ")[2])
    return (Unfetched if error.transient else Gap)(start=start, end=end, reason=str(error))


class Fetcher:
    """Safe to share between threads. It speaks HTTP and HTTPS only, so no URL can lead it to a local file."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._requests = TokenBucket(settings.requests_per_second)
        self._bytes = TokenBucket(settings.megabytes_per_second * 1e6)
        self._pool = urllib3.PoolManager(
            _KEPT_HOSTS, maxsize=_KEPT_CONNECTIONS, retries=False, timeout=settings.timeout
        )
        self.given_up = threading.Event()  # once set, nothing is waited for or tried again
        self._lock = threading.Lock()
        self.fetched_bytes = 0

    def branch(self) -> Self:
        """One that shares the connections and the rate limits, but counts its own bytes and gives up by itself."""
        branch = copy(self)
        branch.fetched_bytes, branch.given_up = 0, threading.Event()
        return branch

    def close(self) -> None:
        self.given_up.set()
        self._pool.clear()

    def get(self, request: Request) -> Reply:
        return self.retrying(lambda: self.get_once(request))

    def retrying(self, attempt: Callable[[], T]) -> T:
        """Repeat after transient failures, with exponential backoff and jitter."""
        for retry in range(self._settings.retries):
            try:
                return attempt()
            except SfotError as error:
                if not error.transient or self.given_up.is_set():
                    raise
                wait = self._settings.backoff * 2**retry * random.uniform(0.5, 1.5)
                wait = min(max(wait, error.retry_after if isinstance(error, HttpStatusError) else 0), MAX_WAIT_SECONDS)
                log.info("%s; trying again in %.1f s", error, wait, extra={"kind": error.kind})
                self._pause(wait)
        return attempt()

    def get_once(self, request: Request) -> Reply:
        url = request.url
        headers = {"User-Agent": f"sfot/{WORKER_VERSION}", **(request.headers or {})}
        if request.byte_range:
            offset, length = request.byte_range
            headers["Range"] = f"bytes={offset}-{offset + length - 1}"
        for _ in range(MAX_REDIRECTS + 1):
            if not url.lower().startswith(("http://", "https://")):
                raise SfotError(ErrorKind.DECODE, f"refused to follow {shown(url)!r}: only http and https are fetched")
            self.wait_for_turn()
            try:
                target = redirected(url, request.base_url)
                method = "GET" if request.body is None else "POST"
                response = self._pool.urlopen(
                    method, target, body=request.body, headers=headers, redirect=False, preload_content=False
                )
                try:
                    if not (location := response.get_redirect_location()):
                        return self._reply(response, url, request)
                    url = urljoin(url, location)
                finally:
                    if not response.closed:  # unread bytes would spoil the connection for the next request
                        response.close()
                    response.release_conn()
            except ValueError:
                raise SfotError(ErrorKind.DECODE, f"{shown(url)[:80]!r} is not a valid URL") from None
            except (urllib3.exceptions.HTTPError, OSError) as error:
                raise self.network_error(url, error) from None
        raise SfotError(ErrorKind.NETWORK, f"more than {MAX_REDIRECTS} redirects from {shown(request.url)}")

    def wait_for_turn(self) -> None:
        self._pause(self._requests.take(1))

    def network_error(self, url: str, error: BaseException) -> SfotError:
        return SfotError(ErrorKind.NETWORK, f"cannot fetch {shown(url)}: {self._cause(error)}", transient=True)

    def _reply(self, response: urllib3.BaseHTTPResponse, url: str, request: Request) -> Reply:
        if response.status not in {200, 206}:
            wait = response.headers.get("Retry-After", "")
            body = b""
            with suppress(SfotError):
                body = self._read_body(response, url, _ERROR_BODY_BYTES)
            raise HttpStatusError(response.status, url, body, float(wait) if wait.isdecimal() else 0)
        body = self._read_body(response, url, request.limit)
        if request.byte_range and response.status == 200:  # the server ignored the range
            offset, length = request.byte_range
            return Reply(url, body[offset : offset + length], len(body), body)
        total = response.headers.get("Content-Range", "").rpartition("/")[2]
        return Reply(url, body, int(total) if total.isdecimal() else len(body))

    def _read_body(self, response: urllib3.BaseHTTPResponse, url: str, limit: int) -> bytes:
        deadline = time.monotonic() + self._settings.timeout * DEADLINE_IN_TIMEOUTS
        blocks: list[bytes] = []
        size = 0
        while size + (response.length_remaining or 0) <= limit:
            if not (
                block := response.read1(
                    min(response.length_remaining or _BLOCK_BYTES, _BLOCK_BYTES), decode_content=True
                )
            ):
                return b"".join(blocks)
            blocks.append(block)
            size += len(block)
            with self._lock:
                self.fetched_bytes += len(block)
            deadline += self._pause(self._bytes.take(len(block)))
            if self.given_up.is_set():
                raise SfotError(ErrorKind.STOPPED, "stopped during a download", transient=True)
            if time.monotonic() > deadline:
                raise SfotError(ErrorKind.NETWORK, f"{shown(url)} arrives too slowly", transient=True)
        raise SfotError(ErrorKind.DECODE, f"{shown(url)} is larger than the limit of {limit / 1e6:g} MB")

    def _pause(self, seconds: float) -> float:
        if seconds:
            self.given_up.wait(seconds)
        return seconds

    def _cause(self, error: BaseException) -> str:
        if isinstance(error, urllib3.exceptions.ProtocolError):
            return "the connection broke"
        while cause := error.__cause__ or error.__context__:
            error = cause
        if isinstance(error, TimeoutError):
            return f"no answer within {self._settings.timeout:g} s"
        return error.strerror if isinstance(error, OSError) and error.strerror else type(error).__name__
