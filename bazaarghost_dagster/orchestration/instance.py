"""A home's Dagster instance, stored in its own schema of the pipeline's Postgres."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import dagster as dg
import sqlalchemy
import yaml

from bazaarghost_dagster.base.bundle import bundled
from bazaarghost_dagster.base.files import atomically
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.orchestration.jobs import CHUNK_PARTITIONS
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.stores.control.database import open_control
from bazaarghost_dagster.stores.postgres.connection import database_url


def dagster_environment(home: Home) -> dict[str, str]:
    """What Dagster's own programs need in order to use this home."""
    return {"DAGSTER_HOME": str(_configure(home)), "DAGSTER_POSTGRES_URL": _storage_url(home)}


@contextmanager
def open_instance(home: Home) -> Iterator[dg.DagsterInstance]:
    storage = _bundled_config()["storage"]
    storage["custom"]["config"] = {"postgres_url": _storage_url(home), "should_autocreate_tables": True}
    # Dagster makes its tables on first use, and two processes doing that at once collide.
    with home.lock("dagster-setup"):
        with open_control(home) as control:
            control.execute("create schema if not exists dagster")
        instance = dg.DagsterInstance.local_temp(str(_configure(home)), overrides={"storage": storage})
    with instance:
        yield instance


def register_chunks(instance: dg.DagsterInstance, chunk_keys: Sequence[str]) -> Sequence[str]:
    """Add the keys that are missing, in this order, and return all of them in Dagster's order."""
    instance.add_dynamic_partitions(CHUNK_PARTITIONS, chunk_keys)
    return instance.get_dynamic_partitions(CHUNK_PARTITIONS)


def _storage_url(home: Home) -> str:
    # The driver is named because SQLAlchemy would choose psycopg 3, which Dagster's notifications do not work with.
    url = sqlalchemy.make_url(database_url(home)).set(drivername="postgresql+psycopg2")
    return url.update_query_dict({"options": "-csearch_path=dagster"}).render_as_string(hide_password=False)


def _bundled_config() -> Any:
    return yaml.safe_load(bundled("dagster.yaml").read_text())


def _configure(home: Home) -> Path:
    config = _bundled_config()
    for limit in config["concurrency"]["runs"]["tag_concurrency_limits"]:
        limit["limit"] = home.settings(SchedulingSettings).backlog_slots
    path = home.folder("dagster") / "dagster.yaml"
    text = f"# Written by bazaarghost at every start; edits are lost.\n{yaml.safe_dump(config)}"
    if not path.is_file() or path.read_text() != text:
        with atomically(path) as temporary:
            temporary.write_text(text)
    return path.parent
