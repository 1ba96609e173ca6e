import pytest

from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.pipeline.health.alerts import conditions
from bazaarghost_dagster.pipeline.health.disk import disk_usage
from bazaarghost_dagster.pipeline.health.problems import DAEMON_HEARTBEAT
from bazaarghost_dagster.stores.control import incidents, key_values, ops_views, unpublished, waiting_work
from tests.support.ops import add_attempts, add_chunks, add_scanned, add_streamer, ago, backdate_fact


@pytest.fixture
def judge(home, control):
    """Evaluate as in a home that has been up for hours, and return the open incidents."""
    backdate_fact(control, conditions.WATCHING_SINCE, hours=5)
    key_values.note(control, conditions.LAST_WATCH)
    key_values.note(control, DAEMON_HEARTBEAT)
    add_streamer(control)

    def evaluate():
        key_values.forget(control, conditions.YIELD_JUDGED)
        conditions.evaluate(home, control)
        rows = control.execute("select key, message from control.incidents where closed_at is null")
        return {row["key"]: row["message"] for row in rows}

    return evaluate


def test_a_silent_daemon_is_one_incident_whatever_it_holds_up(control, judge):
    assert judge() == {}
    add_chunks(control, "1", not_before=ago(hours=1))
    backdate_fact(control, DAEMON_HEARTBEAT, minutes=30)
    assert list(judge()) == ["daemon_silent"]
    key_values.note(control, DAEMON_HEARTBEAT)
    assert list(judge()) == ["no_progress"]


def test_the_time_that_everything_was_off_is_no_fault(control, judge):
    add_chunks(control, "1", not_before=ago(days=1))
    for key in (DAEMON_HEARTBEAT, conditions.LAST_WATCH):
        backdate_fact(control, key, days=1)
    assert judge() == {}
    key_values.note(control, DAEMON_HEARTBEAT)
    assert judge() == {}


def test_each_lane_must_progress_while_it_has_work_due(control, judge):
    add_chunks(control, "1", not_before=ago(minutes=5))
    add_chunks(control, "1", lane="live", planned_at=ago(hours=3), not_before=ago(minutes=-5))
    add_chunks(control, add_streamer(control, "2", vetted_at=None), not_before=ago(days=3))
    assert judge() == {}
    add_attempts(control, add_chunks(control, "1", not_before=ago(hours=3)))
    live = add_chunks(control, "1", lane="live", not_before=ago(minutes=25))
    assert judge() == {"no_progress": "No live chunk has finished for over 20 min, with 1 due."}
    add_attempts(control, live)
    assert judge() == {}


def test_results_that_are_never_published_are_no_progress(control, judge):
    (key,) = add_scanned(control, "1", days_ago=1, matchups=3, amount=1)
    unpublished.mark(control, [key.partition("_")[0]], urgent=False)
    control.execute("update control.unpublished set since = %s", [ago(minutes=25)])
    assert judge() == {}
    control.execute("update control.unpublished set since = %s", [ago(minutes=40)])
    assert judge() == {"no_progress": "Results have waited 40 min to be published."}
    unpublished.note_tested(control, [], {key.partition("_")[0]: "a_failed_test"})
    assert judge() == {}


def test_failures_open_at_one_share_and_close_at_a_lower_one(control, judge):
    good, bad = add_chunks(control, "1", state="done"), add_chunks(control, "1", 5, failures=1)
    add_attempts(control, good * 10)
    add_attempts(control, bad[:4], "network")
    assert judge() == {}
    add_attempts(control, bad[4:], "decode")
    assert "5 of the last 15 attempts" in judge()["rising_failures"]
    add_attempts(control, good * 20)
    assert "rising_failures" in judge()
    add_attempts(control, good * 26)
    assert judge() == {}


def test_waiting_for_retries_is_no_recovery_but_their_success_is(control, judge):
    keys = add_chunks(control, "1", 6, failures=8, not_before=ago(minutes=-30))
    add_attempts(control, keys, "network")
    assert "rising_failures" in judge()
    control.execute("update control.attempts set finished_at = %s", [ago(hours=2)])
    assert "rising_failures" in judge()
    add_attempts(control, keys, "network")
    control.execute("update control.chunks set state = 'done'")  # as when a rescan is given up
    assert "rising_failures" in judge()
    control.execute("update control.chunks set failures = 0")
    assert judge() == {}


def test_one_deleted_vod_or_one_bad_chunk_is_routine(control, judge):
    add_attempts(control, add_chunks(control, "1", 12, state="failed"), "unavailable")
    add_attempts(control, add_chunks(control, "1", state="failed") * 10, "decode")
    assert judge() == {}


def test_yield_collapses_for_one_streamer_and_returns(control, judge):
    add_scanned(control, "1", days_ago=9, matchups=5, amount=40)
    add_scanned(control, "1", days_ago=4, matchups=2)
    assert judge() == {}
    add_scanned(control, "1", days_ago=3, matchups=0)
    assert judge() == {"yield_collapse:1": "Lantern: 0 matchups in the latest 3 h of video, where 28 are usual."}
    add_scanned(control, "1", days_ago=2, matchups=1)
    assert list(judge()) == ["yield_collapse:1"]
    add_scanned(control, "1", days_ago=1, matchups=5)
    assert judge() == {}


def test_many_unseen_fights_or_their_rescan_have_accuracy_measured_before_the_hour(control, judge):
    def is_asked():
        control.execute("delete from control.waiting_work")
        judge()
        return [work.subject for work in waiting_work.due(control, "job")] == [jobs.MEASURE]

    add_scanned(control, "1", days_ago=2, matchups=5, unseen_fights="[{}]")
    assert not is_asked()
    keys = add_scanned(control, "1", days_ago=1, matchups=0, amount=1, unseen_fights="[{}, {}]")
    assert is_asked()
    key_values.note(control, ops_views.CLOCK_SHOWS, [])
    assert not is_asked()
    incidents.open_incident(control, "fights_unseen:1", "Few are found.")
    assert not is_asked()
    add_attempts(control, keys, is_of_stretches=True)
    assert is_asked()


def test_a_game_patch_is_one_incident(control, judge):
    for streamer_id in "2345":
        add_scanned(control, add_streamer(control, streamer_id), days_ago=9, matchups=5)
        add_scanned(control, streamer_id, days_ago=1, matchups=0)
    assert list(judge()) == ["yield_collapse"]


def test_a_nearly_full_disk_must_gain_a_margin_to_recover(home, judge):
    free_mb = disk_usage(home)["free_bytes"] / 1e6
    for share_of_free, is_open in ((0.9, False), (2, True), (0.9, True), (0.5, False)):
        home.values["BAZAARGHOST_MIN_FREE_DISK_MB"] = str(int(free_mb * share_of_free))
        assert ("disk_nearly_full" in judge()) is is_open


def test_known_results_collapse_for_one_streamer_and_then_for_all(control, judge):
    others = [add_streamer(control, streamer_id, f"Other{streamer_id}") for streamer_id in "23"]
    for streamer_id in ("1", *others):
        add_scanned(control, streamer_id, days_ago=9, matchups=5, results=5, amount=20)
    add_scanned(control, "1", days_ago=8, matchups=5)  # by a worker that read no clock
    assert judge() == {}

    add_scanned(control, "1", days_ago=3, matchups=5, results=0)
    assert judge() == {"results_collapse:1": "Lantern: 0% of the latest 30 fights have a result, where 100% is usual."}
    for streamer_id in others:
        add_scanned(control, streamer_id, days_ago=3, matchups=5, results=1)
    assert "for 3 of 3 streamers, as after a patch" in judge()["results_collapse"]
    for streamer_id in ("1", *others):
        add_scanned(control, streamer_id, days_ago=1, matchups=5, results=4)
    assert judge() == {}
