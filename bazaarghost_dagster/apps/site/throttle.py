"""Bound the work that visitors can ask of the search database."""

from collections.abc import Callable
from typing import TypeVar

import anyio
from anyio import to_thread

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.stores.search.database import SearchDatabase

Answer = TypeVar("Answer")


class Busy(TransientError):
    """Too many calls are waiting already."""


class Throttle:
    """Runs each call in a pool of threads of its own, so that a flood of searches cannot hold up Twitch's webhooks."""

    def __init__(self, database: SearchDatabase, *, running: int = 8, waiting: int = 200) -> None:
        self._database = database
        self._threads = anyio.CapacityLimiter(running)
        self._free_places = running + waiting

    async def run(self, work: Callable[[SearchDatabase], Answer]) -> Answer:
        if self._free_places == 0:
            raise Busy("Too many requests are waiting.")
        self._free_places -= 1
        try:
            return await to_thread.run_sync(work, self._database, limiter=self._threads)
        finally:
            self._free_places += 1
