"""Connect to the pipeline's Postgres."""

import re
from typing import Any

import psycopg
from psycopg.rows import DictRow, dict_row

from bazaarghost_dagster.base.errors import BadInput, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.settings import DatabaseSettings
from bazaarghost_dagster.stores.postgres.cluster import Cluster

Connection = psycopg.Connection[DictRow]
Row = dict[str, Any]
_SUPABASE_DIRECT = re.compile(r"@db\.\w+\.supabase\.co\b")
USE_THE_POOLER = (
    "Supabase's direct address is IPv6 only, which Compose and many hosts cannot reach: "
    "use the session pooler's connection string (port 5432), from the project's Connect dialog."
)


def database_url(home: Home) -> str:
    """`BAZAARGHOST_DATABASE_URL`, or else the private cluster, which this starts. The result holds a password."""
    configured = home.settings(DatabaseSettings).database_url
    if configured is None:
        return Cluster(home).url()
    url = configured.get_secret_value()
    if not url.startswith(("postgresql://", "postgres://")):
        raise BadInput("Bad setting BAZAARGHOST_DATABASE_URL: it must start with postgresql://.")
    return url


def connect(url: str) -> Connection:
    """Open an autocommitting connection whose rows are dictionaries."""
    # Else the rest of the password would be read as the host, and quoted in the error.
    if url.partition("?")[0].count("@") > 1:
        raise BadInput("The Postgres address holds more than one @: write an @ in the password as %40.")
    try:
        # No prepared statements, which a transaction-mode pooler cannot keep.
        return psycopg.connect(url, autocommit=True, row_factory=dict_row, connect_timeout=10, prepare_threshold=None)
    except psycopg.ProgrammingError:
        raise BadInput("The Postgres address is not a valid connection URL.") from None
    except psycopg.OperationalError as error:
        advice = f" {USE_THE_POOLER}" if _SUPABASE_DIRECT.search(url) else ""
        raise TransientError(f"Cannot reach Postgres: {str(error).splitlines()[0]}{advice}") from None
