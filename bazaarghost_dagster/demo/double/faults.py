"""Failures to inject in front of any of the double's services."""

import math
import random
import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlencode

from bazaarghost_dagster.demo.double.messages import Request, Response, access_denied, json_error

ERROR_PAGE = b"<!doctype html><html><head><title>Error</title></head><body>Something went wrong.</body></html>"


@dataclass(eq=False, kw_only=True)
class Fault:
    """Hits requests that match every filter given: at most `count` of them, each with probability `rate`."""

    host: str | None = None
    path: str = ""  # any part of "path?query"
    method: str | None = None
    body_contains: str | None = None
    count: int | None = None
    rate: float = 1.0
    seed: int = 0

    status: int | None = 503  # None lets the service answer, and 200 serves an error page
    body: bytes | str | None = None
    headers: Mapping[str, str] | None = None
    delay: float = 0
    hang_up: bool = False
    truncate: bool = False
    ignore_range: bool = False

    hits: int = field(default=0, init=False)

    def __post_init__(self) -> None:
        self._dice = random.Random(self.seed)

    def strikes(self, request: Request) -> bool:
        struck = (
            self.host in (None, request.host)
            and self.method in (None, request.method)
            and self.path in f"{request.path}?{urlencode(request.query, doseq=True)}"
            and (self.body_contains or "").encode() in request.body
            and (self.count is None or self.hits < self.count)
            and self._dice.random() < self.rate
        )
        self.hits += struck
        return struck

    def response(self, request: Request) -> Response | None:
        if self.status is None:
            return None
        if self.body is not None:
            response = Response(self.status, self.body.encode() if isinstance(self.body, str) else self.body)
        elif self.status != 200 and request.host in ("id.twitch.tv", "api.twitch.tv", "gql.twitch.tv"):
            response = json_error(self.status, "Injected fault")
        elif self.status == 403:
            response = access_denied()
        else:
            response = Response(self.status, ERROR_PAGE, "text/html")
        if self.headers is not None:
            response.headers.update(self.headers)
        elif self.status == 429 and request.host == "api.twitch.tv":
            response.headers.update({"Ratelimit-Remaining": "0", "Ratelimit-Reset": str(math.ceil(time.time()))})
        return response


class Faults:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._faults: list[Fault] = []

    def add(self, **fields: object) -> Fault:
        """Takes the fields of `Fault`. Of several that match, the first added strikes."""
        fault = Fault(**fields)  # type: ignore[arg-type]
        with self._lock:
            self._faults.append(fault)
        return fault

    def remove(self, fault: Fault) -> None:
        with self._lock:
            self._faults.remove(fault)

    def clear(self) -> None:
        with self._lock:
            self._faults.clear()

    def striking(self, request: Request) -> Fault | None:
        with self._lock:
            return next((fault for fault in self._faults if fault.strikes(request)), None)
