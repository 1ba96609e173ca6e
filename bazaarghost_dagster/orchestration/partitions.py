"""Retire the partition keys of finished VODs, as Dagster slows with every key. Scanning a chunk adds its key back."""

import re
from collections.abc import Sequence
from datetime import timedelta

from bazaarghost_dagster.orchestration.history import (
    BACKFILL_IS_FINISHED,
    RUN_IS_FINISHED,
    delete_backfills,
    delete_runs,
)
from bazaarghost_dagster.orchestration.jobs import CHUNK_PARTITIONS
from bazaarghost_dagster.stores.control.database import column, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection

# Past this many keys, history is cut short to free some. It leaves a few hours' scanning of room under 50,000.
CROWDED_KEYS = 45_000
_SHARE_KEPT = 0.9
_FINISHED_KEYS = """
    select partition from dagster.dynamic_partitions
    where partitions_def_name = %(name)s and not exists (
        select from control.chunks as own join unfinished using (vod_id) where own.chunk_key = partition
    )
"""
_UNFINISHED = """
    unfinished as (
        select vod_id from control.chunks
        where lease_id is not null or scanned_at > now() - %(age)s
            or state = 'pending' and vod_id in (select vod_id from control.active_vods)
        union select vod_id from control.active_vods where recording
    )
"""


def retire_keys(control: Connection, days: int, crowded: int = CROWDED_KEYS) -> int:
    """Retire those untouched for `days` that no stored run or backfill refers to. Returns how many went."""
    # A backfill under way may yet start a run for any key.
    if scalar(control, f"select true from dagster.bulk_actions where not {BACKFILL_IS_FINISHED} limit 1"):
        return 0
    retired = _retire(control, timedelta(days=days))
    keys = _all_keys(control)
    if len(keys) > crowded:
        finished = set(column(control, f"with {_UNFINISHED} {_FINISHED_KEYS}", _parameters(timedelta(0))))
        oldest = set([key for key in keys if key in finished][: len(keys) - int(_SHARE_KEPT * crowded)])
        runs = _keys_of_runs(control, keys, RUN_IS_FINISHED)
        delete_runs(control, [run_id for run_id, used in runs.items() if not oldest.isdisjoint(used)])
        backfills = _keys_of_backfills(control)
        delete_backfills(control, [backfill for backfill, used in backfills.items() if not oldest.isdisjoint(used)])
        retired += _retire(control, timedelta(0))
    return retired


def _retire(control: Connection, age: timedelta) -> int:
    references = [*_keys_of_runs(control, _all_keys(control), "true").values(), *_keys_of_backfills(control).values()]
    retired = control.execute(
        f"""
        with {_UNFINISHED}
        delete from dagster.dynamic_partitions
        where partitions_def_name = %(name)s and partition in ({_FINISHED_KEYS} except select unnest(%(used)s::text[]))
        """,
        _parameters(age) | {"used": list({key for keys in references for key in keys})},
    )
    return retired.rowcount


def _parameters(age: timedelta) -> dict[str, object]:
    return {"name": CHUNK_PARTITIONS, "age": age}


def _all_keys(control: Connection) -> list[str]:
    query = "select partition from dagster.dynamic_partitions where partitions_def_name = %s order by id"
    return column(control, query, [CHUNK_PARTITIONS])


def _keys_of_runs(control: Connection, keys: Sequence[str], condition: str) -> dict[str, Sequence[str]]:
    """A run's tags name the ends of its range, which also takes in every key between."""
    places = {key: place for place, key in enumerate(keys)}
    runs = control.execute(
        f"""
        select run_id, array_agg(value) as ends from dagster.run_tags join dagster.runs using (run_id)
        where key in ('dagster/partition', 'dagster/asset_partition_range_start', 'dagster/asset_partition_range_end')
            and {condition}
        group by run_id
        """
    )
    ends = {run["run_id"]: [places[key] for key in run["ends"] if key in places] for run in runs}
    return {run_id: keys[min(found) : max(found) + 1] for run_id, found in ends.items() if found}


def _keys_of_backfills(control: Connection) -> dict[str, Sequence[str]]:
    """Each kind of backfill nests its keys differently, but always as strings of JSON."""
    backfills = control.execute("select key, body from dagster.bulk_actions")
    return {backfill["key"]: re.findall(r'"([^"\\]+_\d{6,}_\d{6,})\\*"', backfill["body"]) for backfill in backfills}
