"""The two stores that the pipeline's plain functions work on."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores.control import incidents
from bazaarghost_dagster.stores.control.database import open_control
from bazaarghost_dagster.stores.postgres.connection import Connection

if TYPE_CHECKING:
    from bazaarghost_dagster.stores.lake.store import Lake


@dataclass
class Stores:
    home: Home
    control: Connection
    keeps_connections: bool = False

    @cached_property
    def lake(self) -> "Lake":
        """Made or upgraded on first use. Imported late, as Polars is slow to load and many runs never need it."""
        from bazaarghost_dagster.stores.lake.opening import open_lake

        return open_lake(self, self._alert_to_damage)

    def _alert_to_damage(self, cause: str) -> None:
        # On a connection of its own, as the error that follows rolls back the caller's transaction.
        with open_control(self.home) as control:
            incidents.open_incident(control, incidents.LAKE_DAMAGED, cause)

    def with_lake(self, lake: "Lake") -> "Stores":
        """On a lake that is being built or mended, which must not be opened in the usual way."""
        stores = Stores(self.home, self.control)
        stores.lake = lake
        return stores


@contextmanager
def open_stores(home: Home, *, keep: bool = False) -> Iterator[Stores]:
    with open_control(home, keep=keep) as control:
        yield Stores(home, control, keep)
