"""Whole runs with their clock, served by the double: results, and what skipping saves and must not lose."""

import json
import shutil
from itertools import pairwise

import pytest

from benchmarks.worker.scoring import static_files
from tests.support.media import ffmpeg
from tests.support.twitch import ODD_RUN, RUNS
from tests.support.worker import sfot  # noqa: F401

# ruff: noqa: F811

TRUTH = [(scene.name, *scene.fight[:3]) for scene in RUNS]


@pytest.fixture
def url_of(twitch):
    channel = twitch.add_channel("runner")
    return lambda folder: twitch.hls_url(twitch.add_vod(channel, media=folder))


def fights(outcome):
    return [(line["name"], line["day"], line["wins"], line["winner"]) for line in outcome.of_type("detection")]


def test_skipping_finds_the_same_for_fewer_bytes(sfot, url_of, runs_folder):
    url = url_of(runs_folder)
    skipped, scouted = sfot("run", url), sfot("run", url, SFOT_SKIP="false")

    assert fights(skipped) == TRUTH
    assert skipped.of_type("detection") == scouted.of_type("detection")
    for line, scene in zip(skipped.of_type("detection"), RUNS, strict=True):
        assert line["decided"] == (pytest.approx(scene.decided + 2, abs=2.6) if scene.fight.winner else None)
    assert (skipped.result["skipping"], scouted.result["skipping"], scouted.result["skipped_seconds"]) == (
        "on",
        "off",
        0,
    )
    for result in (skipped.result, scouted.result):
        assert (result["fights_on_clock"], result["unseen_fights"]) == (len(RUNS), [])
    assert skipped.result["skipped_seconds"] > 550
    assert skipped.result["fetched_bytes"] < 0.7 * scouted.result["fetched_bytes"]


def test_chunks_cut_anywhere_give_each_fight_once_with_its_result(sfot, url_of, runs_folder, tmp_path):
    edges, url = [0, 66, 69, 80, 190, 215, 404, 407, 530, 719, 800], url_of(runs_folder)
    tasks = [{"id": str(a), "source": url, "start": a, "end": b} for a, b in pairwise(edges)]
    (tmp_path / "tasks").write_text("\n".join(map(json.dumps, tasks)))
    assert fights(sfot("run", "--chunks", tmp_path / "tasks")) == TRUTH


def test_a_server_that_ignores_ranges_is_scouted_whole_and_asked_for_each_segment_once(
    sfot, twitch, url_of, runs_folder
):
    twitch.faults.add(path=".ts", status=None, ignore_range=True)
    outcome = sfot("run", url_of(runs_folder), "--end", 300)
    assert (fights(outcome), outcome.result["skipped_seconds"]) == (TRUTH[:2], 0)
    paths = [request.path for request in twitch.requests(path=".ts")]
    assert len(paths) == len(set(paths))


@pytest.mark.parametrize("fault", [{"status": 503}, {"truncate": True}, {"hang_up": True}], ids=str)
def test_probes_that_fail_lose_nothing(sfot, twitch, url_of, runs_folder, fault):
    for segment in (3, 6, 7, 9, 18):
        twitch.faults.add(path=f"/{segment}.ts", count=1, **{"status": None} | fault)
    outcome = sfot("run", url_of(runs_folder), "--end", 300)
    assert (fights(outcome), outcome.result["status"]) == (TRUTH[:2], "complete")


def test_a_video_without_a_clock_costs_next_to_nothing_more(sfot, url_of, vod_folder):
    url = url_of(vod_folder)
    skipped, scouted = sfot("run", url), sfot("run", url, "--no-skip")
    assert {fight[1:] for fight in fights(skipped)} == {(None, None, None)}
    assert skipped.names == scouted.names
    assert skipped.result["fetched_bytes"] < 1.05 * scouted.result["fetched_bytes"]


@pytest.mark.parametrize(
    "how",
    [
        "-hls_time 7 -hls_flags split_by_time",
        "-hls_time 10 -hls_segment_type fmp4",
        "-hls_time 6 -hls_flags single_file",
    ],
    ids=["opening on no keyframe", "fMP4", "byte ranges of one file"],
)
def test_segments_that_ffmpeg_cut(sfot, runs_folder, tmp_path, how):
    source = runs_folder / "360p5/index-dvr.m3u8"
    ffmpeg(tmp_path, f"-i {source} -t 260 -an -c copy -hls_playlist_type vod {how} out.m3u8")
    with static_files(tmp_path) as url:
        assert fights(sfot("run", f"{url}/out.m3u8")) == TRUTH[:2]


def test_a_file_gets_results_and_every_keyframe_is_scouted(sfot, runs_folder, tmp_path):
    outcome = sfot("run", ffmpeg(tmp_path, f"-i {runs_folder}/360p5/index-dvr.m3u8 -t 260 -an -c copy run.mp4"))
    assert (fights(outcome), outcome.result["skipped_seconds"]) == (TRUTH[:2], 0)


def test_an_audit_tells_what_skipping_would_miss(sfot, url_of, odd_run_folder):
    url = url_of(odd_run_folder)
    assert sfot("run", url).names == ["OnTime"]
    audit = sfot("run", url, "--audit")
    assert audit.names == ["OutOfHours", "OnTime"]
    assert audit.result["skipping_would_miss"] == [pytest.approx(ODD_RUN[0].time, abs=2)]


def test_a_result_that_is_not_recorded_yet_is_counted_as_unfinished(sfot, twitch, runs_folder):
    twitch.clock.freeze()
    url = twitch.hls_url(twitch.go_live(twitch.add_channel("runner"), runs_folder, started_ago=220))
    early = sfot("run", url, "--start", 150, "--end", 200)
    assert (fights(early), early.result["unfinished_fights"]) == ([("Loser", 5, 4, None)], 1)

    twitch.clock.advance(60)
    later = sfot("run", url, "--start", 150, "--end", 200)
    assert (fights(later), later.result["unfinished_fights"]) == (TRUTH[1:2], 0)


@pytest.mark.parametrize("edit", ["a highlight", "a discontinuity"])
def test_a_fight_that_a_cut_hides_from_the_clock_is_found(sfot, odd_run_folder, tmp_path, edit):
    shutil.copytree(odd_run_folder / "360p5", tmp_path, dirs_exist_ok=True)
    playlist, name = (tmp_path / "index-dvr.m3u8").read_text(), "highlight-1.m3u8"
    if edit == "a discontinuity":
        segments = playlist.split("#EXTINF")
        segments[int(ODD_RUN[0].time // 10) + 1] += "#EXT-X-DISCONTINUITY\n"
        playlist, name = "#EXTINF".join(segments), "resumed.m3u8"
    (tmp_path / name).write_text(playlist)
    with static_files(tmp_path) as url:
        assert sfot("run", f"{url}/{name}").names == ["OutOfHours", "OnTime"]


@pytest.mark.parametrize(
    "status",
    [503, 403, 200],
    ids=["an outage", "missing segments", "error pages"],
)
def test_a_result_that_cannot_be_fetched_is_counted_so_that_it_is_tried_again(
    sfot, twitch, url_of, runs_folder, status
):
    for segment in range(22, 60):
        twitch.faults.add(path=f"/{segment}.ts", status=status)
    url = url_of(runs_folder)
    lost = sfot("run", url, "--start", 150, "--end", 192)
    assert (fights(lost), lost.result["status"]) == ([("Loser", 5, 4, None)], "complete")
    assert (lost.result["unfetched_results"], lost.result["unfinished_fights"]) == (1, 0)

    twitch.faults.clear()
    again = sfot("run", url, "--start", 150, "--end", 192)
    assert (fights(again), again.result["unfetched_results"]) == (TRUTH[1:2], 0)


def test_a_result_that_the_video_does_not_show_is_not_counted(sfot, url_of, runs_folder):
    outcome = sfot("run", url_of(runs_folder), "--start", 300, "--end", 330)
    assert (fights(outcome), outcome.result["unfetched_results"]) == (TRUTH[2:3], 0)


def test_holes_in_the_scouted_rendition_cost_no_matchup_and_no_result(sfot, twitch, url_of, runs_folder):
    for segment in (6, 8, 9, 19, 22, 23):
        twitch.faults.add(path=f"160p5/{segment}.ts", status=403)
    outcome = sfot("run", url_of(runs_folder), "--end", 260)
    assert (fights(outcome), outcome.result["status"]) == (TRUTH[:2], "complete")
