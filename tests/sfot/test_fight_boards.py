"""Boards in a scan. The plate is on screen from 21 s to 27 s, and the fight follows it."""

# ruff: noqa: F811

import json
from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from PIL import Image

from bazaarghost_dagster.demo.clock import ClockFace
from bazaarghost_dagster.demo.double.youtube import YouTubeChannel
from sfot.cards.catalogue import read_catalogues
from sfot.cards.index import index_digest, write_index
from sfot.profiles import Profile
from sfot.records import BOARD_FIELDS, Detection
from sfot.scan import Scanner
from sfot.settings import Settings
from sfot.video import Unfetched
from tests.sfot.stills_video import StillsVideo
from tests.sfot.test_following import Follower, wait_for
from tests.support.cards import draw_fight, item, write_catalogue
from tests.support.media import ffmpeg
from tests.support.screens import screen
from tests.support.worker import sfot  # noqa: F401

OAR, NET = item("Oar", "Small", "Vanessa"), item("Net", "Medium", "Vanessa")
VIAL, VAT = item("Vial", "Small", "Mak"), item("Vat", "Medium", "Mak")
GHOST, OWN, SHOP = {1: NET, 8: OAR}, {2: VAT, 4: VIAL}, {4: VIAL, 5: VAT}
BOTH_ROWS = [(1, "Net"), (8, "Oar")], [(2, "Vat"), (4, "Vial")]
SECONDS = 70


def drawn(upper, *face):
    return np.array(draw_fight(upper, OWN, face=ClockFace(*face) if face else None))


def covered(rgb, left):
    rgb = rgb.copy()
    rgb[150:370, left : left + 260] = 44, 24, 14
    return rgb


def inset(rgb):
    desktop = Image.new("RGB", (1280, 720), "steelblue")
    desktop.paste(Image.fromarray(rgb).resize((896, 504), Image.LANCZOS), (360, 30))
    return np.array(desktop)


FIGHT, WON, NEXT_DAY = drawn(GHOST, 5, 6, 2), drawn(GHOST, 5, 6, 3), drawn(SHOP, 6, 0, 3)
USUAL = {0: drawn(SHOP, 5, 5, 2), 21: screen("Ghost"), 27: FIGHT, 45: WON, 49: NEXT_DAY}


def build_index(folder, items, path):
    write_index(read_catalogues([write_catalogue(folder, items)])[0], path)
    return path


@pytest.fixture(scope="module")
def index_file(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cards")
    return build_index(folder, [OAR, NET, VIAL, VAT], folder / "index")


scanner = cache(lambda cards: Scanner(Settings(cards=cards)))


def scan(cards, stills, *, has_ranges=True, video=None):
    video = video or StillsVideo(SECONDS, stills)
    video.reader.has_cheap_first_keyframes = has_ranges
    *items, summary = scanner(cards).scan(video, 0, SECONDS, profile=Profile())
    return [each for each in items if isinstance(each, Detection)], summary


def rows(found):
    return tuple(row and [(card.slot, card.name) for card in row] for row in (found.board, found.streamer_board))


def test_cards_add_the_boards_and_change_nothing_else(index_file):
    ((found,), summary), ((plain,), plain_summary) = scan(index_file, USUAL), scan(None, USUAL)

    assert (rows(found), found.hero, found.streamer_hero, found.winner) == (BOTH_ROWS, "Vanessa", "Mak", "streamer")
    assert replace(found, **dict.fromkeys(BOARD_FIELDS)) == plain
    assert (summary.cards_digest, plain_summary.cards_digest) == (index_digest(index_file), None)


FIGHTS = {
    "a tooltip that moves": USUAL | {27: covered(FIGHT, 270), 31: covered(FIGHT, 800)},
    "a short fight with a tooltip": USUAL | {27: covered(FIGHT, 270), 31: WON, 35: NEXT_DAY, 45: NEXT_DAY},
    "a shop with the clock covered": USUAL | {27: drawn(SHOP), 31: FIGHT},
    "a cut to another day's fight": USUAL | {31: drawn(SHOP, 9, 6, 4), 45: NEXT_DAY},
    "a cut to another plate of the same day": USUAL | {31: screen("Other"), 37: drawn(SHOP, 5, 6, 2), 45: NEXT_DAY},
}


@pytest.mark.parametrize("stills", FIGHTS.values(), ids=FIGHTS)
@pytest.mark.parametrize("has_ranges", [True, False], ids=["with byte ranges", "without"])
def test_the_pictures_of_that_fight_are_combined_and_no_others(index_file, stills, has_ranges):
    (found, *_), _ = scan(index_file, stills, has_ranges=has_ranges)

    assert rows(found) == BOTH_ROWS


def test_an_inset_game_needs_no_profile(index_file):
    (found,), _ = scan(index_file, {since: inset(rgb) for since, rgb in USUAL.items()})

    assert rows(found) == BOTH_ROWS


def test_without_a_clock_no_board_is_guessed(index_file):
    (found,), _ = scan(index_file, {0: drawn(SHOP), 21: screen("Ghost"), 27: drawn(GHOST)})

    assert (found.name, rows(found)) == ("Ghost", (None, None))


def test_boards_lost_to_a_failed_download_ask_for_another_scan(index_file):
    video = StillsVideo(SECONDS, USUAL)
    fetched = video.reader._at
    video.reader._at = lambda *window: (
        Unfetched(start=each.time, end=each.time + 2, reason="lost") if 27 < each.time < 49 else each
        for each in fetched(*window)
    )
    (found,), summary = scan(index_file, None, video=video)

    assert (found.name, found.winner, found.board, summary.unfetched_results) == ("Ghost", "streamer", None, 1)


def test_a_running_worker_takes_up_a_new_index(tmp_path):
    path = build_index(tmp_path / "old", [OAR], tmp_path / "index")
    (before,), _ = scan(path, USUAL)
    build_index(tmp_path / "new", [OAR, NET], path)
    (after,), summary = scan(path, USUAL)

    assert (rows(before)[0], rows(after)[0]) == ([(1, None), (8, "Oar")], BOTH_ROWS[0])
    assert summary.cards_digest == index_digest(path)


@pytest.mark.parametrize(("content", "cause"), [(None, "No such file"), (b"PK", "is damaged")])
def test_a_bad_index_fails_each_chunk_as_a_dependency(sfot, vod_folder, tmp_path, content, cause):
    if content:
        (tmp_path / "index").write_bytes(content)

    outcome = sfot("run", vod_folder / "master.m3u8", "--cards", tmp_path / "index")

    error = outcome.result["error"]
    assert (outcome.status, error["kind"], outcome.names) == (5, "dependency", [])
    assert error["message"].startswith("SFOT_CARDS: ")
    assert cause in error["message"]


@pytest.fixture(scope="module")
def encoded(tmp_path_factory):
    """The usual fight as fight.mp4, and as a VOD."""
    folder = tmp_path_factory.mktemp("fight")
    for since, rgb in USUAL.items():
        Image.fromarray(rgb).resize((852, 480), Image.LANCZOS).save(folder / f"{since}.jpg", quality=95)
    for second in range(120):
        (folder / f"at{second}.jpg").symlink_to(f"{max(since for since in USUAL if since <= second)}.jpg")
    ffmpeg(folder, "-r 1 -i at%d.jpg -pix_fmt yuv420p -preset ultrafast -g 2 -movflags faststart fight.mp4")
    (folder / "480p1").mkdir()
    ffmpeg(
        folder / "480p1",
        "-i ../fight.mp4 -c copy -hls_time 10 -hls_list_size 0 -hls_segment_filename %d.ts index-dvr.m3u8",
    )
    variant = '#EXT-X-STREAM-INF:BANDWIDTH=200000,RESOLUTION=852x480,FRAME-RATE=1.000,STABLE-VARIANT-ID="480p1"'
    (folder / "master.m3u8").write_text(f"#EXTM3U\n{variant}\n480p1/index-dvr.m3u8\n")
    return folder


def printed_rows(line):
    return tuple([(card["slot"], card["name"]) for card in line[key]] for key in ("board", "streamer_board"))


@pytest.mark.thorough
@pytest.mark.parametrize("kind", ["file", "twitch", "youtube"])
def test_every_kind_of_source_gives_boards(sfot, twitch, index_file, encoded, kind):
    upload = {"file": encoded / "fight.mp4", "seconds": 120, "channel": YouTubeChannel("GhostTV", "Ghost TV")}
    source = {
        "file": lambda: encoded / "fight.mp4",
        "twitch": lambda: twitch.add_vod(twitch.add_channel("fighter"), media=encoded).url,
        "youtube": lambda: f"https://youtu.be/{twitch.youtube.add('A fight', **upload).id}",
    }[kind]()

    outcome = sfot("run", source, "--cards", index_file, **twitch.environment())

    assert list(map(printed_rows, outcome.of_type("detection"))) == [BOTH_ROWS], json.dumps(outcome.result)


@pytest.mark.thorough
def test_a_live_fight_is_told_with_its_boards_as_early_as_without(twitch, index_file, encoded):
    twitch.clock.freeze()
    followers = Follower(twitch, cards=index_file), Follower(twitch)
    vod = twitch.go_live(twitch.add_channel("fighter"), encoded, started_ago=80)
    try:
        for follower in followers:
            follower.start("live", vod)
        # The double's clock stands still, so neither can have waited for more video than the other.
        with_cards, without = (wait_for(lambda each=each: each.lines("detection"))[0] for each in followers)
    finally:
        for follower in followers:
            follower.close()

    assert printed_rows(with_cards) == BOTH_ROWS
    assert with_cards | dict.fromkeys(BOARD_FIELDS) == without
