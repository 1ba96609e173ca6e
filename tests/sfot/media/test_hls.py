"""Choosing renditions, and playlists that are missing, short or growing."""

import pytest

from sfot.errors import ErrorKind, SfotError
from tests.support.media import PLAYLIST, checked_times, gaps_in, variant, write_master, write_rendition, write_single

LADDER = {
    "chunked": variant(1920, 1080, 59.995),
    "audio_only": variant(0, 0, codecs="mp4a.40.2", bandwidth=1, name="audio_only"),
    "160p30": variant(284, 160, 29.998),
    "720p60": variant(1280, 720, 60),
    "360p30": variant(640, 360),
    "480p30": variant(852, 480),
}


def without(*names):
    return {name: attributes for name, attributes in LADDER.items() if name not in names}


@pytest.fixture
def ladder_vod(tmp_path, add_vod):
    def add(variants=LADDER):
        for name in variants:
            write_rendition(tmp_path / name, [10])
        return add_vod(write_master(tmp_path, variants))

    return add


@pytest.mark.parametrize(
    ("variants", "settings", "scouted", "read"),
    [
        pytest.param(LADDER, {}, "160p30", "480p30", id="the usual ladder"),
        pytest.param(without("480p30"), {}, "160p30", "720p60", id="no 480p"),
        pytest.param(without("160p30"), {}, "360p30", "480p30", id="no 160p"),
        pytest.param(without("480p30", "720p60", "chunked"), {}, "160p30", "360p30", id="nothing above 360p"),
        pytest.param(without("160p30", "360p30", "480p30", "720p60"), {}, "chunked", "chunked", id="source only"),
        pytest.param({"480p60": variant(896, 480, 60)} | LADDER, {}, "160p30", "480p30", id="30 fps before 60"),
        pytest.param(
            {"twin": variant(1280, 720, name="480p30")} | LADDER, {}, "160p30", "480p30", id="one name used twice"
        ),
        pytest.param(
            {"tall": variant(270, 480, bandwidth=5), "tiny": variant(90, 160, bandwidth=1)} | LADDER,
            {},
            "160p30",
            "480p30",
            id="portrait is passed over",
        ),
        pytest.param({"tall": variant(720, 1280)}, {}, "tall", "tall", id="portrait only"),
        pytest.param(
            {"hevc": variant(852, 480, codecs="hev1.1.6.L93", bandwidth=9)} | LADDER,
            {},
            "160p30",
            "480p30",
            id="H.264 before HEVC",
        ),
        pytest.param(
            {"high": variant(0, 0, bandwidth=900), "low": variant(0, 0, bandwidth=100)},
            {},
            "low",
            "high",
            id="sizes not stated",
        ),
        pytest.param(LADDER, {"rendition": "360p"}, "160p30", "360p30", id="360p asked for"),
        pytest.param(
            LADDER, {"rendition": "best", "scout_rendition": "360p"}, "360p30", "chunked", id="best asked for"
        ),
    ],
)
def test_choice_of_renditions(twitch, ladder_vod, watch, variants, settings, scouted, read):
    video = watch(ladder_vod(variants), **settings)
    assert checked_times([*video.scout.keyframes(0, 1, cadence=2), *video.reader.frames(1, 2, step=1)]) == [0, 1]

    folders = [request.path.split("/")[2] for request in twitch.requests(path=".ts")]
    assert list(dict.fromkeys(folders)) == list(dict.fromkeys([scouted, read]))
    assert (video.scout is video.reader) == (scouted == read)


@pytest.mark.parametrize("status", [403, 503])
def test_a_rendition_whose_playlist_fails_is_passed_over(twitch, ladder_vod, watch, caplog, status):
    twitch.faults.add(path="480p30/", status=status)

    assert watch(ladder_vod()).reader.name == "720p60"
    assert "passed over the rendition 480p30" in caplog.text


def test_an_outage_does_not_make_names_come_from_an_illegible_rendition(twitch, ladder_vod, watch):
    twitch.faults.add(path="480p30/", status=503)

    with pytest.raises(SfotError) as raised:
        watch(ladder_vod(without("chunked", "720p60", "360p30")))
    assert (raised.value.kind, raised.value.transient) == (ErrorKind.API_5XX, True)


@pytest.mark.parametrize(
    ("track", "holed", "stand_in"),
    [
        ("scout", ["160p30"], "360p30"),
        ("reader", ["480p30"], "720p60"),
        ("reader", ["480p30", "720p60", "chunked"], "360p30"),
        ("scout", ["160p30", "360p30", "480p30", "720p60"], "chunked"),
    ],
)
@pytest.mark.parametrize("hole", [{"status": 403}, {"status": 503}, {"status": 200}], ids=str)
def test_a_hole_is_filled_from_the_nearest_rendition(twitch, ladder_vod, watch, track, holed, stand_in, hole):
    for name in holed:
        twitch.faults.add(path=f"{name}/0", **hole)
    items = list(getattr(watch(ladder_vod()), track).keyframes(0, 10, cadence=2))

    assert (checked_times(items), gaps_in(items)) == ([0, 2, 4, 6, 8], [])
    assert {request.path.split("/")[2] for request in twitch.requests(path=".ts")} == {*holed, stand_in}


def test_a_hole_in_every_legible_rendition_stays_a_gap_for_the_reader(twitch, ladder_vod, watch):
    twitch.faults.add(path="480p30/0", status=403)
    twitch.faults.add(path="720p60/", status=403)
    video = watch(ladder_vod(without("chunked", "360p30")))

    assert gaps_in(video.reader.frames(2, 4, step=1)) == [(2, 4)]


def test_a_rendition_that_ends_early_is_continued_by_another(tmp_path, add_vod, watch):
    write_rendition(tmp_path / "160p30", [10])
    write_rendition(tmp_path / "480p30", [10, 10])
    video = watch(add_vod(write_master(tmp_path, {name: LADDER[name] for name in ("160p30", "480p30")})))

    assert checked_times(video.scout.keyframes(0, video.duration, cadence=2)) == list(range(0, 20, 2))


def test_a_growing_playlist_is_read_from_its_beginning(tmp_path, twitch, watch):
    twitch.clock.freeze()
    vod = twitch.go_live(twitch.add_channel("live"), media=write_single(tmp_path), started_ago=25)
    video = watch(vod)
    items = list(video.scout.keyframes(0, 30, cadence=2))

    assert (video.duration, video.info.finished) == (20, False)
    assert (checked_times(items), gaps_in(items)) == (list(range(0, 20, 2)), [])


def test_a_media_playlist_is_a_source_too(tmp_path, twitch, add_vod, opened):
    master_url = twitch.hls_url(add_vod(write_single(tmp_path)))
    video = opened(master_url.replace("master.m3u8", f"chunked/{PLAYLIST}"))

    assert (video.info.platform, video.duration, video.reader.name) == ("hls", 30, "source")


def test_segments_are_relative_to_where_a_playlist_was_redirected(tmp_path, twitch, add_vod, opened):
    url = twitch.hls_url(add_vod(write_single(tmp_path, 4)))
    twitch.faults.add(path="/short-link", status=302, headers={"Location": url})

    assert checked_times(opened(f"{twitch.base_url}/x/short-link").scout.keyframes(0, 4, cadence=2)) == [0, 2]


def test_a_local_playlist_with_a_missing_segment(tmp_path, opened):
    folder = write_single(tmp_path / "a b#c")
    (folder / "chunked/0.ts").unlink()

    assert gaps_in(opened(folder / "master.m3u8").scout.keyframes(0, 30, cadence=2)) == [(0, 10)]


def test_a_missing_master_playlist_is_unavailable(tmp_path, twitch, add_vod, opened):
    vod = add_vod(write_single(tmp_path / "vod"))
    twitch.delete_vod(vod)

    with pytest.raises(SfotError, match="HTTP 403") as raised:
        opened(twitch.hls_url(vod))
    assert (raised.value.kind, raised.value.transient) == (ErrorKind.UNAVAILABLE, False)
