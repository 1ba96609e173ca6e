"""A window's result: what was scanned, what was not, and why."""

# ruff: noqa: F811

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sfot.chunk import merge_gaps
from sfot.errors import ExitStatus
from sfot.records import Gap
from tests.support.media import as_one_file
from tests.support.twitch import SCENES
from tests.support.worker import sfot  # noqa: F401
from tests.support.youtube import VIDEO_ID, Format, youtube  # noqa: F401


@pytest.fixture
def vod(twitch, vod_folder):
    return twitch.add_vod(twitch.add_channel("ghost"), media=vod_folder)


@pytest.fixture
def run(sfot, twitch):
    return lambda *words: sfot("run", *words, **twitch.environment())


def spans(result):
    return [(gap["start"], gap["end"], gap["reason"]) for gap in result["gaps"]]


def test_a_twitch_vod_is_scouted_small_and_read_large(run, twitch, vod):
    outcome = run(vod.id)
    result = outcome.result

    assert (outcome.status, outcome.logs) == (ExitStatus.OK, [])
    assert outcome.names == [scene.name for scene in SCENES]
    assert outcome.lines[-1] == result
    assert (result["status"], result["source"], result["end"], result["detections"]) == ("complete", vod.url, 60, 2)
    assert result["renditions"] == {"scout": "160p10", "read": "480p10"}
    assert result["fetched_bytes"] == sum(request.size for request in twitch.requests())
    assert min(result["cpu_seconds"], result["wall_seconds"], result["peak_rss_mb"]) > 0
    percents = [line["percent"] for line in outcome.of_type("progress")]
    assert (percents[0], percents[-1], percents) == (0, 100, sorted(percents))


def test_youtube_gives_the_same_output(sfot, youtube, vod_folder):
    youtube.seconds, youtube.formats = 60, [Format(135, as_one_file(vod_folder / "480p10"), 480)]
    outcome = sfot("run", f"youtu.be/{VIDEO_ID}", "--start", "30", YOUTUBE_BASE_URL=youtube.base_url)

    assert (outcome.status, outcome.names) == (ExitStatus.OK, [SCENES[1].name])
    assert outcome.of_type("detection")[0]["time"] == pytest.approx(SCENES[1].time, abs=3)
    assert outcome.result["source"] == f"https://www.youtube.com/watch?v={VIDEO_ID}"


def test_a_file_gives_the_same_output(sfot, vod_folder, tmp_path):
    (tmp_path / "vod.mp4").write_bytes(as_one_file(vod_folder / "480p10"))
    outcome = sfot("run", tmp_path / "vod.mp4", "--end", "0:30")

    assert (outcome.status, outcome.names, outcome.result["end"]) == (ExitStatus.OK, [SCENES[0].name], 30)


def test_missing_segments_are_one_gap_and_the_rest_is_scanned(run, twitch, vod):
    for name in ("/2.ts", "/3.ts"):
        twitch.faults.add(path=name, status=503)
    outcome = run(vod.url, "--start", "25")

    assert (outcome.status, outcome.result["status"]) == (ExitStatus.GAPS, "gaps")
    assert spans(outcome.result) == [(25, 40, "HTTP 503")]
    assert outcome.names == [SCENES[1].name]


@pytest.mark.parametrize(
    ("status", "kind", "exit_status", "opening"),
    [
        (503, "api_5xx", ExitStatus.TRANSIENT, "HTTP 503"),
        (403, "api_4xx", ExitStatus.PERMANENT, "nothing could be scanned: HTTP 403"),
    ],
)
def test_a_window_of_nothing_but_gaps_is_a_failure(run, twitch, vod, status, kind, exit_status, opening):
    twitch.faults.add(path=".ts", status=status)
    outcome = run(vod.url)

    assert (outcome.status, outcome.result["status"], outcome.result["error"]["kind"]) == (exit_status, "failed", kind)
    assert outcome.error["message"].startswith(opening)


def test_a_window_past_a_finished_video_is_cut_without_a_gap(run, vod):
    result = run(vod.url, "--start", "55", "--end", "1h").result

    assert (result["status"], result["end"], result["gaps"]) == ("complete", 60, [])


@pytest.fixture
def growing(twitch, vod_folder):
    twitch.clock.freeze()
    return twitch.go_live(twitch.add_channel("live"), media=vod_folder, started_ago=35)


def test_past_the_end_of_a_growing_vod_is_a_gap(run, growing):
    outcome = run(growing.url, "--start", "25", "--end", "50")

    assert (outcome.status, outcome.result["end"]) == (ExitStatus.GAPS, 50)
    assert spans(outcome.result) == [(30, 50, "not recorded yet")]


@pytest.mark.parametrize(
    ("flags", "end", "expected"),
    [(["--end", "30"], 30, [(27.5, 30, "not recorded yet")]), (["--end", "27"], 27, []), ([], 27.5, [])],
    ids=["at the end", "well before", "no end given"],
)
def test_the_last_seconds_of_a_growing_vod_do_not_count_as_scanned(run, growing, flags, end, expected):
    result = run(growing.url, "--start", "20", *flags).result

    assert (result["end"], spans(result)) == (end, expected)


def test_a_missing_segment_just_after_the_window_is_a_gap_in_it(run, twitch, vod):
    twitch.faults.add(path="/3.ts", status=503)

    assert spans(run(vod.url, "--start", "20", "--end", "30").result) == [(27.5, 30, "HTTP 503")]


def test_a_window_not_begun_yet_is_worth_trying_again(run, growing):
    outcome = run(growing.url, "--start", "40", "--end", "50")

    assert (outcome.status, outcome.error["kind"]) == (ExitStatus.TRANSIENT, "unavailable")


def test_progress_goes_on_while_a_download_stalls(run, twitch, vod, monkeypatch):
    monkeypatch.setattr("sfot.progress.INTERVAL_SECONDS", 0.02)
    twitch.faults.add(path="/0.ts", status=None, delay=0.4)
    stalled = [line for line in run(vod.url, "--end", "1").of_type("progress") if line["percent"] == 0]

    assert len(stalled) > 3
    assert all(line["rss_mb"] > 0 and line["load"] >= 0 for line in stalled)


gaps = st.builds(
    lambda start, length, reason: Gap(start=start, end=start + length, reason=reason),
    st.integers(0, 30),
    st.integers(1, 10),
    st.sampled_from("ab"),
)


@given(st.lists(gaps, max_size=8))
def test_merged_gaps_cover_the_same_seconds_once(found):
    def seconds(some):
        return [second for gap in some for second in range(gap.start, gap.end)]

    assert seconds(merge_gaps(found)) == sorted(set(seconds(found)))
