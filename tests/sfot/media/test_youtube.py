"""The real yt-dlp against a double of YouTube."""

import json
import os
import sys
from types import SimpleNamespace

import pytest
from yt_dlp.utils.networking import std_headers

from bazaarghost_dagster.demo.double.youtube import YouTubeChannel
from sfot.chunk import merge_gaps
from sfot.errors import ErrorKind, SfotError
from sfot.media.youtube_answers import Answers
from sfot.records import Gap
from sfot.settings import Settings
from tests.support.media import checked_times, clip, encode, gaps_in, write_single
from tests.support.worker import sfot  # noqa: F401
from tests.support.youtube import VIDEO_ID, Format

# ruff: noqa: F811

SECONDS = 240
VIDEO_URL = f"https://youtu.be/{VIDEO_ID}"
DASH = (("movflags", "dash+global_sidx+frag_keyframe"),)


def dash_mp4(tmp_path_factory, size):
    path = tmp_path_factory.mktemp("youtube") / "video.mp4"  # the index is moved to the front through a real file
    encode(str(path), "mp4", SECONDS, size=size, fps=5, keyframes=5, noise=True, x264="bframes=2:qp=20", options=DASH)
    return path.read_bytes()


@pytest.fixture(scope="module")
def formats(tmp_path_factory):
    small, large = (dash_mp4(tmp_path_factory, size) for size in [(64, 36), (128, 72)])
    return [
        Format(140, b"sound", 0, 'audio/mp4; codecs="mp4a.40.2"'),
        Format(160, b"unused", 144),
        Format(133, small, 240),
        Format(244, b"unused", 480, 'video/webm; codecs="vp9"'),
        Format(135, large, 480),
        Format(137, b"unused", 1080),
    ]


@pytest.fixture
def play(youtube, formats, opened):
    youtube.seconds, youtube.formats = SECONDS, formats
    return lambda **settings: opened(VIDEO_URL, youtube_base_url=youtube.base_url, **settings)


def test_only_the_window_is_fetched(youtube, formats, play):
    video = play()

    assert checked_times(video.scout.keyframes(150, 160, cadence=2)) == [150, 152, 154, 155, 157, 159]
    assert checked_times(video.reader.frames(156, 158, step=1)) == [156, 157]
    assert (video.scout.name, video.reader.name, video.duration) == (
        "240p10",
        "480p10",
        pytest.approx(SECONDS, abs=0.5),
    )
    assert sum(size for _, size in youtube.served) < sum(len(each.content) for each in formats) / 5
    assert (video.info.platform, video.info.title, video.info.channel_name) == ("youtube", "Ten wins", "Ghost TV")
    assert video.info.started_at == "2026-03-01T18:00:00+00:00"


@pytest.mark.parametrize("as_playlists", [False, True], ids=["files", "playlists"])
def test_media_requests_carry_yt_dlps_headers(tmp_path, youtube, play, as_playlists):
    if as_playlists:
        youtube.formats, youtube.hls_folder = [], write_single(tmp_path)
    video = play()
    youtube.media_headers.clear()
    list(video.reader.frames(22, 24, step=1)), list(video.reader.frames(200, 202, step=1))

    assert youtube.media_headers
    for headers in youtube.media_headers:
        assert headers.items() >= dict(std_headers).items()


def test_an_expired_url_is_renewed(youtube, play):
    video = play()
    youtube.url_generation += 1

    assert checked_times(video.reader.frames(200, 202, step=1)) == [200, 201]


def test_bytes_that_one_format_lacks_come_from_another(youtube, formats, play):
    video = play()
    middle = len(formats[2].content) // 2
    youtube.broken_bytes = range(middle, middle + 2**16)
    items = list(video.scout.keyframes(0, SECONDS, cadence=2))

    assert (gaps_in(items), {*range(0, SECONDS, 5)} - {*checked_times(items)}) == ([], set())


def test_bytes_that_cannot_be_fetched_are_a_gap(youtube, formats, play):
    youtube.formats = formats[:3]
    video = play()
    middle = len(formats[2].content) // 2
    youtube.broken_bytes = range(middle, middle + 2**16)
    items = list(video.scout.keyframes(0, SECONDS, cadence=2))

    ((first, last),) = gaps_in(merge_gaps(item for item in items if isinstance(item, Gap)))
    times = checked_times(items)
    assert 110 <= first < last <= 165
    assert times == sorted(set(times))
    assert {*range(0, SECONDS, 5)} - {*times} == {time for time in range(0, SECONDS, 5) if first <= time < last}


def test_webm_is_read_when_there_is_no_mp4(youtube, play):
    youtube.formats = [Format(244, clip("webm", 30, codec="libvpx-vp9"), 480, 'video/webm; codecs="vp9"')]

    assert checked_times(play().scout.keyframes(21, 27, cadence=2)) == [22, 24, 26]


def test_playlists_are_read_when_no_file_is_legible(tmp_path, youtube, play):
    youtube.formats, youtube.hls_folder = youtube.formats[:3], write_single(tmp_path)
    video = play()

    assert (video.info.platform, video.reader.name) == ("youtube", "1080p60")
    assert checked_times(video.scout.keyframes(21, 27, cadence=2)) == [22, 24, 26]


@pytest.mark.parametrize(
    ("state", "kind", "transient", "words"),
    [
        ({"refusal": ("ERROR", "Video unavailable")}, ErrorKind.UNAVAILABLE, False, "Video unavailable"),
        ({"refusal": ("LOGIN_REQUIRED", "Private video")}, ErrorKind.UNAVAILABLE, False, "Private video"),
        ({"refusal": ("LOGIN_REQUIRED", "Sign in to confirm you're not a bot")}, ErrorKind.API_4XX, True, "not a bot"),
        (
            {"refusal": ("UNPLAYABLE", "Video unavailable. This content isn't available, try again later.")},
            ErrorKind.API_4XX,
            True,
            "for now",
        ),
        ({"refusal": ("LIVE_STREAM_OFFLINE", "Premieres in 2 hours")}, ErrorKind.UNAVAILABLE, True, "not ready"),
        ({"details": {"isPostLiveDvr": True}}, ErrorKind.UNAVAILABLE, True, "being processed"),
        ({"details": {"isLive": True}}, ErrorKind.UNAVAILABLE, True, "still live"),
        ({"api_status": 503}, ErrorKind.API_5XX, True, "HTTP 503"),
    ],
    ids=["removed", "private", "bot check", "rate limit", "upcoming", "just ended", "live", "outage"],
)
def test_failures(youtube, play, state, kind, transient, words):
    vars(youtube).update(state)

    with pytest.raises(SfotError, match=words) as raised:
        play(retries=0)
    assert (raised.value.kind, raised.value.transient) == (kind, transient)


@pytest.mark.parametrize(
    ("reason", "transient"),
    [
        ("The following content is not available on this app. Watch on the latest version of YouTube.", True),
        ("Video unavailable. This content isn't available.", True),
        ("This video is not available", True),
        ("The page needs to be reloaded.", True),
        ("Video unavailable. The uploader has not made this video available in your country", True),
        ("Video unavailable. This video has been removed by the uploader", False),
        ("Video unavailable. This video is private", False),
        ("Join this channel to get access to members-only content like this video, and other exclusive perks.", False),
    ],
)
def test_only_answers_that_mean_gone_or_closed_are_permanent(youtube, play, reason, transient):
    youtube.refusal = "ERROR", reason

    with pytest.raises(SfotError, match=reason[:17]) as raised:
        play(retries=0)
    assert raised.value.transient == transient


def test_without_the_extra_the_message_names_it(monkeypatch, play):
    monkeypatch.setitem(sys.modules, "yt_dlp", None)
    for module in ("youtube", "youtube_dl"):
        monkeypatch.delitem(sys.modules, f"sfot.media.{module}", raising=False)

    with pytest.raises(SfotError, match=r"bazaarghost\[youtube\]") as raised:
        play()
    assert raised.value.kind is ErrorKind.DEPENDENCY


def test_keyframes_are_fetched_without_the_pictures_between(youtube, formats, play):
    video = play()

    assert checked_times(video.scout.keyframes_only(3, SECONDS, cadence=2)) == list(range(5, SECONDS, 5))
    assert sum(size for itag, size in youtube.served if itag == 133) < len(formats[2].content) / 4


def test_an_mp4_without_an_index_of_fragments_is_read_too(youtube, play):
    youtube.formats = [Format(135, clip("mp4", 30, keyframes=5), 480)]

    assert checked_times(play().scout.keyframes_only(3, 30, cadence=2)) == [5, 10, 15, 20, 25]


def test_a_format_that_is_refused_midway_fails_for_now_and_is_renewed_once(youtube, play):
    video = play(retries=0)
    youtube.refuses_media = True

    with pytest.raises(SfotError, match="403") as raised:
        list(video.scout.keyframes_only(0, SECONDS, cadence=2))
    assert (raised.value.transient, youtube.extractions) == (True, 2)


def test_a_run_asks_once_for_all_of_a_videos_chunks(sfot, youtube, play, tmp_path):
    sources = [VIDEO_URL, tmp_path / "another.mp4", VIDEO_URL]
    tasks = [{"id": str(place), "source": str(source), "end": 5} for place, source in enumerate(sources)]
    (tmp_path / "tasks").write_text("\n".join(map(json.dumps, tasks)))
    outcome = sfot("run", "--chunks", tmp_path / "tasks", YOUTUBE_BASE_URL=youtube.base_url)

    assert [line["status"] for line in outcome.of_type("result")] == ["complete", "failed", "complete"]
    assert youtube.extractions == 1


def test_a_scan_takes_a_probes_answer_and_a_probe_never_does(sfot, youtube, play, tmp_path):
    def extractions_after(*words):
        assert sfot(*words, VIDEO_URL, YOUTUBE_BASE_URL=youtube.base_url, SFOT_STATE=str(tmp_path)).status == 0
        return youtube.extractions

    scan = "run", "--end", 5
    assert [extractions_after("probe"), extractions_after(*scan), extractions_after("probe")] == [1, 1, 2]
    (saved,) = tmp_path.glob("youtube/*.json")
    assert saved.stat().st_mode & 0o777 == 0o600
    youtube.url_generation += 1
    assert extractions_after(*scan) == 3
    os.utime(saved, (0, 0))
    assert extractions_after(*scan) == 4


@pytest.mark.parametrize("is_shared", [True, False], ids=["workers with one folder", "one worker"])
def test_after_a_burst_videos_are_asked_about_at_the_pace(monkeypatch, tmp_path, is_shared):
    now, asked_at = [1e9], []
    monkeypatch.setattr("sfot.media.youtube_answers.time", SimpleNamespace(time=lambda: now[0]))
    sleeper = SimpleNamespace(wait=lambda seconds: now.__setitem__(0, now[0] + seconds))
    alone = Answers(Settings())

    def ask():
        answers = Answers(Settings(state=str(tmp_path))) if is_shared else alone
        answers.fresh(VIDEO_ID, lambda: asked_at.append(now[0] - 1e9) or {}, sleeper)

    for _ in range(7):
        ask()
    now[0] -= 5000  # the clock is put back
    ask()
    assert asked_at == [0, 0, 0, 0, 0, 15, 30, -4955]


@pytest.mark.thorough
def test_an_incomplete_page_is_asked_for_again_and_never_shortens_a_list(sfot, twitch):
    channel = YouTubeChannel("ghost", "Ghost TV")
    for number in range(100):
        twitch.youtube.add(f"Run {number}", channel=channel)

    def uploads(incomplete):
        twitch.faults.add(path="/youtubei/v1/browse", status=200, body="{}", count=incomplete)
        return sfot("uploads", "youtube.com/@ghost", YOUTUBE_BASE_URL=twitch.base_url, SFOT_RETRIES="1")

    assert len(uploads(1).lines[0]["videos"]) == 100
    failed = uploads(None)
    assert (failed.status, failed.lines, "incomplete page" in failed.error["message"]) == (4, [], True)
