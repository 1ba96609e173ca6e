import json
from datetime import UTC, date, datetime, timedelta

import pytest
from PIL import Image

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.cli.steering import profile as profile_command
from bazaarghost_dagster.pipeline.catalog import profiles, shared_profile
from bazaarghost_dagster.pipeline.scanning.backlog import outdated
from bazaarghost_dagster.pipeline.upkeep.backup import back_up
from bazaarghost_dagster.pipeline.upkeep.restore import restore
from bazaarghost_dagster.stores.control import chunks
from sfot.errors import SfotError
from sfot.profiles import Profile
from sfot.records import profile_digest
from tests.support.pipeline import attempt, finish

PATCH = {"moved": [0, -0.2], "templates": {"gold": "AAAA"}, "scout_threshold": 0.3}


def test_a_streamers_layout_survives_and_their_region_follows_the_patch():
    own = Profile(region=(0.3, 0.4, 0.5, 0.5), scale=0.5, covered_from=0.45, templates={"gold": "BBBB"}).to_json()
    both = Profile.from_json(shared_profile.combine(own, PATCH))
    assert (both.scale, both.covered_from, both.scout_threshold) == (0.5, 0.45, 0.3)
    assert both.regions() == [(0.3, 0.3, 0.5, 0.4), (0.3, 0.4, 0.5, 0.5)]
    assert sorted(both.templates.values()) == ["AAAA", "BBBB"]


def test_it_holds_from_its_day_for_tasks_and_for_what_is_outdated(index, tmp_path):
    index.catalog(days_old=9), index.catalog(days_old=2)
    new, old = chunks.select(index.control, chunks.Selection())
    (tmp_path / "default.json").write_text('{"covered_from": 0.8}')
    index.home.values["SFOT_PROFILE"] = str(tmp_path / "default.json")
    for chunk in (new, old):
        attempt(index.stores, chunk.chunk_key, profile_digest=profile_digest({"covered_from": 0.8}))

    def outdated_keys():
        return chunks.keys_of(outdated(index.stores, chunks.select(index.control, chunks.Selection())))

    shared_profile.change(index.control, day := datetime.now(UTC).date() - timedelta(days=5), {"moved": [0, -0.2]})
    sent = shared_profile.applied(index.stores, new.task).profile
    assert (sent, outdated_keys()) == ({"moved": [0, -0.2], "covered_from": 0.8}, [new.chunk_key])
    assert shared_profile.applied(index.stores, old.task) == old.task
    finish(index.stores, new.chunk_key, profile_digest=profile_digest(sent))
    assert outdated_keys() == []
    shared_profile.change(index.control, day, None)
    assert outdated_keys() == [new.chunk_key]


def test_a_streamer_keeps_no_copy_of_what_is_everyones(index):
    shared_profile.store(index.control, profiles.with_profile({}, PATCH, date(2026, 1, 1)))
    own, when = {"scale": 0.5, "templates": {"gold": "BBBB"}}, datetime(2026, 2, 1, tzinfo=UTC)
    assert shared_profile.own_part(index.stores, shared_profile.combined(index.stores, own, when), when) == own


def test_the_command_takes_a_calibration_whole_and_a_restore_keeps_it(index, tmp_path):
    back_up(index.stores, before := tmp_path / "before.zip")
    Image.new("RGB", (84, 84), "teal").save(emblem := tmp_path / "gold.png")
    (file := tmp_path / "p.json").write_text(json.dumps({"region": [0.5, 0.2, 0.76, 0.4], "emblems": str(tmp_path)}))
    shown = json.loads(index.run(profile_command, "--everyone", "--set", file, "--from", "2026-03-01"))
    emblem.unlink()
    ((period),) = shown["periods"]
    assert (period["from"], period["profile"]["moved"]) == ("2026-03-01", [0, -0.485])
    assert list(profiles.usable(period["profile"])["templates"]) == ["gold"]

    restore(index.home, before, lambda: None, overwrite=True)
    assert json.loads(index.run(profile_command, "--everyone")) == shown
    assert json.loads(index.run(profile_command, "--everyone", "--clear", "--from", "2026-03-01")) == {}


@pytest.mark.parametrize(
    ("profile", "complaint"),
    [
        ({"scale": 0.6}, "fills the frame"),
        ({"covered_from": 0.8}, "streamer's own"),
        ({"moved": [2, 0]}, "from -1 to 1"),
        ({"templates": {"gold": "AAAA"}}, "not an image"),
        ({"templates": {"tin": "AAAA"}}, "such as gold"),
    ],
)
def test_what_cannot_hold_for_everyone_is_refused(profile, complaint):
    with pytest.raises((BadInput, SfotError), match=complaint):
        shared_profile._shareable(profile)
