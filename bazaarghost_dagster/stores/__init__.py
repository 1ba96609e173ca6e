"""The two stores that the pipeline's plain functions work on."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores.control.database import open_control
from bazaarghost_dagster.stores.postgres.connection import Connection

if TYPE_CHECKING:
    from bazaarghost_dagster.stores.lake.store import Lake


@dataclass
class Stores:
    home: Home
    control: Connection

    @cached_property
    def lake(self) -> "Lake":
        """Made or upgraded on first use. Imported late, as Polars is slow to load and many runs never need it."""
        from bazaarghost_dagster.stores.lake.opening import open_lake

        return open_lake(self)


@contextmanager
def open_stores(home: Home) -> Iterator[Stores]:
    with open_control(home) as control:
        yield Stores(home, control)
