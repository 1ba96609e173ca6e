import dagster as dg

from bazaarghost_dagster.defs.loading import load_definitions
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.partitions import CHUNKS, PLACEHOLDER
from bazaarghost_dagster.pipeline.catalog import vetting
from bazaarghost_dagster.stores.control import streamers, waiting_work
from bazaarghost_dagster.stores.control.database import column
from tests.support.pipeline import catalog, vet


def preview(pipeline):
    repository, resources = load_definitions().get_repository_def(), {"stores": pipeline.stores}
    with dg.build_sensor_context(pipeline.instance, repository_def=repository, resources=resources) as context:
        return repository.get_sensor_def("due_work").evaluate_tick(context)


def started(tick):
    return {request.job_name: request for request in tick.run_requests}


def control_rows(control):
    tables = column(control, "select tablename from pg_tables where schemaname = 'control' order by 1")
    return [column(control, f"select row::text from control.{table} as row order by 1") for table in tables]


def test_sensors_only_decide(pipeline, stores, twitch):
    vet(stores, channel := twitch.add_channel("streamer"))
    twitch.add_vod(channel, duration=3600)
    keys = catalog(stores)
    streamers.call_for_refresh(stores.control, channel.id)
    for kind, subject in (("video", "1"), ("preview", channel.id), ("job", jobs.FORCE_SWEEP), ("job", jobs.FOLLOW)):
        waiting_work.ask(stores.control, kind, subject)
    before = control_rows(stores.control)
    outside = twitch.faults.add(host="api.twitch.tv")

    tick = preview(pipeline)
    assert (control_rows(stores.control), pipeline.instance.get_dynamic_partitions(CHUNKS)) == (before, [])
    assert outside.hits == 0
    asked, due = {jobs.ADD_VIDEO, jobs.PREVIEW, jobs.SWEEP}, {jobs.DISCOVER, jobs.FOLLOW, jobs.PUBLISH, jobs.KEEP_HOUSE}
    assert started(tick).keys() == {*asked, *due, jobs.SCAN}
    assert started(tick)[jobs.SWEEP].run_config == jobs.publish_config("all", force=True)
    assert "dagster/priority" not in started(tick)[jobs.PREVIEW].tags
    assert jobs.scan_tags(keys, "backlog").items() <= started(tick)[jobs.SCAN].tags.items()
    assert [request.partition_keys for request in tick.dynamic_partitions_requests] == [keys]


def test_an_empty_home_is_given_a_key_to_launch_with(pipeline):
    (request,) = preview(pipeline).dynamic_partitions_requests
    assert request.partition_keys == [PLACEHOLDER]


def test_a_button_starts_its_job_once_a_press_and_not_days_later(pipeline, stores):
    def run_keys():
        return [each.run_key for each in preview(pipeline).run_requests if each.job_name == jobs.REPAIR]

    waiting_work.ask(stores.control, "job", jobs.REPAIR)
    assert (first := run_keys()) == run_keys() != []
    waiting_work.ask(stores.control, "job", jobs.REPAIR)
    assert run_keys() not in ([], first)
    stores.control.execute("update control.waiting_work set requested_at = now() - interval '1 day'")
    assert run_keys() == []


def test_no_run_keeps_house_while_up_does(pipeline, stores):
    with stores.home.lock("housekeeping", shared=True):
        assert jobs.KEEP_HOUSE not in started(preview(pipeline))


def test_previews_run_last_in_line_and_only_while_some_are_due(pipeline, stores, twitch):
    assert jobs.PREVIEW not in started(preview(pipeline))
    vetting.resolve(stores, [twitch.add_channel("newcomer").login])
    assert int(started(preview(pipeline))[jobs.PREVIEW].tags["dagster/priority"]) < 0
    pipeline.run(jobs.PREVIEW)
    assert [each.verdict for each in vetting.queue(stores.control)] == ["no VODs"]
    stores.control.execute("update control.facts set noted_at = now() - interval '1 hour'")
    assert jobs.PREVIEW not in started(preview(pipeline))
