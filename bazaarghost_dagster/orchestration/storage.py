"""Dagster's storage, in its own schema of the home's Postgres.

This is dagster-postgres with its private engines replaced by one pool. Left alone it connects anew for every query,
and checking the password each time is most of what an idle daemon costs.
"""

import time
from collections.abc import Callable
from functools import cache
from typing import Any

import dagster as dg
import sqlalchemy
from dagster_postgres import DagsterPostgresStorage

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores.control.database import open_control
from bazaarghost_dagster.stores.postgres.connection import database_url

_PAUSE_SECONDS = 0.5


class HomeStorage(DagsterPostgresStorage):
    @classmethod
    def config_type(cls) -> Any:
        return {"postgres_url": dg.Field(str, is_required=False, description="Default: the current home's.")}

    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "HomeStorage":
        url = config_value.get("postgres_url") or _current_url()
        storage = cls(url, should_autocreate_tables=False, inst_data=inst_data)
        for part in (storage._run_storage, storage._event_log_storage, storage._schedule_storage):
            part._engine = _engine(url)
        return storage


def prepare_storage(home: Home) -> str:
    """Make whatever tables are missing, and return the storage's address."""
    # Two processes doing this at once would collide.
    with home.lock("dagster-setup"), open_control(home):
        url = _storage_url(home)
        with _engine(url).connect() as connection:
            connection.execute(sqlalchemy.schema.CreateSchema("dagster", if_not_exists=True))
        DagsterPostgresStorage(url, should_autocreate_tables=True)
    return url


@cache
def _current_url() -> str:
    home = Home.from_environment()
    url = _storage_url(home)
    return url if sqlalchemy.inspect(_engine(url)).has_table("job_ticks") else prepare_storage(home)


def _storage_url(home: Home) -> str:
    # The driver is named because SQLAlchemy would choose psycopg 3, which Dagster's notifications do not work with.
    url = sqlalchemy.make_url(database_url(home)).set(drivername="postgresql+psycopg2")
    # Dagster stores times without a zone, and reads them as UTC.
    options = "-csearch_path=dagster -ctimezone=UTC"
    return url.update_query_dict({"options": options}).render_as_string(hide_password=False)


@cache
def _engine(url: str) -> sqlalchemy.Engine:
    """One a process, since the code server builds an instance for every sensor tick."""
    engine = sqlalchemy.create_engine(
        url, isolation_level="AUTOCOMMIT", pool_size=3, max_overflow=20, pool_use_lifo=True
    )

    @sqlalchemy.event.listens_for(engine, "checkout")
    def ping_after_a_pause(connection: Any, record: Any, _: Any) -> None:
        """Dagster takes a connection for each query, so `pool_pre_ping` would double their number."""
        if time.monotonic() - record.info.get("taken_at", 0) > _PAUSE_SECONDS:
            try:
                engine.dialect.do_ping(connection)
            except connection.Error as error:
                raise sqlalchemy.exc.DisconnectionError from error
        record.info["taken_at"] = time.monotonic()

    for name in ("get_table_names", "get_columns", "has_table"):
        setattr(engine.dialect, name, _remembered(getattr(engine.dialect, name)))
    return engine


def _remembered(reflect: Callable[..., Any]) -> Callable[..., Any]:
    """Dagster asks which tables and columns it has at every tick and event, and they never change once made."""
    answers: dict[tuple[Any, ...], Any] = {}

    def ask(connection: sqlalchemy.Connection, *names: Any, **options: Any) -> Any:
        if not answers.get(names):
            answers[names] = reflect(connection, *names, **options)
        return answers[names]

    return ask
