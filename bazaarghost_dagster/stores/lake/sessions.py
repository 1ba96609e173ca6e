"""Empty in-memory DuckDB databases that know the macros of `dbt_like_sql/`."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

import duckdb

from bazaarghost_dagster.base.bundle import bundled
from bazaarghost_dagster.base.home import Home

Session = duckdb.DuckDBPyConnection

SPILL_PREFIX = "duckdb-"


def large_session(home: Home) -> Session:
    """It uses every core, spills to the home's disk, and gives all its memory back when it is closed."""
    # DuckDB gives its spill files the same names in every process. It makes the folder only if it spills.
    session = _start(temp_directory=str(home.folder("tmp") / f"{SPILL_PREFIX}{uuid.uuid4().hex}"))
    return session.execute("set parquet_metadata_cache = true")


@contextmanager
def small_session() -> Iterator[Session]:
    """Starting DuckDB costs more than a small query, so a process keeps one, and each session has a database in it."""
    name = f"session_{uuid.uuid4().hex}"
    try:
        with _kept().cursor() as session:
            session.execute(f"attach ':memory:' as {name}; set search_path = '{name}.main,memory.main'")
            try:
                yield session.execute("set enable_progress_bar = false")
            finally:
                session.execute(f"use memory; detach {name}")
    except duckdb.FatalException:
        _kept.cache_clear()  # It would refuse every later query too.
        raise


@cache
def _kept() -> Session:
    return _start(threads="1", temp_directory="")


# A fork would lose the connection's threads.
os.register_at_fork(before=_kept.cache_clear)


def _start(**settings: str) -> Session:
    session = duckdb.connect(config={"autoinstall_known_extensions": False, "memory_limit": "600MB", **settings})
    session.execute("set global TimeZone = 'UTC'; set enable_progress_bar = false")
    return session.execute(bundled("dbt_like_sql/macros.sql").read_text())
