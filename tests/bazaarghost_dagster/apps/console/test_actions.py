import base64
import re
from unittest.mock import Mock

import pytest

from bazaarghost_dagster.base.errors import PermanentError
from bazaarghost_dagster.pipeline.catalog import preview_queue
from bazaarghost_dagster.stores.control import leases, reports, streamers, waiting_work
from bazaarghost_dagster.stores.control.database import column, scalar
from bazaarghost_dagster.stores.control.vods import UNAVAILABLE, park
from sfot.records import profile_digest
from tests.support.ops import add_chunks, add_scanned, add_streamer, ago
from tests.support.pipeline import catalog, finish, row_of, seen, vet


def states(control):
    return column(control, "select state from control.chunks order by chunk_key")


def test_a_streamer_is_found_previewed_and_vetted_with_the_proposed_profile(stores, twitch, vod_folder, console):
    channel = twitch.add_channel("lantern")
    twitch.add_vod(channel, media=vod_folder)
    page = f"/streamers/{channel.id}"
    assert console.press("find", channel="nobody") == "Twitch has no channel called nobody."
    assert console.press("find", channel="twitch.tv/Lantern").startswith("Found")
    assert "has started" in console.press("preview", streamer=channel.id)
    assert preview_queue.make_waiting_previews(stores) == 1
    assert "Reading the video" not in console.words(page)
    assert re.search(r"\d plates in a sample of this VOD .* pixel_fox7 0:00:4\d silver", console.words(page))
    assert console.get(f"{page}/sheet").headers["Content-Type"].startswith("image/")
    assert row_of(stores, "streamers", login="lantern")["vetted_at"] is None

    assert "with a new profile" in console.press("vet", streamer=channel.id)
    streamer = row_of(stores, "streamers", login="lantern")
    assert streamer["vetted_at"]
    assert streamer["profile"]
    assert "Use the built-in profile" in console.words(page)
    console.press("vet", streamer=channel.id, profile="built-in")
    console.press("unvet", streamer=channel.id)
    streamer = row_of(stores, "streamers", login="lantern")
    assert (streamer["vetted_at"], streamer["profile"]) == (None, None)


def test_previews_wait_for_the_daemon_outlive_its_death_and_tell_their_failure(stores, console, monkeypatch):
    def failing_with(error):
        monkeypatch.setattr(preview_queue, "make_preview", Mock(side_effect=error))
        return preview_queue.make_waiting_previews(stores)

    monkeypatch.setattr(preview_queue, "MAX_WAITING", 2)
    ids = [add_streamer(stores.control, number) for number in "123"]
    notices = [console.press("preview", streamer=each) for each in (*ids, "1")]
    assert ["has started" in notice for notice in notices] == [True, True, False, True]
    with pytest.raises(KeyboardInterrupt):
        failing_with(KeyboardInterrupt)
    assert "Reading the video" in console.words("/streamers/1")
    with pytest.raises(ZeroDivisionError):
        failing_with(ZeroDivisionError)
    assert "The preview failed. It failed unexpectedly" in console.words("/streamers/1")
    assert failing_with(PermanentError("No VOD shows the game.")) == 1
    assert "The preview failed. No VOD shows the game." in console.words("/streamers/2")


def test_rerun_queues_one_chunk_if_it_can_run(control, console):
    done, _ = add_scanned(control, add_streamer(control), days_ago=1, matchups=3, amount=2)
    (held,) = add_chunks(control, "1")
    leases.claim(control, [held], "backlog", "local", 60)
    (unvetted,) = add_chunks(control, add_streamer(control, "2", vetted_at=None), state="done")
    assert console.press("rerun", chunk=done).startswith("Queued")
    assert "holds" in console.press("rerun", chunk=held)
    assert "unvetted" in console.press("rerun", chunk=unvetted)
    assert "no chunk" in console.press("rerun", chunk="<b>")
    assert states(control) == ["pending", "done", "leased", "done"]


def test_retry_takes_the_given_up_the_waiting_and_the_parked(control, console):
    (failed,) = add_chunks(control, add_streamer(control), state="failed", failures=10)
    park(control, failed.partition("_")[0], "Subscribers only.")
    add_chunks(control, "1", failures=3, not_before=ago(hours=-1))
    add_chunks(control, "1", state="done")
    assert console.press("retry") == "Queued 2 chunks with fresh attempts."
    assert states(control) == ["pending", "pending", "done"]
    assert scalar(control, "select count(*) from control.wanted_chunks where failures = 1 and not_before <= now()") == 2
    assert "Failing or given up: 2 chunks" in console.words("/")


def test_a_rescan_that_was_given_up_shows_as_failing_and_is_retried(control, console):
    failure = {"failures": 10, "error_kind": "network", "error_message": "Timed out."}
    add_scanned(control, add_streamer(control), days_ago=1, matchups=3, amount=1, **failure)
    assert re.search("Failing 1 .* Rescan given up .* 3 matchups.* network Timed out.", console.words("/chunks"))
    assert "0 retrying, 1 given up" in console.words("/")
    assert console.press("retry") == "Queued 1 chunk with fresh attempts."
    assert states(control) == ["pending"]


def test_chunks_of_an_unavailable_video_are_neither_failing_nor_retried(control, console):
    (gone,) = add_chunks(control, add_streamer(control), state="failed", failures=1)
    vod_id = gone.partition("_")[0]
    park(control, vod_id, f"{UNAVAILABLE}Deleted.")
    waiting_work.ask(control, "video", "https://cdn.example/a.m3u8", vod_id=vod_id, has_worked=True)
    assert console.press("retry") == "Queued 0 chunks with fresh attempts."
    assert (states(control), scalar(control, "select chunks_failed from ops.totals")) == (["failed"], 0)
    assert "a.m3u8 VOD parked" in console.words("/chunks")


def test_rescan_takes_what_another_profile_read(control, console):
    streamers.set_profile(control, add_streamer(control), {"scale": 0.7})
    for digest in ("old", profile_digest({"scale": 0.7})):
        add_scanned(control, "1", days_ago=1, matchups=3, amount=1, profile_digest=digest, worker_version=999)
    assert console.press("rescan", streamer="1").startswith("Queued 1 chunk")
    assert states(control) == ["pending", "done"]


def test_backfill_asks_the_daemon_once_and_follows_the_chunks(control, console):
    vod_id = add_scanned(control, add_streamer(control), days_ago=1, matchups=3, amount=2)[0].partition("_")[0]
    url = f"https://www.twitch.tv/videos/{vod_id}"
    for typed in (url, f" https://m.twitch.tv/videos/{vod_id}?t=1h "):
        assert console.press("backfill", url=typed) == f"Asked for {url}."
    assert [(each.subject, each.details["vod_id"]) for each in waiting_work.due(control, "video")] == [(url, vod_id)]
    assert f"{url} Waiting" in console.words("/chunks")
    waiting_work.settle(control, *waiting_work.due(control, "video"))
    assert "2 of 2 chunks scanned, 6 matchups" in console.words("/chunks")


def test_backfill_refuses_all_but_a_video_on_the_web(control, console, tmp_path):
    (file := tmp_path / "video.mp4").touch()
    refused = {
        str(file): "http://",
        file.as_uri(): "http://",
        "": "http://",
        "https://www.twitch.tv/lantern": "not a Twitch VOD",
        "https://user:hush@cdn.example/a.m3u8": "password",
        "https://cdn.example/\x00": "one line",
        f"https://cdn.example/{'a' * 3000}": "at most",
    }
    for url, reason in refused.items():
        assert reason in console.press("backfill", url=url)
    assert waiting_work.recent_videos(control) == []


@pytest.fixture
def reported(stores, twitch):
    """Reports 1 to 3. Returns the ids of their matchups."""
    channel = twitch.add_channel("lantern")
    vod = twitch.add_vod(channel, duration=900)
    vet(stores, channel)
    plates = [seen(time, "Marrovv", evidence=base64.b64encode(b"a picture").decode()) for time in (100, 300, 500)]
    slots = [found.slot for found in finish(stores, *catalog(stores), *plates).scan.detections]
    for slot, name in zip(slots, ("Marrow", "Rude", "Quil"), strict=True):
        reports.add(stores.control, "wrong_name", ago(hours=1), f"{vod.id}-{slot}", name)
    return [f"{vod.id}-{slot}" for slot in slots]


def test_reports_show_their_plate_and_are_decided_once(stores, console, reported):
    page = console.get("/reports").text
    assert page.count(f"data:image/jpeg;base64,{base64.b64encode(b'a picture').decode()}") == 3
    assert "?t=0h1m40s" in page
    assert console.words("/reports").count("Shown Marrovv") == 3
    assert page.count("/actions/accept") == page.count("/actions/correct") == 3
    assert console.press("accept", report=1).startswith("Accepted")
    assert console.press("dismiss", report=2) == "Dismissed."
    assert console.press("accept", report=2) == "There is no open report 2."
    assert "not the number" in console.press("accept", report="9" * 30)
    assert "without spaces" in console.press("correct", report=3, matchup=reported[2], name="two words")
    assert console.press("correct", report=3, matchup=reported[2], name="Quill").startswith("Corrected")
    assert column(stores.control, "select name from control.corrections order by slot") == ["Marrow", "Quill"]
    assert "No reports are open" in console.words("/reports")
