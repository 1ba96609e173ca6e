from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from bazaarghost_dagster.pipeline.availability.policy import due, interval, is_implausible
from bazaarghost_dagster.stores.lake.standing import Standing

NOW = datetime(2026, 6, 1, tzinfo=UTC)
HOUR, DAY = timedelta(hours=1), timedelta(days=1)
VOD = Standing(
    vod_id="1",
    platform="twitch",
    source="",
    started_at=NOW - 30 * DAY,
    expires_at=None,
    availability="available",
    checked_at=NOW,
    last_check_failed=False,
    unavailable_since=None,
    confirmed_at=NOW,
)
GONE = {"availability": "unavailable"}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        pytest.param({"started_at": NOW - 2 * DAY}, DAY, id="recent"),
        pytest.param({}, 7 * DAY, id="older"),
        pytest.param({"expires_at": NOW + 5 * HOUR}, 2 * HOUR, id="about to expire"),
        pytest.param({"last_check_failed": True}, HOUR, id="unanswered"),
        pytest.param(GONE | {"unavailable_since": NOW - HOUR}, 3 * HOUR, id="just gone"),
        pytest.param(GONE | {"unavailable_since": NOW - HOUR, "expires_at": NOW - HOUR}, 7 * DAY, id="just expired"),
        pytest.param(GONE | {"unavailable_since": NOW - 61 * DAY}, 28 * DAY, id="long gone"),
    ],
)
def test_interval(changes, expected):
    assert interval(replace(VOD, **changes), NOW) == expected


def test_the_unchecked_come_first_then_the_expiring_then_the_oldest_check():
    vods = [
        replace(VOD, vod_id="fresh", checked_at=NOW - 6 * DAY),
        replace(VOD, vod_id="old", checked_at=NOW - 8 * DAY),
        replace(VOD, vod_id="oldest", checked_at=NOW - 20 * DAY),
        replace(VOD, vod_id="expiring", checked_at=NOW - 3 * HOUR, expires_at=NOW),
        replace(VOD, vod_id="new", checked_at=None),
    ]
    assert [vod.vod_id for vod in due(vods, NOW, 10)] == ["new", "expiring", "oldest", "old"]


def test_none_is_skipped_for_ever_when_more_are_due_than_a_run_takes():
    vods = {str(n): replace(VOD, vod_id=str(n), last_check_failed=n < 5) for n in range(12)}
    for hour in range(4):
        now = NOW + 8 * DAY + hour * HOUR
        vods |= {vod.vod_id: replace(vod, checked_at=now) for vod in due(list(vods.values()), now, 3)}
    assert all(vod.checked_at > NOW for vod in vods.values())


@pytest.mark.parametrize(
    ("lost", "earlier", "available", "expected"),
    [
        pytest.param(9, 0, 9, False, id="all of a few"),
        pytest.param(30, 0, 100, False, id="at the share"),
        pytest.param(31, 0, 100, True, id="past the share"),
        pytest.param(5, 28, 72, True, id="a slice at a time"),
        pytest.param(0, 90, 10, False, id="nothing more"),
    ],
)
def test_is_implausible(lost, earlier, available, expected):
    assert is_implausible(lost, earlier, available) is expected
