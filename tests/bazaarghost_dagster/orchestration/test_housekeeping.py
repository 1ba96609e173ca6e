import threading
import time
from unittest.mock import Mock

import dagster as dg
import pytest
from dagster._core.definitions.run_request import InstigatorType
from dagster._core.remote_origin import RegisteredCodeLocationOrigin, RemoteRepositoryOrigin
from dagster._core.scheduler.instigation import InstigatorState, InstigatorStatus, SensorInstigatorData

from bazaarghost_dagster.base import duties
from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.orchestration import housekeeping
from bazaarghost_dagster.orchestration.events import report_actions
from bazaarghost_dagster.orchestration.instance import open_instance
from bazaarghost_dagster.pipeline.catalog import profiles, skipping, vetting
from bazaarghost_dagster.pipeline.health.alerts.watching import alerting
from bazaarghost_dagster.pipeline.health.problems import current_problems
from bazaarghost_dagster.pipeline.notifying.delivery import resend
from bazaarghost_dagster.pipeline.publishing import moderation
from bazaarghost_dagster.pipeline.scanning import backlog, steering
from bazaarghost_dagster.stores.control import chunks, incidents, leases, waiting_work
from tests.support import ops
from tests.support.pipeline import eventually

channel = ops.channel


@pytest.fixture
def instance(home):
    with open_instance(home) as opened:
        yield opened


def shown(instance, asset):
    records = instance.fetch_materializations(dg.AssetKey(asset), limit=99, ascending=True).records
    return [record.asset_materialization.description for record in records]


def tick_a_sensor(instance):
    origin = RemoteRepositoryOrigin(RegisteredCodeLocationOrigin("here"), "repository").get_instigator_origin("sensor")
    data = SensorInstigatorData(last_tick_timestamp=time.time())
    instance.add_instigator_state(InstigatorState(origin, InstigatorType.SENSOR, InstigatorStatus.RUNNING, data))


def test_the_daemon_is_alive_only_while_its_sensors_tick(stores, instance):
    def is_silent():
        housekeeping.review(stores, instance)
        return "daemon_silent" in [problem.key for problem in current_problems(stores.control)]

    assert is_silent()
    tick_a_sensor(instance)
    assert not is_silent()


def test_a_hanging_search_database_holds_up_no_other_duty(stores, instance, channel, monkeypatch):
    stores.home.values["BAZAARGHOST_MIN_FREE_DISK_MB"] = "0"
    monkeypatch.setattr(housekeeping, "drain_reports", lambda _: answered.wait())
    answered = threading.Event()
    leases.begin(stores.control, "live", "local", 600, "a-run-that-is-gone")
    incidents.open_incident(stores.control, incidents.TWITCH_AUTH, "Refused.")
    steering.set_paused(stores.control, False)
    with housekeeping.housekeeping(stores.home, instance), alerting(stores.home):
        assert housekeeping.is_house_kept(stores.home)
        eventually(lambda: not leases.is_following_live(stores.control), "the end of the dead run's lease")
        assert eventually(lambda: channel.headlines, "the alert") == ["Problem: Twitch refuses our credentials"]
        assert eventually(lambda: shown(instance, "chunks"), "the event") == ["The backlog goes on."]
    answered.set()
    assert not housekeeping.is_house_kept(stores.home)


def test_a_failing_duty_goes_on_and_is_logged_once(caplog):
    ended = Mock(is_set=lambda: duty.call_count == 4)
    duty = Mock(side_effect=[TransientError("Away."), TransientError("Away."), None, None])
    duties._repeat(duty, 0, ended)
    assert caplog.messages == ["Housekeeping is held up. TransientError: Away."]


def test_every_action_becomes_an_event_of_its_asset_without_a_run(index):
    [vod] = index.add(["Marrow"])
    stores, control, streamer_id = index.stores, index.control, index.channel.id
    actions = {
        "streamers": [
            lambda: steering.unvet(control, streamer_id),
            lambda: vetting.approve(stores, vetting.known_streamer(control, streamer_id)),
            lambda: steering.steer(control, streamer_id, priority=3),
            lambda: profiles.store(control, streamer_id, {"scale": 0.7}),
            lambda: skipping.allow(control, streamer_id, allowed=False),
        ],
        "chunks": [
            lambda: steering.set_paused(control, True),
            lambda: steering.limit_age(control, 30),
            lambda: backlog.rescan(stores, chunks.Selection()),
            lambda: backlog.rerun(control, f"{vod.id}_000000_001800"),
        ],
        "operator_decisions": [
            lambda: moderation.correct_name(stores, f"{vod.id}-100", "Vesper"),
            lambda: moderation.set_removed(stores, f"{vod.id}-100", True),
            lambda: moderation.hide_player(stores, "Vesper"),
            lambda: moderation.set_video_hidden(stores, vod.id, True),
            lambda: moderation.set_streamer_hidden(stores, streamer_id, True),
        ],
        "notifications": [lambda: resend(control)],
    }
    for act in (act for some in actions.values() for act in some):
        act()
    with open_instance(index.home) as instance:
        for _ in range(2):
            report_actions(control, instance)
        assert {asset: len(shown(instance, asset)) for asset in actions} == {a: len(x) for a, x in actions.items()}
        assert "vesper" not in str(shown(instance, "operator_decisions")).lower()
        assert instance.get_runs_count() == 0


def test_an_event_that_dagster_cannot_take_is_kept(stores, instance):
    waiting_work.announce(stores.control, "Done.", "chunks")
    with pytest.raises(OSError, match="away"):
        report_actions(stores.control, Mock(**{"report_runless_asset_event.side_effect": OSError("away")}))
    report_actions(stores.control, instance)
    assert shown(instance, "chunks") == ["Done."]


def test_dagsters_storage_goes_on_after_losing_its_connections(stores, instance):
    assert instance.get_runs() == []
    stores.control.execute(
        "select pg_terminate_backend(pid, 5000) from pg_stat_activity "
        "where datname = current_database() and pid <> pg_backend_pid() and backend_type = 'client backend'"
    )
    time.sleep(0.6)
    assert instance.get_runs() == []
