from datetime import UTC, datetime

import pytest

from bazaarghost_dagster.pipeline.upkeep.selection import Candidate, Rule, choose


def day(number):
    return datetime(2026, 3, number, tzinfo=UTC)


ARCHIVE = [Candidate("new", day(9), 10, 0.1), Candidate("old", day(1), 10, 0.9), Candidate("mid", day(5), 10, 0.5)]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        pytest.param(Rule(), [], id="no rule"),
        pytest.param(Rule(archived_before=day(5)), ["old"], id="older than"),
        pytest.param(Rule(keep=30), [], id="within the cap"),
        pytest.param(Rule(keep=19), ["old", "mid"], id="oldest first"),
        pytest.param(Rule(keep=20, order="value"), ["new"], id="lowest value first"),
        pytest.param(Rule(day(2), 10, "value"), ["old", "new"], id="the old count towards the cap"),
    ],
)
def test_choose(rule, expected):
    assert [video.vod_id for video in choose(ARCHIVE, rule)] == expected
