"""`control.attempts`: one row for each try at a chunk, with what it cost."""

from datetime import timedelta

from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.records import Result

IMPORT_RUNNER = "import"


def log(control: Connection, result: Result, runner: str, error_kind: str | None, problem: str | None) -> None:
    query = """
        insert into control.attempts (
            chunk_key, runner, outcome, error_kind, error_message, wall_seconds, cpu_seconds, fetched_bytes,
            peak_rss_mb, is_of_stretches
        )
        select chunk_key, %s, %s, %s, %s, %s, %s, %s, %s, stretches is not null
        from control.chunks where chunk_key = %s
    """
    outcome = "failed" if result.error else "gaps" if problem else "complete"
    costs = [result.wall_seconds or None, result.cpu_seconds, result.fetched_bytes, result.peak_rss_mb]
    control.execute(query, [runner, outcome, error_kind, problem, *costs, result.chunk])


def undecoded_since_a_success(control: Connection, platform: str) -> list[str]:
    """The VODs of one platform that first failed to decode after the last scan that worked."""
    query = """
        with tried as (
            select attempt_id, vod_id, outcome, attempts.error_kind
            from control.attempts join control.chunks using (chunk_key) join control.vods using (vod_id)
            where platform = %s and runner <> %s
        )
        select vod_id from tried where error_kind = 'decode' group by vod_id
        having min(attempt_id) > (select coalesce(max(attempt_id), 0) from tried where outcome <> 'failed')
    """
    return column(control, query, [platform, IMPORT_RUNNER])


def trim(control: Connection, age: timedelta) -> int:
    return control.execute("delete from control.attempts where finished_at < now() - %s", [age]).rowcount
