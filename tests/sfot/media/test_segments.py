"""Segments that are muted, missing, damaged or slow."""

import gc
import random
import tracemalloc

import pytest

from sfot.errors import ErrorKind, SfotError
from sfot.records import Gap
from sfot.video import Unfetched
from tests.support.media import PLAYLIST, checked_times, clip, gaps_in, write_single, write_twitch_fmp4

EVERY_TWO = list(range(0, 30, 2))
WITHOUT_THE_SECOND = [time for time in EVERY_TWO if not 10 <= time < 20]


@pytest.fixture
def vod(tmp_path, add_vod):
    return add_vod(write_single(tmp_path))


def scout(video):
    return list(video.scout.keyframes(0, video.duration, cadence=2))


@pytest.mark.parametrize("fmp4", [False, True], ids=["TS", "fMP4"])
@pytest.mark.parametrize("listed_as", ["muted", "unmuted"])
def test_muted_segments_are_scanned(tmp_path, add_vod, watch, listed_as, fmp4):
    vod = add_vod(write_single(tmp_path, fmp4=fmp4))
    vod.mute(10, 20, listed_as=listed_as, rename_playlist=True)

    assert checked_times(scout(watch(vod))) == EVERY_TWO


def test_twitchs_shape_of_fmp4(tmp_path, add_vod, watch):
    vod = add_vod(write_twitch_fmp4(tmp_path, 30))
    second = (tmp_path / "chunked/1.mp4").read_bytes()
    assert (second[4:8], second.count(b"moof") >= 100) == (b"emsg", True)
    video = watch(vod)

    assert checked_times([video.scout.first_keyframe_at(20)]) == [20]
    assert (checked_times(scout(video)), gaps_in(scout(video))) == (EVERY_TWO, [])
    assert checked_times(video.reader.frames(18.5, 21, step=1)) == [18.5, 19.5, 20.5]


@pytest.mark.parametrize("prefetch", [0, 2])
def test_muting_may_land_mid_scan(tmp_path, add_vod, watch, prefetch):
    vod = add_vod(write_single(tmp_path, *[10] * 6))
    frames = watch(vod, prefetch=prefetch).scout.keyframes(0, 60, cadence=2)
    first = next(frames)
    vod.mute(10, 60, listed_as="unmuted", rename_playlist=True)

    assert checked_times([first, *frames]) == list(range(0, 60, 2))


def test_segments_that_moved_are_found_by_resolving_again(tmp_path, vod, watch):
    video = watch(vod)
    (tmp_path / "chunked").rename(tmp_path / "moved")
    master = tmp_path / "master.m3u8"
    master.write_text(master.read_text().replace("chunked/", "moved/"))

    assert checked_times(scout(video)) == EVERY_TWO


def test_a_missing_segment_is_a_gap_after_the_muted_name_and_one_fresh_resolve(tmp_path, twitch, vod, watch):
    (tmp_path / "chunked/1.ts").unlink()
    items = scout(watch(vod))

    assert checked_times(items) == WITHOUT_THE_SECOND
    assert [item for item in items if isinstance(item, Gap)] == [Unfetched(start=10, end=20, reason="HTTP 403")]
    assert len(twitch.requests(path="/1-muted.ts")) == 1
    assert len(twitch.requests(host="usher.ttvnw.net")) == 2


def test_a_vod_deleted_mid_scan_is_unavailable(twitch, vod, watch):
    video = watch(vod)
    twitch.delete_vod(vod)

    with pytest.raises(SfotError, match="deleted") as raised:
        scout(video)
    assert (raised.value.kind, raised.value.transient) == (ErrorKind.UNAVAILABLE, False)


FAULTS = {
    "error page": {"status": 200},
    "empty reply": {"status": 200, "body": b""},
    "503": {"status": 503},
    "429": {"status": 429},
    "hang-up": {"hang_up": True},
    "broken off": {"status": None, "truncate": True},
    "stall": {"status": None, "delay": 5},
}


@pytest.mark.parametrize("fault", FAULTS.values(), ids=FAULTS)
def test_a_passing_fault_is_retried(twitch, vod, opened, fault):
    video = opened(twitch.hls_url(vod), timeout=0.5 if "delay" in fault else 15)
    struck = twitch.faults.add(path="/1.ts", count=1, **fault)

    assert checked_times(scout(video)) == EVERY_TWO
    assert struck.hits == 1


@pytest.mark.parametrize("name", [name for name in FAULTS if name != "stall"])
def test_a_lasting_fault_is_a_gap(twitch, vod, watch, name):
    struck = twitch.faults.add(path="/1.ts", **FAULTS[name])
    items = scout(watch(vod, retries=2))

    assert (checked_times(items), gaps_in(items)) == (WITHOUT_THE_SECOND, [(10, 20)])
    assert struck.hits == 3


def test_a_dead_network_ends_the_scan_without_trying_every_segment(tmp_path, twitch, add_vod, watch):
    video = watch(add_vod(write_single(tmp_path, *[1] * 40)))
    struck = twitch.faults.add(path=".ts", hang_up=True)

    with pytest.raises(SfotError) as raised:
        scout(video)
    assert (raised.value.kind, raised.value.transient) == (ErrorKind.NETWORK, True)
    assert struck.hits <= 10


@pytest.mark.parametrize("prefetch", [0, 2])
@pytest.mark.parametrize(("status", "kind"), [(429, ErrorKind.API_4XX), (503, ErrorKind.API_5XX)], ids=["429", "503"])
def test_a_lasting_refusal_ends_the_scan_as_transient(tmp_path, twitch, add_vod, watch, status, kind, prefetch):
    video = watch(add_vod(write_single(tmp_path, *[1] * 20)), prefetch=prefetch)
    struck = twitch.faults.add(path=".ts", status=status)

    with pytest.raises(SfotError) as raised:
        scout(video)
    assert (raised.value.kind, raised.value.transient) == (kind, True)
    assert struck.hits <= 10


def test_scattered_refusals_are_only_gaps(tmp_path, twitch, add_vod, watch):
    video = watch(add_vod(write_single(tmp_path, *[2] * 9)))
    refused = [1, 2, 3, 5, 7]
    for index in refused:
        twitch.faults.add(path=f"/{index}.ts", status=503)

    assert gaps_in(scout(video)) == [(2 * index, 2 * index + 2) for index in refused]


def test_one_refused_segment_stays_a_gap_however_often_it_is_read(twitch, vod, watch):
    video = watch(vod)
    twitch.faults.add(path="/1.ts", status=503)

    assert [gaps_in(video.reader.frames(12, 14, step=1)) for _ in range(6)] == [[(12, 14)]] * 6


def test_a_stream_that_froze_inside_a_segment_is_no_gap(tmp_path, vod, watch):
    before, after = clip("mpegts", 2, start=10, clock=71), clip("mpegts", 2, start=18, clock=79)
    (tmp_path / "chunked/1.ts").write_bytes(before + after)
    items = scout(watch(vod))

    assert (checked_times(items), gaps_in(items)) == ([0, 2, 4, 6, 8, 10, 11.9, 18, 20, 22, 24, 26, 28], [])


def test_a_segment_shorter_than_listed_leaves_a_gap(tmp_path, vod, watch):
    (tmp_path / "chunked/1.ts").write_bytes(clip("mpegts", 4, start=10))

    assert gaps_in(scout(watch(vod))) == [(14, 20)]


def test_a_damaged_keyframe_is_a_gap_not_a_picture(tmp_path, add_vod, watch):
    segment = write_single(tmp_path, noise=True) / "chunked/1.ts"
    content = segment.read_bytes()
    segment.write_bytes(content[: 188 * 9] + content[188 * 11 :])  # from inside the first picture
    items = scout(watch(add_vod(tmp_path)))

    assert gaps_in(items) == [(10, 12)]
    assert checked_times(items) == [time for time in EVERY_TWO if time != 10]


@pytest.mark.parametrize(
    "content",
    [b"".join(b"\x47" + random.Random(row).randbytes(187) for row in range(50)), b"\0\0\0\x10moof" + bytes(900)],
    ids=["like TS", "like MP4"],
)
def test_noise_that_looks_like_a_segment_is_a_gap(tmp_path, vod, watch, content):
    (tmp_path / "chunked/1.ts").write_bytes(content)
    items = scout(watch(vod))

    assert (checked_times(items), gaps_in(items)) == (WITHOUT_THE_SECOND, [(10, 20)])


def test_an_absurdly_large_segment_is_refused_unread(tmp_path, vod, watch):
    with (tmp_path / "chunked/1.ts").open("wb") as sparse:
        sparse.truncate(20_000_000_000)

    (gap,) = (item for item in scout(watch(vod)) if isinstance(item, Gap))
    assert "larger than the limit of 64 MB" in gap.reason


@pytest.mark.parametrize("way", ["segment", "init segment", "redirect", "playlist as segment", "concat script"])
def test_a_remote_playlist_cannot_reach_a_local_file(tmp_path, twitch, vod, opened, way):
    local = tmp_path / "private.ts"
    local.write_bytes(clip("mpegts", 10))
    entry = {
        "segment": f"#EXTINF:10,\n{local.as_uri()}",
        "init segment": f'#EXT-X-MAP:URI="{local.as_uri()}"\n#EXTINF:10,\n0.ts',
    }.get(way, "#EXTINF:10,\n0.ts")
    (tmp_path / "chunked" / PLAYLIST).write_text(f"#EXTM3U\n{entry}\n#EXT-X-ENDLIST\n")
    answers = {
        "redirect": {"status": 302, "headers": {"Location": local.as_uri()}},
        "playlist as segment": {"status": 200, "body": f"#EXTM3U\n#EXT-X-TARGETDURATION:10\n#EXTINF:10,\n{local}\n"},
        "concat script": {"status": 200, "body": f"ffconcat version 1.0\nfile '{local}'\n"},
    }
    if way in answers:
        twitch.faults.add(path="/0.ts", **answers[way])
    items = scout(opened(twitch.hls_url(vod)))

    assert (checked_times(items), gaps_in(items)) == ([], [(0, 10)])


def test_only_the_window_is_fetched_and_rereading_is_free(tmp_path, twitch, add_vod, watch):
    video = watch(add_vod(write_single(tmp_path, *[10] * 6)))
    list(video.scout.keyframes(20, 40, cadence=2))
    list(video.reader.frames(25, 35, step=1))

    assert sorted(request.path.rpartition("/")[2] for request in twitch.requests(path=".ts")) == ["2.ts", "3.ts"]


def test_memory_does_not_grow_with_the_video(tmp_path, opened):
    folder = write_single(tmp_path, 2, noise=True, size=(128, 72)) / "chunked"
    (folder / PLAYLIST).write_text("#EXTM3U\n" + "#EXTINF:2,\n0.ts\n" * 120 + "#EXT-X-ENDLIST\n")
    frames = opened(tmp_path / "master.m3u8").scout.keyframes(0, 240, cadence=2)
    held = []
    tracemalloc.start()
    for frame in frames:
        if frame.time in (40, 230):
            gc.collect()
            held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()

    assert held[1] < held[0] * 1.2
