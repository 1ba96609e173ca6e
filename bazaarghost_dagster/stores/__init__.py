"""The two stores that the pipeline's plain functions work on."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores.control.database import open_control
from bazaarghost_dagster.stores.lake.store import Lake
from bazaarghost_dagster.stores.postgres.connection import Connection


@dataclass
class Stores:
    home: Home
    control: Connection

    @cached_property
    def lake(self) -> Lake:
        return Lake(self.home)


@contextmanager
def open_stores(home: Home) -> Iterator[Stores]:
    with open_control(home) as control:
        yield Stores(home, control)
