import json
import subprocess
import sys
from datetime import UTC, datetime
from itertools import permutations

import pytest

from sfot.errors import ErrorKind, SfotError
from sfot.profiles import Profile


def test_none_is_the_built_in_profile():
    assert Profile.from_json(None) == Profile.from_json({}) == Profile()


def test_survives_json():
    content = {"region": [0.1, 0.2, 0.3, 0.4], "covered_from": 0.8, "hud": {"current": {"region": [0, 0, 1, 1]}}}
    profile = Profile.from_json(content)
    assert Profile.from_json(json.loads(json.dumps(profile.to_json()))) == profile
    assert profile.to_json().items() >= content.items()
    assert profile.at(None).region == (0, 0, 1, 1)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ([], "JSON object"),
        ({"regoin": [0, 0, 1, 1]}, "no field 'regoin'"),
        ({"region": [0.9, 0, 0.1, 1]}, "left < right"),
        ({"region": [0, 0, 852, 480]}, "from 0 to 1"),
        ({"region": "all"}, "region must be"),
        ({"scale": float("nan")}, "scale must be"),
        ({"plate_threshold": True}, "plate_threshold must be"),
        ({"emblems": 3}, "folder"),
        ({"hud": {"v7": {}}}, "'v7'"),
        ({"hud": {"current": {"scale": 0}}}, "scale must be"),
        ({"hud": {"current": []}}, "JSON object"),
    ],
    ids=str,
)
def test_refuses_bad_content(content, complaint):
    with pytest.raises(SfotError, match=complaint) as raised:
        Profile.from_json(content)
    assert raised.value.kind is ErrorKind.USAGE


def test_the_narrower_period_wins_in_any_order():
    days = [("2026-01-01", None), ("2026-03-01", None), ("2026-02-01", "2026-04-30"), ("2026-04-01", "2026-04-02")]
    periods = [{"from": a, "to": b, "profile": {"scale": 2 + place / 4}} for place, (a, b) in enumerate(days)]
    for order in permutations(periods):
        profile = Profile.from_json({"periods": list(order)})
        scales = [profile.at(datetime(2026, month, 1, tzinfo=UTC)).scale for month in (1, 3, 4, 5)]
        assert scales == [2, 2.5, 2.75, 2.25]


def test_names_a_file_that_cannot_be_used(tmp_path):
    with pytest.raises(SfotError, match="Cannot read"):
        Profile.from_file(tmp_path / "p.json")
    (tmp_path / "p.json").write_text("{")
    with pytest.raises(SfotError, match="not JSON"):
        Profile.from_file(tmp_path / "p.json")


def test_is_light_to_import():
    subprocess.run([sys.executable, "-c", "import sys, sfot.profiles; assert 'numpy' not in sys.modules"], check=True)
