from datetime import timedelta

import pytest

from bazaarghost_dagster.pipeline.availability import sweep as sweeping
from bazaarghost_dagster.pipeline.availability.sweep import Sweep, sweep
from bazaarghost_dagster.stores.control import check_requests, unpublished
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.control.unpublished import is_publishing_due
from tests.support.ops import backdate_fact


def parked(index):
    return column(index.control, "select vod_id from control.vods where parked_at is not null")


def test_failures_hide_nothing_and_a_definite_answer_archives_with_its_history(index):
    [vod] = index.add(["Marrow"])
    for fault in ({"status": 401}, {"status": 429}, {"status": 503}, {"hang_up": True}):
        index.twitch.faults.add(host="api.twitch.tv", **fault)
        assert sweep(index.stores, "all") == Sweep(checked=1, unanswered=1)
        index.twitch.faults.clear()
    assert index.names("searchable_matchups") == ["Marrow"]

    index.twitch.delete_vod(vod)
    assert sweep(index.stores, "all") == Sweep(checked=1, hidden=1)
    assert index.query("select name, reason from archived_matchups") == [
        {"name": "Marrow", "reason": "The VOD is gone from Twitch."}
    ]
    assert parked(index) == [vod.id]
    assert is_publishing_due(index.control, delay_seconds=600)

    index.twitch.restore_vod(vod)
    assert sweep(index.stores, "all") == Sweep(checked=1, returned=1)
    assert (parked(index), check_requests.waiting(index.control, backing_off_too=True)) == ([], {})
    history = index.query("select state from lake.availability_checks order by checked_at")
    assert [check["state"] for check in history] == ["available", *["unknown"] * 4, "unavailable", "available"]


def test_a_new_video_is_asked_about_until_there_is_an_answer_and_then_only_when_due(index):
    index.twitch.faults.add(host="gql.twitch.tv", status=500)
    [vod] = index.add(["Marrow"])
    assert (index.names("searchable_matchups"), list(check_requests.waiting(index.control, backing_off_too=True))) == (
        [],
        [vod.id],
    )
    index.twitch.faults.clear()
    index.control.execute("update control.check_requests set retry_at = retry_at + interval '1 hour'")
    assert sweep(index.stores, "requested").checked == 0
    index.control.execute("update control.check_requests set retry_at = now()")
    assert sweep(index.stores, "requested").checked == 1
    assert index.names("searchable_matchups") == ["Marrow"]
    index.catalog()
    assert sweep(index.stores, "due").checked == 1


def test_an_implausible_sweep_stops_until_it_is_forced_or_proved_wrong(index):
    vods = index.catalog(12)
    sweep(index.stores, "all")
    for vod in vods[1:]:
        index.twitch.delete_vod(vod)
    stopped = sweep(index.stores, "all")
    assert "would have hidden 11 of 12" in stopped.stopped
    assert (stopped.hidden, parked(index)) == (0, [])
    sweep(index.stores, "requested")
    assert index.incidents() == ["sweep_stopped"]

    assert index.regain(*vods[1:]) == Sweep(checked=12)
    assert index.incidents() == []
    assert index.lose(*vods[1:]) == Sweep(checked=12, hidden=11)
    index.twitch.delete_vod(vods[0])
    assert sweep(index.stores, "all").hidden == 1


def test_vods_at_their_expiry_are_no_surprise_but_those_that_outlived_it_are(index):
    expiring, outliving = index.catalog(11, days_old=13), index.catalog(11, days_old=20)
    sweep(index.stores, "all")
    retentions = index.query("select distinct expires_at - started_at as kept from vod_status order by kept")
    assert [row["kept"] for row in retentions] == [timedelta(days=14), timedelta(days=60)]
    for vod in expiring + outliving:
        index.twitch.delete_vod(vod)
    outcome = sweep(index.stores, "all")
    assert (outcome.hidden, sorted(parked(index))) == (11, [vod.id for vod in expiring])
    assert outcome.stopped


def test_a_slow_sweep_does_not_overrule_a_later_one(index, monkeypatch):
    [vod] = index.add(["Marrow"])
    ask_platforms = sweeping.ask_platforms

    def overtaken(home, videos):
        verdicts = ask_platforms(home, videos)
        monkeypatch.setattr(sweeping, "ask_platforms", ask_platforms)
        index.regain(vod)
        return verdicts

    monkeypatch.setattr(sweeping, "ask_platforms", overtaken)
    assert index.lose(vod).hidden == 0
    assert (index.names("searchable_matchups"), parked(index)) == (["Marrow"], [])


def test_a_sweep_that_dies_after_writing_is_finished_by_the_next_run(index, monkeypatch):
    [vod] = index.add(["Marrow"])
    index.publish()
    with monkeypatch.context() as patched:
        patched.setattr(unpublished, "mark", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            index.lose(vod)
    assert is_publishing_due(index.control, delay_seconds=0)
    sweep(index.stores, "requested")
    index.publish()
    assert index.published() == {}


def test_a_platform_that_answers_nothing_for_hours_is_an_incident(index):
    index.add(["Marrow"])
    index.twitch.faults.add(host="api.twitch.tv", status=503)
    for _ in range(2):
        sweep(index.stores, "all")
    assert index.incidents() == []
    backdate_fact(index.control, "checks_unanswered:twitch", hours=3)
    sweep(index.stores, "all")
    assert index.incidents() == ["checks_unanswered:twitch"]
    index.twitch.faults.clear()
    sweep(index.stores, "all")
    assert index.incidents() == []
