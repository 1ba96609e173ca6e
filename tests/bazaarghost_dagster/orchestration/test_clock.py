import time
from datetime import UTC, datetime, timedelta

import dagster as dg
import pytest
from dagster._core.definitions.run_request import InstigatorType
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteInstigatorOrigin, RemoteRepositoryOrigin
from dagster._core.scheduler import instigation
from dagster._core.storage.tags import SCHEDULED_EXECUTION_TIME_TAG

from bazaarghost_dagster.cli.services import supervisor
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.clock import mend_future_times
from bazaarghost_dagster.orchestration.instance import open_instance
from bazaarghost_dagster.orchestration.run_health import may_start
from bazaarghost_dagster.pipeline.catalog import live
from bazaarghost_dagster.stores.control import key_values, leases, outbox, waiting_work
from tests.support.pipeline import catalog, due_chunks, row_of, seconds_from_now, vet

AHEAD = timedelta(hours=3)


def add_state(instance, name, kind, data):
    origin = RemoteInstigatorOrigin(RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("ghost"), "all"), name)
    state = instigation.InstigatorState(origin, kind, instigation.InstigatorStatus.STOPPED, data)
    return instance.add_instigator_state(state)


def test_sensors_schedules_and_jobs_do_not_wait_for_the_old_time(home):
    fast = datetime.now(UTC) + AHEAD
    then, turn = fast.timestamp(), {SCHEDULED_EXECUTION_TIME_TAG: fast.replace(microsecond=0).isoformat()}
    with open_instance(home) as instance:
        data = instigation.SensorInstigatorData(then, cursor="kept", last_tick_start_timestamp=then)
        add_state(instance, "sensor", InstigatorType.SENSOR, data)
        data = instigation.ScheduleInstigatorData("3 * * * *", then, then)
        hourly = add_state(instance, "hourly", InstigatorType.SCHEDULE, data)
        ids = hourly.instigator_origin_id, hourly.selector_id
        for moment in (1000.0, then):
            tick = ids[0], "hourly", InstigatorType.SCHEDULE, instigation.TickStatus.SKIPPED, moment
            instance.create_tick(instigation.TickData(*tick, selector_id=ids[1]))
        run = instance.add_run(dg.DagsterRun(jobs.POLL, tags=turn))
        ended = dg.DagsterEvent(dg.DagsterEventType.RUN_SUCCESS.value, jobs.POLL)
        instance.run_storage.handle_run_event(run.run_id, ended, fast)
        assert not may_start(instance, jobs.POLL)

        mend_future_times(home)

        states = {state.instigator_name: state for state in instance.all_instigator_state()}
        sensor, schedule = states["sensor"].instigator_data, states["hourly"].instigator_data
        assert max(sensor.last_tick_timestamp, sensor.last_tick_start_timestamp) <= time.time()
        assert max(schedule.start_timestamp, schedule.last_iteration_timestamp) <= time.time()
        assert (sensor.cursor, states["sensor"].status.value) == ("kept", "STOPPED")
        assert [tick.timestamp for tick in instance.get_ticks(*ids)] == [1000]
        assert instance.get_runs(dg.RunsFilter(tags=turn)) == []
        assert may_start(instance, jobs.POLL)


def test_a_database_east_of_utc_holds_no_job_back(home, stores):
    stores.control.execute(f"alter database {stores.control.info.dbname} set timezone = 'Asia/Tokyo'")
    with open_instance(home) as instance:
        instance.report_run_canceled(instance.add_run(dg.DagsterRun(jobs.POLL)))
        assert may_start(instance, jobs.POLL)


@pytest.fixture
def waiting(stores, twitch):
    """A chunk that is to be tried again in three hours, and one leased for as long."""
    channel = twitch.add_channel("ana")
    twitch.add_vod(channel, duration=3600)
    vet(stores, channel)
    retried, held = catalog(stores)
    stores.control.execute("update control.chunks set not_before = now() + %s", [AHEAD])
    return retried, leases.claim(stores.control, [held], "backlog", "local", AHEAD.total_seconds())


def test_waits_end_only_if_the_clock_was_put_back(stores, waiting):
    control, (retried, lease) = stores.control, waiting
    key_values.note(control, "heartbeat")
    waiting_work.ask(control, "job", jobs.FORCE_SWEEP)
    outbox.pause(control, "discord", AHEAD.total_seconds())
    mend_future_times(stores.home)
    assert due_chunks(stores) == []

    control.execute("update control.facts set noted_at = noted_at + %s", [AHEAD])
    times = "vetted_at = now() + %(by)s, listed_at = now() + %(by)s, refresh_at = now() + %(by)s"
    control.execute(f"update control.streamers set {times}", {"by": AHEAD})
    control.execute(
        "update control.waiting_work set (requested_at, not_before) = (now() + %s, now() + %s)", [AHEAD] * 2
    )
    asked = waiting_work.find(control, "job", jobs.FORCE_SWEEP)
    assert live.due_for_refresh(control) == []
    mend_future_times(stores.home)

    assert due_chunks(stores) == [retried]
    assert len(live.due_for_refresh(control)) == 1
    assert 0 <= key_values.age(control, "heartbeat") < 600
    assert 0 < seconds_from_now(row_of(stores, "leases", lease_id=lease.id)["expires_at"]) <= 120
    assert outbox.seconds_paused(control, "discord") == 0
    # A request is known by its time, so with another it would be carried out again.
    assert [work.requested_at for work in waiting_work.due(control, "job")] == [asked.requested_at]


def test_up_notices_a_step_back_once_and_none_forward(stores, waiting, monkeypatch):
    said, offset = [], [0]
    monkeypatch.setattr(supervisor, "_clock_offset", lambda: offset[0])
    watching = supervisor.Supervisor(stores.home, said.append)
    for offset[0] in (-2, AHEAD.total_seconds()):
        watching._follow_clock()
    assert (said, due_chunks(stores)) == ([], [])

    for offset[0] in (0, 0):
        watching._follow_clock()
    assert said == ["The clock was put back by 3 h, so everything is started again."]
    assert due_chunks(stores) == [waiting[0]]
