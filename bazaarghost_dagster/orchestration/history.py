"""Bound the records that only grow: Dagster's runs, events and ticks, and our own logs in Postgres.

Dagster's API deletes one run at a time, in several transactions, and leaves its checks, snapshots and backfills
behind, so this works on its tables. Dagster is pinned, and the tests run against its real storage.
"""

from collections.abc import Mapping, Sequence
from datetime import timedelta

from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.postgres.connection import Connection

RUN_IS_FINISHED = "status in ('SUCCESS', 'FAILURE', 'CANCELED')"
BACKFILL_IS_FINISHED = "status not in ('REQUESTED', 'CANCELING', 'FAILING')"
# Longer than any of the console's charts looks back.
LOG_DAYS = 90
_RUNS_PER_TRANSACTION = 200
_SNAPSHOTS_OF_RUNS = """
    select unnest(array[snapshot_id, substring(run_body from '"execution_plan_snapshot_id": "(\\w+)"')]) as snapshot_id
    from dagster.runs
"""
_OLD_LOGS = {
    "attempts": "finished_at < now() - %(age)s",
    "incidents": "closed_at < now() - %(age)s",
    "reports": "reported_at < now() - %(age)s",
}


def trim_runs(control: Connection, days: int, most: int) -> int:
    """Delete finished runs past either limit, except each job's last and those of a backfill under way."""
    age = {"age": timedelta(days=days), "most": most}
    run_ids = column(
        control,
        f"""
        select run_id from (
            select run_id, status, update_timestamp, backfill_id, row_number() over (order by id desc) as place,
                id = max(id) over (partition by pipeline_name) as is_last
            from dagster.runs
        ) as runs
        where {RUN_IS_FINISHED} and not is_last
            and (place > %(most)s or update_timestamp < timezone('UTC', now()) - %(age)s)
            and not exists (select from dagster.bulk_actions where key = backfill_id and not {BACKFILL_IS_FINISHED})
        """,
        age,
    )
    delete_runs(control, run_ids)
    old = "timestamp < timezone('UTC', now()) - %(age)s"
    # The daemon purges the ticks only of what is still running, and nothing else removes events made without a run.
    control.execute(f"delete from dagster.job_ticks where {old}", age)
    _delete_events(control, f"run_id = '' and {old}", age)
    finished = f"select key from dagster.bulk_actions where {BACKFILL_IS_FINISHED} and {old}"
    delete_backfills(control, column(control, finished, age))
    return len(run_ids)


def delete_runs(control: Connection, run_ids: Sequence[str]) -> None:
    snapshots = set()
    for first in range(0, len(run_ids), _RUNS_PER_TRANSACTION):
        some = {"ids": list(run_ids[first : first + _RUNS_PER_TRANSACTION])}
        with control.transaction():
            snapshots.update(column(control, f"{_SNAPSHOTS_OF_RUNS} where run_id = any(%(ids)s)", some))
            _delete_events(control, "run_id = any(%(ids)s)", some)
            control.execute("delete from dagster.asset_check_executions where run_id = any(%(ids)s)", some)
            control.execute("delete from dagster.runs where run_id = any(%(ids)s)", some)
    if snapshots:
        control.execute(
            f"""
            delete from dagster.snapshots
            where snapshot_id in (select unnest(%s::text[]) except {_SNAPSHOTS_OF_RUNS})
            """,
            [list(snapshots)],
        )


def delete_backfills(control: Connection, backfill_ids: Sequence[str]) -> None:
    with control.transaction():
        control.execute("delete from dagster.backfill_tags where backfill_id = any(%s)", [list(backfill_ids)])
        control.execute("delete from dagster.bulk_actions where key = any(%s)", [list(backfill_ids)])


def trim_logs(control: Connection) -> int:
    """Delete old attempts, closed incidents and reports, open ones too. Returns how many rows went."""
    age = {"age": timedelta(days=LOG_DAYS)}
    return sum(
        control.execute(f"delete from control.{name} where {old}", age).rowcount for name, old in _OLD_LOGS.items()
    )


def _delete_events(control: Connection, condition: str, parameters: Mapping[str, object]) -> None:
    control.execute(
        f"""
        with events as (delete from dagster.event_logs where {condition} returning id)
        delete from dagster.asset_event_tags where event_id in (select id from events)
        """,
        parameters,
    )
