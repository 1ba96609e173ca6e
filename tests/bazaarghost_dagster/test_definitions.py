from collections import defaultdict
from datetime import UTC, datetime
from graphlib import TopologicalSorter
from itertools import chain, takewhile

import dagster as dg
import pytest
from dagster._utils.schedules import schedule_execution_time_iterator

from bazaarghost_dagster.definitions import defs
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.stores.lake import sql_files


@pytest.fixture(scope="module")
def graph():
    dg.Definitions.validate_loadable(defs)
    return defs.resolve_asset_graph()


def test_the_lineage_runs_from_streamers_to_search(graph):
    upstream = (dg.AssetSelection.assets("published").upstream()).resolve(graph)
    way = ["streamers", "vods", "segments", "chunks", "detections", "availability", "matchups", "searchable_matchups"]
    assert {dg.AssetKey(name) for name in way} <= upstream


def test_the_groups_form_no_circle(graph):
    upstream = defaultdict(set)
    for node in graph.asset_nodes:
        upstream[node.group_name] |= {graph.get(key).group_name for key in node.parent_keys} - {node.group_name}
    order = list(TopologicalSorter(upstream).static_order())
    assert (order[0], order[-1]) == ("catalog", "notifying")


def test_the_scheduled_tables_have_freshness_policies(graph):
    names = ["streamers", "vods", "segments", "chunks", "subscriptions", "availability", "matchups", "published"]
    assert [name for name in names if not graph.get(dg.AssetKey(name)).freshness_policy] == []


def test_every_model_is_an_asset_and_every_sql_test_a_check(graph):
    assert {dg.AssetKey(model.name) for model in sql_files.models()} <= graph.materializable_asset_keys
    assert {test.name for test in sql_files.tests()} <= {key.name for key in graph.asset_check_keys}


def test_every_asset_is_described(graph):
    assert [node.key for node in graph.asset_nodes if not node.description] == []


def test_schedules_leave_most_of_a_days_500_runs_to_the_backlog():
    midnight = datetime(2026, 1, 1, tzinfo=UTC).timestamp()
    turns = [
        takewhile(lambda at: at.day == 1, schedule_execution_time_iterator(midnight, cron, "UTC"))
        for cron in (each.cron_schedule for each in defs.get_repository_def().schedule_defs)
    ]
    assert len([*chain(*turns)]) <= 110


def test_sensors_and_schedules_need_no_switching_on():
    repository = defs.get_repository_def()
    assert {each.default_status.value for each in [*repository.sensor_defs, *repository.schedule_defs]} == {"RUNNING"}


@pytest.mark.parametrize(
    ("job", "config"),
    [
        (jobs.ADD_VIDEO, {"ops": {"catalog_video": {"config": {"source": "1", "start": 0, "end": 9}}}}),
        (jobs.ADD_VIDEO, {}),
        (jobs.SWEEP, jobs.publish_config("all", force=True)),
    ],
)
def test_run_configs_fit_their_jobs(job, config):
    assert dg.validate_run_config(defs.resolve_job_def(job), config)
