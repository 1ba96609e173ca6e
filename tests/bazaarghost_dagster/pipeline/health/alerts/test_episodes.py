from datetime import UTC, datetime, timedelta

import pytest

from bazaarghost_dagster.pipeline.health.alerts.episodes import episodes_of
from bazaarghost_dagster.stores.control.incidents import Incident

CALM = timedelta(seconds=300)


def at(second):
    return None if second is None else datetime(2026, 3, 1, tzinfo=UTC) + timedelta(seconds=second)


def episodes(key, *spans):
    return episodes_of([Incident(n, key, "", at(a), at(b), False) for n, (a, b) in enumerate(spans)], CALM)


def test_only_a_calm_stretch_parts_two_incidents():
    found = episodes("twitch_auth", (0, 10), (309, 320), (620, None))
    assert [len(episode.incidents) for episode in found] == [2, 1]
    assert [episode.is_over(at(9999), CALM) for episode in found] == [True, False]


@pytest.mark.parametrize(
    ("key", "spans", "is_told"),
    [
        pytest.param("publishing_failed", [(0, 30)], False, id="a blip that mended itself"),
        pytest.param("publishing_failed", [(0, 70), (100, 170)], True, id="blips that add up"),
        pytest.param("publishing_failed", [(900, None)], False, id="too young"),
        pytest.param("publishing_failed", [(800, None)], True, id="lasting"),
        pytest.param("subscription_revoked", [(0, 1)], True, id="a revocation, however soon renewed"),
        pytest.param("something_new:subject", [(1000, None)], True, id="a kind that has no wording"),
    ],
)
def test_what_deserves_announcing(key, spans, is_told):
    (episode,) = episodes(key, *spans)
    assert episode.deserves_announcing(at(1000)) is is_told
