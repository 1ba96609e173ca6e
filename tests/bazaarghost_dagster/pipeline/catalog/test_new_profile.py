import json
from dataclasses import asdict

import click
import pytest
from PIL import Image

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.cli.streamers import streamers as command
from bazaarghost_dagster.pipeline.catalog.saved_previews import Preview
from bazaarghost_dagster.pipeline.scanning.backlog import outdated
from bazaarghost_dagster.pipeline.scanning.runners.remote_tasks import files_needed
from bazaarghost_dagster.stores.control import chunks, streamers
from sfot.errors import SfotError
from sfot.records import Task, profile_digest
from tests.support.ops import ago, open_console
from tests.support.pipeline import catalog, finish, seen, vet

OLD, NEW = {"scale": 0.9}, {"scale": 0.7}


def day(days_ago):
    return f"{ago(days=days_ago):%Y-%m-%d}"


class Channel:
    """A scanned streamer. Its VODs are known by their age in days."""

    def __init__(self, index, profile, matchups_by_age):
        self.index, self.twitch = index, index.twitch.add_channel("lantern")
        vet(index.stores, self.twitch)
        streamers.set_profile(index.control, self.twitch.id, profile)
        self.vods = {age: self.add_vod(age) for age in matchups_by_age}
        catalog(index.stores)
        for age, amount in matchups_by_age.items():
            found = [seen(100 * place, f"Player{place}") for place in range(1, amount + 1)]
            finish(index.stores, self.chunk(age).chunk_key, *found, profile_digest=profile_digest(profile))

    def add_vod(self, age, **details):
        return self.index.twitch.add_vod(self.twitch, duration=1800, created_at=ago(days=age), **details)

    def chunk(self, age):
        return chunks.select(self.index.control, chunks.Selection(vod_ids=[self.vods[age].id]))[0]

    def preview(self, vod):
        saved = asdict(Preview(vod.url, 0, 1200, [], NEW, None))
        (self.index.home.folder(f"previews/{self.twitch.id}") / "preview.json").write_text(json.dumps(saved))

    def outdated(self):
        return [age for age in self.vods if outdated(self.index.stores, [self.chunk(age)])]

    def stored(self):
        return streamers.profile_of(self.index.control, self.twitch.id)


@pytest.fixture
def file(tmp_path):
    def write(content):
        (tmp_path / "profile.json").write_text(json.dumps(content))
        return tmp_path / "profile.json"

    return write


@pytest.mark.parametrize(
    ("way", "expected"),
    [
        *[(way, NEW) for way in ("vet", "vet --profile", "profile --set", "console vet", "console editor")],
        *[(way, {}) for way in ("vet --no-profile", "console built-in")],
    ],
)
def test_a_new_profile_holds_from_when_the_matchups_stopped(index, file, way, expected):
    channel = Channel(index, OLD, {6: 5, 5: 0, 4: 5, 3: 1, 1: 0})
    channel.preview(channel.vods[1])
    if way.startswith("console"):
        action, fields = {
            "console vet": ("vet", {"profile": "previewed"}),
            "console built-in": ("vet", {"profile": "built-in"}),
            "console editor": ("save_profile", {"part": "new", "profile": json.dumps(NEW)}),
        }[way]
        with open_console(index.home) as console:
            assert f"holds from {day(3)}" in console.press(action, streamer="lantern", **fields)
    else:
        name, *flags = way.split()
        index.run(command, name, "lantern", *flags, *[file(NEW)] * bool(flags and expected))
    assert channel.stored() == OLD | {"periods": [{"from": day(3), "to": None, "profile": expected}]}
    assert channel.outdated() == [3, 1]

    for age in (3, 1):
        sent = channel.chunk(age).task
        assert sent.profile == (expected or None)
        finish(index.stores, sent.id, seen(100, "Player1"), profile_digest=profile_digest(sent.profile))
    assert channel.outdated() == []


def test_a_previewed_video_that_is_not_cataloged_falls_inside_the_period(index, vod_folder):
    channel = Channel(index, {}, {6: 5})
    channel.preview(index.twitch.add_vod(channel.twitch, vod_folder, created_at=ago(days=2)))
    assert f"holds from {day(2)}, the day of the previewed video" in index.run(command, "vet", "lantern")
    assert index.run(command, "vet", "lantern") == "Vetted lantern.\n"
    assert (len(channel.stored()["periods"]), channel.outdated()) == (1, [])


def test_periods_and_their_scans_outlive_a_new_profile(index):
    periods = [{"from": day(9), "to": None, "profile": OLD}, {"from": day(2), "to": day(2), "profile": {"scale": 2}}]
    channel = Channel(index, {"periods": periods}, {6: 5, 3: 0, 2: 0})
    assert channel.outdated() == []
    assert f"The period from {day(2)} to {day(2)} is narrower" in index.run(command, "vet", "lantern", "--no-profile")
    assert (channel.stored()["periods"][:2], channel.outdated()) == (periods, [3])

    index.run(command, "profile", "lantern", "--clear", "--from", day(3))
    assert channel.outdated() == []
    with pytest.raises(click.Abort):
        index.run(command, "profile", "lantern", "--clear", input="n\n")
    assert channel.stored() == {"periods": periods}
    assert index.run(command, "profile", "lantern", "--clear", "--yes") == "{}\n"


def test_a_scan_by_the_period_saved_last_is_outdated_where_a_narrower_one_now_wins(index):
    periods = [{"from": day(2), "to": day(2), "profile": NEW}, {"from": day(9), "to": None, "profile": OLD}]
    assert Channel(index, {"periods": periods}, {6: 1, 2: 1}).outdated() == [2]


def test_an_open_period_is_neither_replaced_nor_left_to_overrule_the_next_profile(index, file):
    period = {"from": day(2), "to": None, "profile": OLD}
    channel = Channel(index, {"periods": [period]}, {6: 5, 3: 0, 1: 0})
    assert f"holds from {day(1)}" in index.run(command, "vet", "lantern", "--profile", file(NEW))
    assert (channel.stored()["periods"][0], channel.outdated()) == (period, [1])

    index.run(command, "vet", "lantern", "--no-profile")
    before = channel.stored()
    with pytest.raises(BadInput, match=f"--clear --from {day(0)}"):
        index.run(command, "vet", "lantern", "--profile", file(OLD))
    assert (channel.stored(), len(before["periods"])) == (before, 3)


def test_an_emblems_folder_that_cannot_be_used_is_refused(index, file, tmp_path):
    channel, folder = Channel(index, OLD, {}), tmp_path / "emblems"
    own = {"emblems": str(folder)}
    dated = {"periods": [{"from": day(1), "profile": {"hud": {"current": own}}}]}
    for profile in (own, dated, {"emblems": "emblems"}):
        for name, *flags in (("vet", "--profile"), ("profile", "--set"), ("profile", "--to", day(1), "--set")):
            with pytest.raises((BadInput, SfotError), match=r"emblems? folder"):
                index.run(command, name, "lantern", *flags, file(profile))
    assert channel.stored() == OLD

    folder.mkdir()
    Image.new("RGB", (84, 84)).save(folder / "gold.png")
    assert json.loads(index.run(command, "profile", "lantern", "--set", file(dated))) == OLD | dated
    assert files_needed(Task(id="a", source="1", profile=channel.stored())) == [folder]
