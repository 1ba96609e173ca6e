"""From a channel's page to search, through the real yt-dlp."""

import json
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from bazaarghost_dagster.apps.console.remedies import remedy_for
from bazaarghost_dagster.base import worker
from bazaarghost_dagster.base.errors import BadInput, TransientError
from bazaarghost_dagster.base.records import ChunkKey, Span, Streamer, Vod
from bazaarghost_dagster.cli.backlog import backfill, retry
from bazaarghost_dagster.cli.moderation import hide
from bazaarghost_dagster.cli.running import open_jobs
from bazaarghost_dagster.cli.streamers import streamers
from bazaarghost_dagster.demo.double.youtube import YouTubeChannel
from bazaarghost_dagster.pipeline.availability.sweep import sweep
from bazaarghost_dagster.pipeline.catalog.added import store_added
from bazaarghost_dagster.pipeline.catalog.streamers import store_streamers
from bazaarghost_dagster.pipeline.catalog.unfinished import failures, is_catalog_due
from bazaarghost_dagster.pipeline.catalog.vods import list_vods
from bazaarghost_dagster.pipeline.scanning.dispatch import next_batches
from bazaarghost_dagster.platforms.youtube import YouTube, passes
from bazaarghost_dagster.stores.control import channels, key_values, vods
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.search.database import open_search_database
from sfot.errors import TURNED_AWAY, ErrorKind, SfotError
from sfot.media.address import parse_youtube_list
from sfot.media.http import Fetcher
from sfot.media.youtube_dl import ask
from sfot.records import Failure
from sfot.settings import Settings
from tests.support.media import ffmpeg
from tests.support.pipeline import attempt, catalog, due_chunks, seen

CHANNEL = YouTubeChannel("GhostTV", "Ghost TV")
LAST_YEAR = (datetime.now(UTC) - timedelta(days=400)).replace(microsecond=0)


@pytest.fixture
def upload(twitch, vod_folder, tmp_path):
    file = ffmpeg(tmp_path, f"-i {vod_folder}/480p10/index-dvr.m3u8 -an -c copy -movflags faststart upload.mp4")
    return twitch.youtube.add("Ten wins in The Bazaar", channel=CHANNEL, file=file, published_at=LAST_YEAR)


def test_a_handle_is_vetted_and_its_videos_of_the_game_become_searchable(index, twitch, upload):
    for title, kind in [("Cooking", "upload"), ("Bazaar in 30 s", "short"), ("Bazaar, live", "live")]:
        twitch.youtube.add(title, channel=CHANNEL, kind=kind, file=upload.file)
    assert index.run(streamers, "vet", "@GhostTV").startswith("Vetted Ghost TV on YouTube.")
    index.run(streamers, "set", "--default", "--max-age", 7)
    assert "Scanned 1 chunk" in index.run(backfill, "https://www.youtube.com/@ghosttv/videos", "--since", "2020-01-01")
    assert index.published_names() == ["Marrow", "pixel_fox7"]
    with open_search_database(index.home) as search:
        [page] = search.rpc("streamer_vods", {"streamer": f"yt-{CHANNEL.id}"})
    assert (page["streamer"], page["started_at"], page["expires_at"]) == ("Ghost TV", LAST_YEAR.isoformat(), None)


def test_a_listing_pages_and_a_playlist_holds_only_its_owners_videos(index, twitch):
    videos = [twitch.youtube.add(f"Bazaar {number}", channel=CHANNEL) for number in range(35)]
    stream = twitch.youtube.add("Bazaar stream", channel=CHANNEL, kind="past_stream")
    listed = worker.uploads(index.home, "youtube.com/@GhostTV")
    assert {video.id for video in listed.videos} == {video.id for video in (*videos, stream)}

    others = twitch.youtube.add("Bazaar", channel=YouTubeChannel("other", "Other"))
    twitch.youtube.playlists["PL0123456789"] = CHANNEL, [videos[0], others]
    assert "Ghost TV" in index.run(streamers, "vet", "https://youtube.com/playlist?list=PL0123456789&si=x")
    assert index.run(backfill, "--dry-run", "youtube.com/playlist?list=PL0123456789").endswith(
        "Would scan 1 chunk (0:01:00 of video).\n"
    )


def test_the_bot_check_is_an_outage(index, twitch, upload):
    index.run(streamers, "vet", f"youtube.com/channel/{CHANNEL.id}")
    twitch.youtube.checks_for_bots = True
    assert (catalog(index.stores), index.incidents()) == ([], ["youtube_blocked"])

    twitch.youtube.checks_for_bots = False
    index.control.execute("delete from control.facts where key = 'youtube_blocked'")
    [key] = catalog(index.stores)
    assert index.incidents() == []

    attempt(index.stores, key, error=Failure(kind=ErrorKind.API_4XX, message=f"{TURNED_AWAY}: no.", transient=True))
    assert (column(index.control, "select failures from control.chunks"), due_chunks(index.stores)) == ([0], [])
    assert index.incidents() == ["youtube_blocked"]


@pytest.mark.parametrize("way_out", [(retry, "--queue"), (backfill, "--queue")], ids=["retry", "backfill"])
def test_a_video_that_was_refused_before_it_had_a_chunk_is_unparked(index, twitch, upload, way_out):
    index.run(streamers, "vet", f"youtube.com/channel/{CHANNEL.id}")
    list_vods(index.stores)
    vods.park(index.control, f"yt-{upload.id}", "It is not available on this app.")
    assert catalog(index.stores) == []
    index.run(*way_out)
    assert len(due_chunks(index.stores)) == 1


def test_a_listing_notices_that_a_video_was_trimmed(index, twitch, upload, tmp_path):
    index.run(streamers, "vet", f"youtube.com/channel/{CHANNEL.id}")
    [key] = catalog(index.stores)
    attempt(index.stores, key, seen(50, "Marrow"), video_seconds=60)
    upload.file, upload.seconds = ffmpeg(tmp_path, f"-i {upload.file} -t 30 -c copy -movflags faststart cut.mp4"), 30
    catalog(index.stores)
    assert (index.names(), due_chunks(index.stores)) == ([], [key])


@pytest.mark.parametrize("limit", [("--max-age", 7), ("--titles", "cooking")], ids=["too old", "filtered out"])
def test_the_sweep_measures_a_video_that_is_no_longer_looked_up(index, twitch, upload, tmp_path, limit):
    index.run(streamers, "vet", f"youtube.com/channel/{CHANNEL.id}")
    [key] = catalog(index.stores)
    attempt(index.stores, key, seen(50, "Marrow"), video_seconds=60)
    index.run(streamers, "set", f"yt-{CHANNEL.id}", *limit)
    upload.file, upload.seconds = ffmpeg(tmp_path, f"-i {upload.file} -t 30 -c copy -movflags faststart cut.mp4"), 30
    catalog(index.stores)
    sweep(index.stores, "all")
    assert (index.names(), due_chunks(index.stores)) == ([], [key])


def test_cookies_sign_yt_dlp_in(tmp_path):
    def is_signed_in(text):
        (tmp_path / "cookies.txt").write_text(text)
        settings = Settings(youtube_cookies=str(tmp_path / "cookies.txt"))
        with closing(Fetcher(settings)) as fetcher:
            return ask(lambda client: client.get_info_extractor("Youtube").is_authenticated, settings, fetcher)

    lines = [f".youtube.com\tTRUE\t/\tTRUE\t4000000000\t{name}\tx" for name in ("SAPISID", "LOGIN_INFO")]
    assert is_signed_in("\r\n".join(["\ufeff# Netscape HTTP Cookie File", *lines]))
    with pytest.raises(SfotError, match="Netscape"):
        is_signed_in(json.dumps([{"name": "SAPISID"}]))


@pytest.mark.thorough
def test_a_preview_and_an_outage(index, twitch, upload):
    assert index.run(streamers, "preview", "youtube.com/@GhostTV").startswith("2 plates in https://www.youtube.com/")
    twitch.faults.add(host="www.youtube.com", status=503)
    with pytest.raises(TransientError):
        index.run(streamers, "vet", "youtube.com/@GhostTV")


@pytest.mark.parametrize(
    ("text", "path"),
    [
        ("https://m.youtube.com/@Ghost.TV/streams?si=1", "@ghost.tv"),
        ("youtube.com/c/Ghost/", "c/ghost"),
        ("https://www.youtube.com/watch?v=aBcDeFgHiJk&list=PL0123456789", None),
        ("https://youtube.com.example.org/@ghost", None),
    ],
)
def test_links(text, path):
    assert parse_youtube_list(text) == (path and f"https://www.youtube.com/{path}")


def test_title_filters():
    assert [passes("THE BAZAAR: day 1", each) for each in (None, "*", "vanessa, day", "vanessa,")] == [1, 1, 1, 0]


@pytest.mark.thorough
def test_a_channel_that_is_gone_holds_up_no_other(index, twitch, upload):
    twitch.add_channel("lantern")
    with pytest.raises(BadInput, match="typo"):
        index.run(streamers, "vet", "@typo", "lantern", "@GhostTV")
    catalog(index.stores)
    twitch.youtube.videos.clear()
    listing = list_vods(index.stores, [f"yt-{CHANNEL.id}"])
    assert (len(listing.failures), listing.is_unanswered, index.incidents()) == (1, False, [])
    assert len(column(index.control, "select login from control.streamers where vetted_at is not null")) == 2


def test_the_job_backfills_past_one_runs_worth_of_uploads_as_the_command_does(index, twitch, upload, monkeypatch):
    monkeypatch.setattr(YouTube, "pace", replace(YouTube.pace, lookups_per_run=1))
    twitch.youtube.add("More of The Bazaar", channel=CHANNEL, file=upload.file)
    index.run(streamers, "vet", "@GhostTV")
    with open_jobs(index.home) as pipeline:
        pipeline.run("backfill_videos", {"ops": {"backfill": {"config": {"streamer": "@GhostTV"}}}})
        assert len(pipeline.instance.get_dynamic_partitions("chunks")) == 2


def test_a_narrower_title_filter_stops_the_waiting_videos_and_a_wider_one_brings_them_back(index, twitch, upload):
    index.run(streamers, "vet", f"youtube.com/channel/{CHANNEL.id}")
    [key] = catalog(index.stores)
    index.run(streamers, "set", f"yt-{CHANNEL.id}", "--titles", "vanessa")
    assert due_chunks(index.stores) == []
    index.run(backfill, "--queue")
    assert due_chunks(index.stores) == []
    index.run(streamers, "set", f"yt-{CHANNEL.id}", "--titles", "ten wins")
    assert due_chunks(index.stores) == [key]


def test_a_playlist_of_a_vetted_channel_is_answered_and_does_not_narrow_it(index, twitch, upload):
    cooking = twitch.youtube.add("Cooking", channel=CHANNEL, file=upload.file)
    twitch.youtube.playlists["PL0123456789"] = CHANNEL, [cooking]
    index.run(streamers, "vet", f"youtube.com/channel/{CHANNEL.id}")
    index.control.execute("update control.streamers set followed_lists = '{}'")
    playlist = "https://youtube.com/playlist?list=PL0123456789"
    assert "whole channel is followed, and so the playlist too. Only titles" in index.run(streamers, "vet", playlist)
    assert "Left out: 1 video of the playlist." in index.run(backfill, "--queue", playlist)
    assert [key.startswith(f"yt-{upload.id}_") for key in due_chunks(index.stores)] == [True]


def test_a_channel_is_listed_in_each_hour_of_the_clock_and_at_once_on_request(index):
    def is_due(listed_at):
        index.control.execute(f"update control.streamers set listed_at = {listed_at}")
        return bool(channels.due(index.control, "youtube", YouTube.pace.list_all_every, YouTube.pace.list_newest_every))

    store_streamers(index.stores, [Streamer("yt-UC1", "yt-UC1", "Ghost TV", platform="youtube")])
    with index.control.transaction():  # in which `now()` stands still
        index.control.execute("update control.streamers set vetted_at = now(), refreshed_at = now()")
        assert is_due("date_trunc('hour', now(), 'UTC') - interval '1 second'")
        assert not is_due("date_trunc('hour', now(), 'UTC')")
    assert not is_catalog_due(index.control)
    assert "within a minute" in index.run(streamers, "check", "yt-UC1")
    assert is_catalog_due(index.control)


def test_a_turn_that_was_missed_is_made_up_for_when_the_rest_ends(index):
    store_streamers(index.stores, [Streamer("yt-UC1", "yt-UC1", "Ghost TV", platform="youtube")])
    index.control.execute(
        "update control.streamers set vetted_at = now(), refreshed_at = now(), listed_at = now() - interval '66 min'"
    )
    key_values.note(index.control, "youtube_blocked")
    assert not is_catalog_due(index.control)
    key_values.forget(index.control, "youtube_blocked")
    assert is_catalog_due(index.control)
    key_values.note(index.control, "youtube_blocked")
    assert "once YouTube no longer turns us away" in index.run(streamers, "check", "yt-UC1")


def test_a_worker_that_cannot_ask_youtube_goes_on_with_twitch(index):
    vod = Vod("yt-aBcDeFgHiJk", "youtube", None, "https://youtu.be/aBcDeFgHiJk", "Bazaar", LAST_YEAR, 60, False)
    [key], [other] = store_added(index.stores, vod, Span(0, 60)), index.catalog()
    failure = Failure(kind=ErrorKind.DEPENDENCY, message="SFOT_YOUTUBE_COOKIES: bad.", transient=False)
    attempt(index.stores, str(key), error=failure)
    assert index.incidents() == ["worker_unusable:youtube"]
    [(_, batch)] = next_batches(index.stores, {}, list)
    assert {ChunkKey.parse(each).vod_id for each in batch} == {other.id}

    remedy_for("worker_unusable:youtube").act(index.control, "worker_unusable:youtube")
    assert str(key) in due_chunks(index.stores)
    attempt(index.stores, str(key))
    assert index.incidents() == []


@pytest.mark.thorough
def test_a_deleted_playlist_holds_up_none_of_the_channels_other_lists(index, twitch):
    video = twitch.youtube.add("Bazaar", channel=CHANNEL)
    twitch.youtube.playlists["PL0123456789"] = CHANNEL, [video]
    index.run(streamers, "vet", "youtube.com/playlist?list=PL0123456789")
    twitch.youtube.playlists.clear()
    twitch.faults.add(host="www.youtube.com", body_contains="VLPL", status=404)
    assert "no channel or playlist" in list_vods(index.stores).problem
    index.run(streamers, "vet", "youtube.com/@GhostTV")
    assert (list_vods(index.stores).problem, vods.all_ids(index.control)) == (None, [f"yt-{video.id}"])


@pytest.mark.thorough
def test_a_video_that_does_not_play_here_is_no_outage(index, twitch, upload):
    index.run(streamers, "vet", "youtube.com/@GhostTV")
    catalog(index.stores)
    locked = twitch.youtube.add("Bazaar, elsewhere", channel=CHANNEL, file=upload.file)
    status = {"status": "UNPLAYABLE", "reason": "The uploader has not made this video available in your country"}
    reply = json.dumps({"playabilityStatus": status, "videoDetails": {"videoId": locked.id}})
    twitch.faults.add(host="www.youtube.com", path="player", body_contains=locked.id, status=200, body=reply)
    index.run(streamers, "check", "youtube.com/@GhostTV")
    assert (catalog(index.stores), index.incidents()) == ([], [])
    assert ["cannot be played from here" in each for each in failures(index.control)] == [True]


@pytest.mark.thorough
@pytest.mark.parametrize("path", ["browse", "/streams"], ids=["a later page", "the second tab"])
def test_a_page_that_is_not_found_does_not_cut_a_list_short(index, twitch, path):
    for number in range(40):
        twitch.youtube.add(f"Bazaar {number}", channel=CHANNEL)
    twitch.youtube.add("Bazaar, streamed", channel=CHANNEL, kind="past_stream")
    twitch.faults.add(host="www.youtube.com", path=path, status=404)
    with pytest.raises(TransientError, match="left out a page"):
        worker.uploads(index.home, "youtube.com/@GhostTV")


class ForeignChannel(YouTubeChannel):
    id = "UC" + "x" * 22


@pytest.mark.thorough
@pytest.mark.parametrize("handle", ["เกมเมอร์ไทย", "हिंदीगेमर"], ids=["Thai", "Hindi"])
def test_a_handle_with_marks_still_names_its_channel_after_a_listing(index, twitch, handle):
    twitch.youtube.add("Bazaar", channel=ForeignChannel(handle, "Foreign"))
    index.run(streamers, "vet", f"youtube.com/@{handle}")
    assert list_vods(index.stores).channels == 1
    assert "Foreign is hidden" in index.run(hide, "streamer", f"youtube.com/@{handle}")
