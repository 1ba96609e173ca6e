import dagster as dg

from bazaarghost_dagster.defs.loading import load_definitions
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.partitions import CHUNKS, PLACEHOLDER
from bazaarghost_dagster.stores.control import backfills, streamers
from bazaarghost_dagster.stores.control.database import column
from tests.support.pipeline import catalog, vet

LAUNCHERS = ("catalog_changes", "live_sentinel", "scan_dispatcher", "publisher")


def preview(pipeline, name):
    repository, resources = load_definitions().get_repository_def(), {"stores": pipeline.stores}
    with dg.build_sensor_context(pipeline.instance, repository_def=repository, resources=resources) as context:
        return repository.get_sensor_def(name).evaluate_tick(context)


def control_rows(control):
    tables = column(control, "select tablename from pg_tables where schemaname = 'control' order by 1")
    return [column(control, f"select row::text from control.{table} as row order by 1") for table in tables]


def test_previewing_a_sensor_changes_nothing(pipeline, stores, twitch):
    vet(stores, channel := twitch.add_channel("streamer"))
    twitch.add_vod(channel, duration=3600)
    keys = catalog(stores)
    streamers.call_for_refresh(stores.control, channel.id)
    backfills.request(stores.control, "https://www.twitch.tv/videos/1", "1")
    before = control_rows(stores.control)

    ticks = {name: preview(pipeline, name) for name in LAUNCHERS}
    assert (control_rows(stores.control), pipeline.instance.get_dynamic_partitions(CHUNKS)) == (before, [])
    assert {request.job_name for request in ticks["catalog_changes"].run_requests} == {
        jobs.ADD_REQUESTED,
        jobs.DISCOVER,
    }
    assert {request.job_name for request in ticks["live_sentinel"].run_requests} == {jobs.FOLLOW}
    (scan,) = ticks["scan_dispatcher"].run_requests
    assert jobs.scan_tags(keys, "backlog").items() <= scan.tags.items()
    assert [request.partition_keys for request in ticks["scan_dispatcher"].dynamic_partitions_requests] == [keys]


def test_an_empty_home_is_given_a_key_to_launch_with(pipeline):
    (request,) = preview(pipeline, "scan_dispatcher").dynamic_partitions_requests
    assert request.partition_keys == [PLACEHOLDER]
