import json
from datetime import UTC, datetime

import pytest

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.cli.backlog import backfill
from bazaarghost_dagster.cli.status import status
from bazaarghost_dagster.cli.steering import pause, resume
from bazaarghost_dagster.cli.streamers import streamers
from bazaarghost_dagster.pipeline.scanning.dispatch import next_batches
from sfot.errors import SfotError
from sfot.profiles import Profile
from tests.support.ops import ago
from tests.support.pipeline import attempt, catalog, due_chunks, vet


@pytest.fixture
def line(index):
    """The VODs of two channels that keep theirs for 14 days, by age in hours."""
    channels = [index.twitch.add_channel(login) for login in ("busy", "quiet")]
    vet(index.stores, *channels)
    ages = [(0, 24), (0, 200), (0, 14 * 24 - 1), (1, 30)]
    vods = {
        hours: index.twitch.add_vod(channels[who], duration=1800, created_at=ago(hours=hours)) for who, hours in ages
    }
    catalog(index.stores)
    return lambda: [hours for key in due_chunks(index.stores) for hours in vods if key.startswith(vods[hours].id)]


def test_priority_age_limits_and_the_pause(index, line):
    assert line() == [24, 200, 335, 30]
    assert index.run(streamers, "set", "quiet", "--priority", 5) == "quiet: priority 5, age limit none (the default).\n"
    index.run(streamers, "set", "--default", "--max-age", 7)
    assert line() == [30, 24]
    assert "Would scan 2 chunks" in index.run(backfill, "--dry-run")
    index.run(backfill, "--queue", "--since", f"{ago(days=10):%Y-%m-%d}")
    assert line() == [30, 24, 200]
    index.run(streamers, "set", "busy", "--max-age", 5)
    assert line() == [30, 24]
    index.run(streamers, "set", "busy", "--max-age", "none")
    assert line() == [30, 24, 200, 335]

    index.run(pause)
    assert list(next_batches(index.stores, {}, list)) == []
    index.run(resume)
    assert next(next_batches(index.stores, {}, list))[1] == due_chunks(index.stores)[:1]  # the raised one alone


def test_the_forecast_goes_by_measured_scans(index, line):
    index.home.values["BAZAARGHOST_MAX_WORKERS"] = "1"
    assert "need one finished scan" in index.run(status)
    attempt(index.stores, due_chunks(index.stores)[0], wall_seconds=2400, fetched_bytes=20_000_000)
    forecast = json.loads(index.run(status, "--json"))["forecast"]
    assert [round(forecast[key]) for key in ("seconds", "download_bytes", "expiring_vods")] == [7200, 60_000_000, 1]
    for printed in (index.run(status), index.run(backfill, "--dry-run")):
        assert "About 2 h, until" in printed
        assert "60 MB to download, going by 1 scan. VODs that will expire before their turn: 1." in printed


def test_a_profile_is_shown_given_dates_and_cleared(index, line, tmp_path):
    def profile(*arguments):
        return json.loads(index.run(streamers, "profile", "busy", *arguments))

    for name, content in {"inset": {"scale": 0.7}, "webcam": {"covered_from": 0.8}}.items():
        (tmp_path / name).write_text(json.dumps(content))
    march = ("--from", "2026-03-01", "--to", "2026-03-31")
    profile("--set", tmp_path / "webcam", *march)
    stored = Profile.from_json(profile("--set", tmp_path / "inset"))
    on = [stored.at(datetime(2026, month, day, 23, tzinfo=UTC)) for month, day in [(2, 28), (3, 31), (4, 1)]]
    assert [(each.scale, each.covered_from) for each in on] == [(0.7, None), (1, 0.8), (0.7, None)]

    with pytest.raises(SfotError, match="in order"):
        profile("--set", tmp_path / "webcam", "--from", "2026-03-02", "--to", "2026-03-01")
    with pytest.raises(BadInput, match="No period"):
        profile("--clear", "--from", "2026-03-01")
    assert (profile("--clear", *march), profile(), profile("--clear")) == ({"scale": 0.7}, {"scale": 0.7}, {})
