"""Calls to outside services, made beside the live run's loop so that a slow one holds up nothing else."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

from bazaarghost_dagster.base.errors import GhostError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.worker import WorkerLog
from bazaarghost_dagster.stores import Stores, open_stores

# After a failure, the same errand is not begun again for so long.
_REST_SECONDS = 20


@dataclass(frozen=True)
class Wrote:
    """An errand has ended well."""

    assets: tuple[str, ...]


class Errands:
    """Each has a name, and only one of a name is under way at a time. Any error but `tolerated` is raised."""

    def __init__(self, home: Home, at_once: int, tolerated: type[Exception] = GhostError) -> None:
        self._home, self._pool, self._tolerated = home, ThreadPoolExecutor(at_once), tolerated
        self._under_way: dict[str, Future[Wrote]] = {}
        self._resting_until: dict[str, float] = {}

    def begin(self, name: str, errand: Callable[[Stores], object], *assets: str) -> None:
        if name not in self._under_way and time.monotonic() >= self._resting_until.get(name, 0):
            self._under_way[name] = self._pool.submit(self._run, errand, assets)

    def ended(self) -> Iterator[Wrote | WorkerLog]:
        """What each has written since the last call, or a warning if it failed."""
        for name in [name for name, future in self._under_way.items() if future.done()]:
            try:
                yield self._under_way.pop(name).result()
            except self._tolerated as error:
                self._resting_until[name] = time.monotonic() + _REST_SECONDS
                yield WorkerLog("warning", f"{name}: {type(error).__name__}: {error}")

    @property
    def is_busy(self) -> bool:
        return bool(self._under_way)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _run(self, errand: Callable[[Stores], object], assets: tuple[str, ...]) -> Wrote:
        with open_stores(self._home, keep=True) as stores:
            errand(stores)
        return Wrote(assets)
