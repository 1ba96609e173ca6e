"""History and partition keys, on Dagster's real storage."""

import dagster as dg
import pytest
from dagster._core.execution.backfill import BulkActionStatus

from bazaarghost_dagster.cli.running import Jobs
from bazaarghost_dagster.defs.scanning.assets import detections
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.backfills import start_backfill
from bazaarghost_dagster.orchestration.events import report_forgotten_chunks
from bazaarghost_dagster.orchestration.history import trim_runs
from bazaarghost_dagster.orchestration.instance import open_instance
from bazaarghost_dagster.orchestration.partitions import CHUNKS, register_chunks, retire_keys
from bazaarghost_dagster.stores.control import dagster_checks, reports
from bazaarghost_dagster.stores.control.database import column, scalar
from bazaarghost_dagster.stores.control.incidents import close_incident, open_incident
from tests.support.pipeline import due_chunks


@pytest.fixture
def instance(index):
    with open_instance(index.home) as instance:
        yield instance


@dg.asset(check_specs=[dg.AssetCheckSpec("fine", asset="checked")])
def checked():
    return dg.MaterializeResult(check_results=[dg.AssetCheckResult(passed=True)], tags={"kind": "test"})


def add_run(instance, first=None, last=None, status=dg.DagsterRunStatus.SUCCESS):
    tags = jobs.scan_tags([first, last], "backlog") if last else {"dagster/partition": first} if first else {}
    return instance.add_run(dg.DagsterRun(job_name=jobs.SCAN, status=status, tags=tags)).run_id


def let_time_pass(index, days):
    for table, name in {"dagster.runs": "update_timestamp", "control.chunks": "scanned_at"}.items():
        index.control.execute(f"update {table} set {name} = {name} - make_interval(days => %s)", [days])


def rows(index, table):
    return scalar(index.control, f"select count(*) from {table}")


def finished_vods(index, instance, count):
    index.add(*[["Marrow"]] * count)
    keys = column(index.control, "select chunk_key from control.chunks order by chunk_key desc")
    register_chunks(instance, keys)
    return keys


def test_old_runs_go_with_all_that_they_left_except_the_unfinished_and_each_jobs_last(index, instance):
    dg.materialize([checked], instance=instance)
    left_behind = ["event_logs", "asset_event_tags", "asset_check_executions"]
    assert all(rows(index, f"dagster.{table}") for table in left_behind)
    instance.add_run(dg.DagsterRun(job_name=instance.get_runs()[0].job_name, status=dg.DagsterRunStatus.SUCCESS))
    kept = {add_run(instance, status=dg.DagsterRunStatus.STARTED), instance.get_run_ids()[1]}
    add_run(instance)
    kept.add(add_run(instance))
    assert trim_runs(instance, days=14, most=100) == 0

    let_time_pass(index, 15)
    assert trim_runs(instance, days=14, most=100) == 2
    assert set(instance.get_run_ids()) == kept
    assert dagster_checks.delete_orphaned(index.control) == 1
    assert [rows(index, f"dagster.{table}") for table in left_behind] == [0] * 3
    assert dg.materialize([checked], instance=instance).success

    recent = [add_run(instance) for _ in range(4)]
    trim_runs(instance, days=14, most=2)
    assert set(instance.get_run_ids()).intersection(recent) == set(recent[2:])


def test_keys_are_retired_only_when_long_finished_and_unreferenced_and_a_rescan_adds_them_back(index, instance):
    keys = finished_vods(index, instance, 8)
    add_run(instance, keys[1], keys[3])
    add_run(instance, keys[4])
    index.control.execute("update control.chunks set state = 'pending' where chunk_key = %s", [keys[5]])
    assert retire_keys(index.control, instance, days=14) == 0

    let_time_pass(index, 15)
    backfill = instance.get_backfill(start_backfill(instance, detections, [keys[6]], "Under way", {}))
    assert retire_keys(index.control, instance, days=14) == 0
    instance.update_backfill(backfill.with_status(BulkActionStatus.COMPLETED_SUCCESS))
    assert retire_keys(index.control, instance, days=14) == 4
    assert instance.get_dynamic_partitions(CHUNKS) == [keys[1], *keys[3:6]]

    for job in (jobs.TIDY_HISTORY, jobs.CAP_ARCHIVE, jobs.COMPACT_LAKE, jobs.TIDY_LAKE):
        Jobs(index.stores, instance).run(job)
    register_chunks(instance, [keys[0]])
    assert instance.get_dynamic_partitions(CHUNKS) == [keys[4], keys[5], keys[0]]


def test_too_many_keys_cost_the_oldest_their_place_but_never_the_end_of_a_stored_run(index, instance):
    keys = finished_vods(index, instance, 12)
    add_run(instance, keys[0], keys[2])
    assert retire_keys(index.control, instance, days=14, crowded=12) == 0
    assert retire_keys(index.control, instance, days=14, crowded=10) == 3
    assert instance.get_dynamic_partitions(CHUNKS) == [keys[0], keys[2], *keys[5:]]


def test_old_logs_and_reports_go_but_no_open_incident_or_request(index, instance):
    [vod] = index.add(["Marrow"])
    for key in ("closed", "open"):
        open_incident(index.control, key, "")
    close_incident(index.control, "closed")
    for name, reported_at in (("Dismissed", "2020-01-01"), ("Open", "2020-01-01"), ("Recent", "now")):
        reports.add(index.control, "wrong_name", reported_at, f"{vod.id}-1", name)
    reports.close(index.control, reports.oldest(index.control, reports.REPORTS, 1)[0].report_id, "dismissed")
    reports.add(index.control, "remove_name", "2020-01-01", "Patient")
    Jobs(index.stores, instance).run(jobs.TIDY_HISTORY)
    assert [rows(index, f"control.{table}") for table in ("attempts", "incidents", "reports")] == [1, 2, 2]
    index.control.execute("update control.attempts set finished_at = '2020-01-01'")
    index.control.execute("update control.incidents set closed_at = '2020-01-01' where key = 'closed'")
    Jobs(index.stores, instance).run(jobs.TIDY_HISTORY)
    assert [rows(index, f"control.{table}") for table in ("attempts", "incidents", "reports")] == [0, 1, 2]


def test_a_done_chunk_stays_materialized_for_as_long_as_it_has_a_partition(index, instance):
    [done] = finished_vods(index, instance, 1)
    index.catalog()
    register_chunks(instance, due_chunks(index.stores))
    Jobs(index.stores, instance).run(jobs.TIDY_HISTORY)
    assert instance.get_materialized_partitions(detections.key) == {done}
    assert report_forgotten_chunks(index.control, instance) == 0

    let_time_pass(index, 15)
    Jobs(index.stores, instance).run(jobs.TIDY_HISTORY)
    assert instance.get_materialized_partitions(detections.key) == set()
