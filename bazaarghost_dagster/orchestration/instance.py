"""A home's Dagster instance."""

from collections.abc import Iterator
from contextlib import contextmanager

import dagster as dg

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.orchestration.config import instance_config, write_config
from bazaarghost_dagster.orchestration.storage import prepare_storage


@contextmanager
def open_instance(home: Home) -> Iterator[dg.DagsterInstance]:
    storage = instance_config(home)["storage"]
    storage["custom"]["config"] = {"postgres_url": prepare_storage(home)}
    with dg.DagsterInstance.local_temp(str(write_config(home)), overrides={"storage": storage}) as instance:
        yield instance
