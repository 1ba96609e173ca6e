"""Limit how often one visitor can ask the search database."""

import ipaddress
import math
import time
from collections import OrderedDict
from collections.abc import Callable

from starlette.requests import Request

from bazaarghost_dagster.base.errors import TransientError

_SAVED_SECONDS = 20  # a visitor who has paused may spend this much of their allowance at once


class TooOften(TransientError):
    def __init__(self, wait_seconds: float) -> None:
        super().__init__("Too many searches have come from your address. Wait a few seconds, then try again.")
        self.wait_seconds = math.ceil(wait_seconds)


class Allowance:
    """It lives in memory, and forgets a visitor as soon as their allowance is whole again."""

    def __init__(self, per_second: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._seconds_a_search = 1 / per_second if per_second else 0
        self._clock = clock
        self._whole_at: OrderedDict[str, float] = OrderedDict()  # by visitor, the longest idle first

    def spend(self, request: Request, searches: int = 1) -> None:
        """Raises `TooOften`. A refusal costs nothing, so waiting always helps."""
        now, visitor = self._clock(), _visitor(request)
        while self._whole_at and next(iter(self._whole_at.values())) <= now:
            self._whole_at.popitem(last=False)
        owed = max(self._whole_at.get(visitor, now) - now, 0)
        if owed > _SAVED_SECONDS:
            raise TooOften(owed - _SAVED_SECONDS)
        self._whole_at[visitor] = now + owed + searches * self._seconds_a_search
        self._whole_at.move_to_end(visitor)


def _visitor(request: Request) -> str:
    """One IPv6 connection has a whole /64 of addresses. Callers with no address count as one."""
    try:
        address = ipaddress.ip_address(request.client.host if request.client else "")
    except ValueError:
        return ""
    return str(address if address.version == 4 else address.ipv4_mapped or address.packed[:8].hex())
