"""Previews in the background, against the double and with the real worker."""

import json
import sys
from contextlib import closing
from dataclasses import asdict
from datetime import timedelta

import av
import pytest
from PIL import Image

from bazaarghost_dagster.base import worker
from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.records import Channel
from bazaarghost_dagster.cli.streamers import streamers as streamers_command
from bazaarghost_dagster.demo import video
from bazaarghost_dagster.demo.double import BAZAAR, CHATTING
from bazaarghost_dagster.pipeline.catalog import preview_queue, vetting
from bazaarghost_dagster.pipeline.catalog.preview import make_preview
from bazaarghost_dagster.pipeline.catalog.preview_queue import ask_for_preview, is_background_due, make_due_previews
from bazaarghost_dagster.pipeline.catalog.saved_previews import Preview, frame_file, saved_preview
from bazaarghost_dagster.pipeline.catalog.survey import survey
from bazaarghost_dagster.pipeline.publishing.moderation import hide_player, set_streamer_hidden
from bazaarghost_dagster.platforms.twitch.platform import Twitch
from bazaarghost_dagster.stores.control import previews, steering, streamers
from benchmarks.vetting_videos import KINDS, write_kind
from sfot.samples import Verdict
from tests.support.ops import ago, backdate_fact
from tests.support.variants import mostly_thorough
from tests.support.vetting import previewed


def discovered(index, login, media=None, **details):
    channel = index.twitch.add_channel(login)
    vetting.resolve(index.stores, [login])
    if media:
        index.twitch.add_vod(channel, media, **details)
    return channel


def state(index, channel):
    return streamers.find(index.control, ids=[channel.id])[0]


def batch(index):
    return +make_due_previews(index.stores)


def test_the_unvetted_are_previewed_once_and_queued_by_their_vods(index, vod_folder):
    discovered(index, "nothing_stored")
    discovered(index, "chatter", vod_folder, game=CHATTING)
    discovered(index, "paywalled", vod_folder, subscriber_only=True)
    small, big = discovered(index, "small", vod_folder), discovered(index, "very_big", vod_folder)
    index.twitch.add_vod(big, vod_folder, chapters=[(0, CHATTING), (30, BAZAAR)], created_at=ago(days=3))
    index.twitch.add_vod(big, vod_folder, game=CHATTING)
    streamers.vet(index.control, discovered(index, "vetted", vod_folder).id)
    set_streamer_hidden(index.stores, (hidden := discovered(index, "hidden", vod_folder)).id, True)

    assert is_background_due(index.stores)
    assert batch(index) == {"reads well": 2, "no VODs": 2, "no game seen": 1}
    first, second, *rest = vetting.queue(index.control)
    assert [(each.login, each.eligible_vods) for each in (first, second)] == [("very_big", 2), ("small", 1)]
    assert first.download_bytes == pytest.approx(1.5 * second.download_bytes, rel=0.01)
    assert {each.login: each.verdict for each in rest} == {
        "nothing_stored": "no VODs",
        "chatter": "no game seen",
        "paywalled": "no VODs",
    }
    fetched_from = {each.path.split("/")[1] for each in index.twitch.requests("cdn.example", ".ts")}
    assert fetched_from == {small.vods[0].id, big.vods[0].id}
    plates = saved_preview(index.home, small.id).plates
    assert [(plate["name"], bool(plate["evidence"])) for plate in plates] == [("Marrow", True), ("pixel_fox7", True)]

    backdate_fact(index.control, preview_queue.BATCH_BEGAN, hours=1)
    assert not is_background_due(index.stores)
    steering.set_default_max_age(index.control, 2)
    assert state(index, big).download_bytes == pytest.approx(second.download_bytes, rel=0.01)
    with pytest.raises(BadInput, match="hidden"):
        make_preview(index.stores, hidden.id)


@pytest.mark.parametrize(
    "host",
    mostly_thorough(
        ["api.twitch.tv", "gql.twitch.tv", "usher.ttvnw.net", "the segments", "the worker"],
        "gql.twitch.tv",
        "the worker",
    ),
)
def test_a_failure_is_no_verdict_and_is_tried_again_later(index, vod_folder, monkeypatch, host):
    channel = discovered(index, "lantern", vod_folder)
    index.home.values["SFOT_RETRIES"] = "0"
    if host == "the worker":
        monkeypatch.setattr(worker, "COMMAND", (sys.executable, "-c", "import os; os.kill(os.getpid(), 9)"))
    else:
        index.twitch.faults.add(**{"path": ".ts"} if host == "the segments" else {"host": host})
    assert batch(index) == {"no verdict": 1}
    assert (state(index, channel).verdict, bool(state(index, channel).preview_problem)) == (None, True)
    assert batch(index) == {}

    index.twitch.faults.clear()
    index.twitch.delete_vod(channel.vods[0])
    index.control.execute("update control.previews set retry_at = now()")
    assert (batch(index), state(index, channel).preview_problem) == ({"no VODs": 1}, None)


def test_unknown_chapters_are_no_verdict(index, vod_folder):
    discovered(index, "lantern", vod_folder).vods[0].games_are_blank = True
    assert batch(index) == {"no verdict": 1}


def test_an_outage_ends_the_batch_and_the_next_waits_its_turn(index):
    for number in range(7):
        discovered(index, f"channel{number}")
    index.twitch.faults.add(host="api.twitch.tv")
    assert batch(index) == {"no verdict": 5}
    assert not is_background_due(index.stores)
    backdate_fact(index.control, preview_queue.BATCH_BEGAN, minutes=10)
    assert is_background_due(index.stores)


def test_a_pause_stops_the_background_at_once_but_not_what_was_asked_for(index, monkeypatch):
    ids = [discovered(index, f"channel{number}").id for number in range(3)]

    def pausing(*arguments):
        steering.set_paused(index.control, True)
        return survey(*arguments)

    monkeypatch.setattr(preview_queue, "survey", pausing)
    assert batch(index) == {"no VODs": 1}
    backdate_fact(index.control, preview_queue.BATCH_BEGAN, hours=1)
    assert not is_background_due(index.stores)
    ask_for_preview(index.control, ids[2])
    assert batch(index) == {"asked_for": 1}


def test_when_a_verdict_goes_stale(index):
    streamer_id = previewed(index, "lantern")
    for verdict, vods, days, has_streamed_since, is_due in [
        (Verdict.NO_VODS, 0, 0.5, True, False),
        (Verdict.NO_VODS, 0, 1.1, True, True),
        (Verdict.NO_VODS, 0, 100, False, False),
        (Verdict.NAME_COVERED, 1, 2, True, False),
        (Verdict.NAME_COVERED, 1, 4, True, True),
        (Verdict.READS_WELL, 1, 4, True, False),
        (Verdict.READS_WELL, 1, 8, True, True),
        (Verdict.READS_WELL, 1, 8, False, False),
        (Verdict.READS_WELL, 1, 15, False, True),
    ]:
        values = [verdict.value, [ago(days=days)] * vods, ago(days=days)]
        index.control.execute("update control.previews set verdict = %s, vod_starts = %s, previewed_at = %s", values)
        index.control.execute(
            "update control.streamers set last_seen_at = %s", [ago(days=0 if has_streamed_since else 200)]
        )
        assert (previews.next_due(index.control) == streamer_id) == is_due, (verdict, days)


def test_a_new_profile_makes_only_failed_samples_due(index):
    previewed(index, "good")
    previewed(index, "empty", Verdict.NO_VODS, vods=0)
    previews.redo_failed(index.control, None)
    assert previews.next_due(index.control) is None
    covered = previewed(index, "covered", Verdict.NO_PLATES)
    previews.redo_failed(index.control, None)
    assert previews.next_due(index.control) == covered


@pytest.mark.parametrize("given_later", [None, {"scale": 1.2}])
def test_a_proposed_profile_outlives_a_background_preview_but_not_a_later_profile(index, vod_folder, given_later):
    channel, proposed = discovered(index, "lantern", vod_folder, duration=20), {"scale": 0.9}
    earlier = Preview("https://www.twitch.tv/videos/1", 0, 60, [], proposed, None, stored_profile={})
    (index.home.folder(f"previews/{channel.id}") / "preview.json").write_text(json.dumps(asdict(earlier)))
    if given_later:
        streamers.set_profile(index.control, channel.id, given_later)
    else:
        assert batch(index) == {"too few fights": 1}
    vetting.approve(index.stores, state(index, channel))
    assert streamers.profile_of(index.control, channel.id) == (given_later or proposed)


def test_a_preview_passes_over_what_has_just_begun_or_is_for_subscribers(index, vod_folder):
    channel = discovered(index, "lantern", vod_folder, subscriber_only=True)
    older = index.twitch.add_vod(channel, vod_folder, created_at=ago(days=1) - timedelta(hours=1))
    index.twitch.go_live(channel, vod_folder, started_ago=30)
    with closing(Twitch(index.home)) as twitch:
        assert survey(twitch, Channel(channel.id, "twitch", [], None), 1200).choice.vod.source == older.url


@pytest.mark.parametrize("hide_comes", ["before", pytest.param("after", marks=pytest.mark.thorough)])
def test_a_hidden_players_crop_and_frames_are_not_kept(index, vod_folder, hide_comes):
    channel = discovered(index, "lantern", vod_folder, duration=30)
    if hide_comes == "after":
        assert batch(index) == {"too few fights": 1}
        assert frame_file(index.home, channel.id, saved_preview(index.home, channel.id).frames[0]).is_file()
    hide_player(index.stores, "Marrow")
    batch(index)
    seen = saved_preview(index.home, channel.id)
    assert ([(plate["name"], plate["evidence"]) for plate in seen.plates], seen.frames) == ([(None, None)], [])
    assert [path.name for path in (index.home.path / "previews").rglob("*.*")] == ["preview.json"]


@pytest.mark.thorough
@pytest.mark.parametrize(
    "kind", ["a webcam over the name's end", "a widget over the name", "a webcam over the plate", "another game"]
)
def test_a_troublesome_channel_gets_its_verdict_and_keeps_frames(index, tmp_path, kind):
    channel = discovered(index, "lantern", write_kind(tmp_path / "vod", kind, 300, gap=110, fps=2))
    assert batch(index) == {KINDS[kind]: 1}
    assert (frames := saved_preview(index.home, channel.id).frames)
    assert frame_file(index.home, channel.id, frames[0]).read_bytes().startswith(b"\xff\xd8")


@pytest.mark.thorough
def test_a_game_inset_at_62_percent_reads_well(index, tmp_path, monkeypatch):
    def inset(painter, look, size):
        frame = Image.new("RGB", size, "steelblue")
        frame.paste(paint(painter, look, (round(size[0] * 0.31) * 2, round(size[1] * 0.31) * 2)).to_image())
        return av.VideoFrame.from_image(frame).reformat(format="yuv420p")

    paint = video._Painter.paint
    monkeypatch.setattr(video._Painter, "paint", inset)
    discovered(index, "lantern", write_kind(tmp_path / "vod", "good", 240, gap=110, fps=2))
    assert batch(index) == {"reads well": 1}
    said = index.run(streamers_command, "preview", "lantern")
    assert (said.startswith("2 plates"), "Verdict: reads well." in said) == (True, True), said
