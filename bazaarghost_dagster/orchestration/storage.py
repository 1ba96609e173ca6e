"""dagster-postgres, with its connections kept open.

It opens a new connection for every query, and with a password that is most of what an idle daemon costs.
"""

from functools import cache
from typing import Any

import sqlalchemy
from dagster_postgres import DagsterPostgresStorage
from dagster_postgres.utils import pg_url_from_config


class PooledPostgresStorage(DagsterPostgresStorage):
    @classmethod
    def from_config_value(cls, inst_data: Any, config_value: Any) -> "PooledPostgresStorage":
        url = pg_url_from_config(config_value)
        storage = cls(url, config_value["should_autocreate_tables"], inst_data)
        for part in (storage._run_storage, storage._event_log_storage, storage._schedule_storage):
            part._engine = _engine(url)
        return storage


@cache
def _engine(url: str) -> sqlalchemy.Engine:
    """One a process, since the code server builds an instance for every sensor tick."""
    return sqlalchemy.create_engine(url, isolation_level="AUTOCOMMIT", pool_size=3, max_overflow=20, pool_pre_ping=True)
