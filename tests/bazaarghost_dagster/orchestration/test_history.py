"""History and partition keys, on Dagster's real storage."""

import time

import dagster as dg
import pytest
from dagster._core.execution.backfill import BulkActionStatus, PartitionBackfill

from bazaarghost_dagster.cli.foreground import Foreground
from bazaarghost_dagster.definitions import defs
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.history import trim_logs, trim_runs
from bazaarghost_dagster.orchestration.instance import open_instance, register_chunks
from bazaarghost_dagster.orchestration.partitions import retire_keys
from bazaarghost_dagster.stores.control.database import column, scalar
from bazaarghost_dagster.stores.control.incidents import close_incident, open_incident


@pytest.fixture
def instance(index):
    with open_instance(index.home) as instance:
        yield instance


@dg.asset(check_specs=[dg.AssetCheckSpec("fine", asset="checked")])
def checked():
    return dg.MaterializeResult(check_results=[dg.AssetCheckResult(passed=True)], tags={"kind": "test"})


def add_run(instance, first=None, last=None, status=dg.DagsterRunStatus.SUCCESS):
    tags = jobs.range_tags([first, last], "lease", "backlog") if last else {"dagster/partition": first} if first else {}
    return instance.add_run(dg.DagsterRun(job_name=jobs.SCAN, status=status, tags=tags)).run_id


def add_backfill(instance, keys, status):
    backfill = PartitionBackfill.from_asset_partitions(
        backfill_id="backfill",
        asset_graph=defs.resolve_asset_graph(),
        partition_names=keys,
        asset_selection=[dg.AssetKey("detections")],
        backfill_timestamp=time.time(),
        tags={"by": "hand"},
        dynamic_partitions_store=instance,
        all_partitions=False,
        title=None,
        description=None,
        run_config=None,
    ).with_status(status)
    (instance.update_backfill if instance.get_backfill("backfill") else instance.add_backfill)(backfill)


def let_time_pass(index, days):
    times = {
        "dagster.runs": "update_timestamp",
        "dagster.event_logs": "timestamp",
        "dagster.job_ticks": "timestamp",
        "dagster.bulk_actions": "timestamp",
        "control.chunks": "scanned_at",
    }
    for table, name in times.items():
        index.control.execute(f"update {table} set {name} = {name} - make_interval(days => %s)", [days])


def rows(index, table):
    return scalar(index.control, f"select count(*) from {table}")


def finished_vods(index, instance, count):
    index.add(*[["Marrow"]] * count)
    keys = column(index.control, "select chunk_key from control.chunks order by chunk_key desc")
    return list(register_chunks(instance, keys))


def test_old_runs_go_with_all_that_they_left_except_the_unfinished_and_each_jobs_last(index, instance):
    dg.materialize([checked], instance=instance)
    instance.report_runless_asset_event(dg.AssetMaterialization("imported"))
    index.control.execute("insert into dagster.job_ticks (timestamp) values (timezone('UTC', now()))")
    left_behind = ["job_ticks", "event_logs", "asset_event_tags", "asset_check_executions", "snapshots"]
    assert all(rows(index, f"dagster.{table}") for table in left_behind)
    instance.add_run(dg.DagsterRun(job_name=instance.get_runs()[0].job_name, status=dg.DagsterRunStatus.SUCCESS))
    kept = {add_run(instance, status=dg.DagsterRunStatus.STARTED), instance.get_run_ids()[1]}
    add_run(instance)
    kept.add(add_run(instance))
    assert trim_runs(index.control, days=14, most=100) == 0

    let_time_pass(index, 15)
    assert trim_runs(index.control, days=14, most=100) == 2
    assert set(instance.get_run_ids()) == kept
    assert [rows(index, f"dagster.{table}") for table in left_behind] == [0] * 5
    assert dg.materialize([checked], instance=instance).success

    recent = [add_run(instance) for _ in range(4)]
    trim_runs(index.control, days=14, most=2)
    assert set(instance.get_run_ids()).intersection(recent) == set(recent[2:])


def test_keys_are_retired_only_when_long_finished_and_unreferenced_and_a_rescan_adds_them_back(index, instance):
    keys = finished_vods(index, instance, 8)
    add_run(instance, keys[1], keys[3])
    add_run(instance, keys[4])
    index.control.execute("update control.chunks set state = 'pending' where chunk_key = %s", [keys[5]])
    assert retire_keys(index.control, days=14) == 0

    let_time_pass(index, 15)
    add_backfill(instance, [keys[6]], BulkActionStatus.REQUESTED)
    assert retire_keys(index.control, days=14) == 0
    add_backfill(instance, [keys[6]], BulkActionStatus.COMPLETED_SUCCESS)
    assert retire_keys(index.control, days=14) == 2
    assert instance.get_dynamic_partitions(jobs.CHUNK_PARTITIONS) == keys[1:7]

    let_time_pass(index, 15)
    pipeline = Foreground(index.stores, instance)
    for job in ("tidy_history", "cap_archive", "tidy_lake"):
        pipeline.run(job)
    assert list(register_chunks(instance, [keys[0]])) == [keys[4], keys[5], keys[0]]
    assert rows(index, "dagster.backfill_tags") == 0


def test_too_many_keys_cost_the_oldest_their_history_but_never_a_run_under_way(index, instance):
    keys = finished_vods(index, instance, 12)
    running = add_run(instance, keys[0], status=dg.DagsterRunStatus.STARTED)
    add_run(instance, keys[1], keys[4])
    newest = add_run(instance, keys[5], keys[11])
    assert retire_keys(index.control, days=14, crowded=12) == 0
    assert retire_keys(index.control, days=14, crowded=10) == 4
    assert instance.get_dynamic_partitions(jobs.CHUNK_PARTITIONS) == [keys[0], *keys[5:]]
    assert set(instance.get_run_ids()) == {running, newest}


def test_old_logs_and_reports_go_but_no_open_incident(index):
    [vod] = index.add(["Marrow"])
    for key in ("closed", "open"):
        open_incident(index.control, key, "")
    close_incident(index.control, "closed")
    for state in ("open", "dismissed"):
        index.control.execute(
            "insert into control.reports (vod_id, slot, suggested_name, reported_at, state) values (%s, 1, %s, %s, %s)",
            [vod.id, state, "2020-01-01", state],
        )
    index.control.execute(
        "insert into control.reports (vod_id, slot, suggested_name, reported_at) values (%s, 1, 'Recent', now())",
        [vod.id],
    )
    assert trim_logs(index.control) == 2
    index.control.execute("update control.attempts set finished_at = '2020-01-01'")
    index.control.execute("update control.incidents set closed_at = '2020-01-01' where key = 'closed'")
    assert trim_logs(index.control) == 2
    assert [rows(index, f"control.{table}") for table in ("attempts", "incidents", "reports")] == [0, 1, 1]
