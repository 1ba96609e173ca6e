"""Ask the daemon for a run ahead of its schedule. Asking twice for the same thing gives one run."""

from typing import Any

from psycopg.types.json import Jsonb

from bazaarghost_dagster.stores.postgres.connection import Connection, Row


def request_job(control: Connection, job: str, config: dict[str, Any] | None = None) -> None:
    control.execute(
        """
        insert into control.job_requests (job, config) values (%s, %s)
        on conflict (job, config) do update set revision = excluded.revision
        """,
        [job, Jsonb(config or {})],
    )


def next_requests(control: Connection) -> list[Row]:
    """The oldest request for each job."""
    return control.execute("select distinct on (job) * from control.job_requests order by job, revision").fetchall()


def mark_started(control: Connection, revision: int) -> None:
    control.execute("delete from control.job_requests where revision = %s", [revision])
