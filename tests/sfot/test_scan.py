import base64
import io
from dataclasses import replace
from datetime import UTC, datetime
from functools import cache
from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from bazaarghost_dagster.demo.clock import ClockFace, with_clock
from bazaarghost_dagster.demo.drawing import draw_gameplay
from sfot.profiles import Profile
from sfot.records import Detection, Gap, UnseenFight
from sfot.scan import Scanner, Summary
from sfot.settings import Settings
from sfot.video import Position
from sfot.vision.verdict import Matchup
from tests.sfot.stills_video import StillsVideo
from tests.support.screens import SIZE, DrawnVideo, Showing, board, covered, screen

scanner = cache(lambda **changes: Scanner(Settings(**changes)))


def scan(video, start=0, end=None, *, profile=None, recorded_at=None, kind=Detection, **changes):
    end = video.duration if end is None else end
    items = scanner(**changes).scan(video, start, end, profile=profile or Profile(), recorded_at=recorded_at)
    return [item for item in items if isinstance(item, kind)]


def names(detections):
    return [found.name for found in detections]


def test_reports_each_matchup_once_with_its_time_name_and_rank():
    found = scan(DrawnVideo(60, Showing(11.3, "Sir_Ghost99", "legend"), Showing(40.8, None, "bronze")))
    assert [(each.name, each.state, each.rank) for each in found] == [
        ("Sir_Ghost99", "complete", "legend"),
        (None, "masked", "bronze"),
    ]
    assert [each.time for each in found] == pytest.approx([11.3, 40.8], abs=1.5)
    assert all(each.frames >= 2 and each.confidence >= 0.9 and each.evidence is None for each in found)


@pytest.mark.parametrize(("shown", "name"), [("Big Bob", "BigBob"), ("María", "Maria"), ("José", "Jose")])
def test_a_name_that_the_character_set_cannot_spell_is_flagged_and_not_sure(shown, name):
    (found,) = scan(DrawnVideo(20, Showing(5, shown)))
    assert (found.name, found.state, found.flags) == (name, "complete", ("unusual_characters",))
    assert found.confidence < 0.9


@pytest.mark.parametrize("name", ["Big_Bob", "BigBob", "a.b_c"])
def test_punctuation_and_capitals_are_not_taken_for_spaces(name):
    (found,) = scan(DrawnVideo(20, Showing(5, name)))
    assert (found.name, found.flags) == (name, ())
    assert found.confidence >= 0.9


def test_fetches_only_one_legible_segment_for_a_matchup():
    video = DrawnVideo(100, Showing(47, "Kai"))
    assert names(scan(video)) == ["Kai"]
    assert len(video.reader.fetched) == 1


HARD_VIDEOS = {
    "ordinary": DrawnVideo(50, Showing(0, "Ada"), Showing(19.9, "Kai"), Showing(44, "Bo")),
    "long screen": DrawnVideo(50, Showing(8.6, "Ada", seconds=31)),
    "frozen without frames": DrawnVideo(50, Showing(7, "Ada", seconds=34), frozen=((11, 37),)),
    "short gap": DrawnVideo(50, Showing(15, "Player1"), Showing(23.2, "Player2")),
    "cut with no gap": DrawnVideo(50, Showing(15, "Ada", fade=0), Showing(20.5, "Wolfgang", fade=0)),
}


@pytest.mark.parametrize("video", HARD_VIDEOS.values(), ids=HARD_VIDEOS)
@settings(max_examples=12)
@given(
    cuts=st.sets(st.integers(1, 99).map(lambda half: half / 2), min_size=1, max_size=4),
    overlap=st.sampled_from([0, 10]),
)
def test_adjacent_chunks_give_each_matchup_exactly_once(video, cuts, overlap):
    chunks = pairwise([0, *sorted(cuts), video.duration])
    found = [(each.time, each.name) for start, end in chunks for each in scan(video, start, end, overlap=overlap)]
    assert found == whole(video)
    assert [name for _, name in found] == [showing.name for showing in video.scout.showings]


@cache
def whole(video):
    return [(each.time, each.name) for each in scan(video)]


@pytest.mark.parametrize("cut", [12, 15, 16, 17, 18, 20], ids=str)
def test_a_plate_hidden_for_a_moment_is_one_matchup(cut):
    video = DrawnVideo(40, Showing(10.5, "Kai", seconds=5), Showing(16.5, "Kai", seconds=5))
    assert names(scan(video, 0, cut) + scan(video, cut)) == ["Kai"]


def test_the_same_opponent_later_is_another_matchup():
    assert names(scan(DrawnVideo(50, Showing(5, "Kai"), Showing(30, "Kai")))) == ["Kai", "Kai"]


@pytest.mark.parametrize("cadence", [0.5, 4])
def test_other_cadences_keep_the_time_within_three_seconds(cadence):
    (found,) = scan(DrawnVideo(30, Showing(12.2, "Kai")), cadence=cadence)
    assert (found.name, found.time) == ("Kai", pytest.approx(12.2, abs=3))


@pytest.mark.parametrize(
    "video",
    [
        DrawnVideo(30, Showing(11.9, "Kai", seconds=0.2, fade=0)),
        DrawnVideo(30, Showing(11.9, "Kai", fade=0), frozen=((12.1, 20),)),
        DrawnVideo(12.1, Showing(11.9, "Kai", fade=0)),
    ],
    ids=["flash", "freeze", "end of the video"],
)
def test_a_single_frame_is_not_a_matchup_but_is_logged(video, caplog):
    assert scan(video) == []
    assert caplog.messages == ["dropped a possible plate at 11 s: only one legible frame shows it"]


def test_a_plate_that_the_vote_rejects_is_logged(monkeypatch, caplog):
    monkeypatch.setattr("sfot.vision.verdict.UNAIDED", 2)
    monkeypatch.setattr("sfot.vision.reader.MIN_CONTRAST", 256)
    assert scan(DrawnVideo(20, Showing(5, "Kai"))) == []
    assert caplog.messages == ["dropped a possible plate at 5 s: neither it nor its name is convincing"]


def test_a_hit_that_the_legible_rendition_does_not_show_is_dropped():
    video = DrawnVideo(30, Showing(11, "Kai"))
    video.reader.showings = []
    assert scan(video, kind=Detection | Gap) == []


def test_gaps_are_clipped_to_the_window():
    video = DrawnVideo(60)
    video.scout.lost = ((10, 30), (50, 60))
    assert scan(video, 25, 45, kind=Gap) == [Gap(start=25, end=30, reason="lost")]


def test_a_gap_just_after_the_window_reaches_back_into_it():
    video = DrawnVideo(60, Showing(29.2, "Kai"))
    assert [each.time for each in scan(video, 0, 30)] == [29]
    video.scout.lost = ((30, 40),)
    assert scan(video, 0, 30, kind=Detection | Gap) == [Gap(start=27.5, end=30, reason="lost")]
    assert scan(video, 0, 27, kind=Gap) == []


def test_a_gap_after_a_frame_past_the_window_does_not_reach_back():
    video = DrawnVideo(60, Showing(27, "Kai"))
    video.scout.lost = ((31, 40),)
    assert scan(video, 0, 30, kind=Gap) == []


@pytest.mark.parametrize("lost_from", [90, 0], ids=["short gap", "long gap"])
def test_a_gap_just_before_the_window_does_not_double_a_matchup(lost_from):
    video = DrawnVideo(120, Showing(97, "Kai"))
    video.scout.lost = ((lost_from, 100),)
    assert scan(video, 100, kind=Detection | Gap) == []
    assert names(scan(video, 80, 100)) == ["Kai"]


@pytest.mark.parametrize(
    ("showings", "lost"),
    [([Showing(31, "Kai")], (20, 31)), ([Showing(24, "Kai"), Showing(31.2, "Kai")], (21, 31))],
    ids=["timed before the window", "perhaps a repeat"],
)
def test_a_gap_just_before_the_window_leaves_its_first_plate_open(showings, lost):
    video = DrawnVideo(60, *showings)
    video.scout.lost = (lost,)
    assert scan(video, 31, kind=Gap) == [Gap(start=31, end=32, reason="lost")]


def test_a_hit_whose_legible_segment_is_lost_is_a_gap():
    video = DrawnVideo(40, Showing(12.5, "Kai"))
    video.reader.lost = ((10, 20),)
    (gap,) = scan(video, kind=Detection | Gap)
    assert (gap.reason, gap.start, gap.end) == ("lost", pytest.approx(12.5, abs=1.5), pytest.approx(18, abs=2))


def test_the_next_segment_stands_in_for_a_lost_one():
    video = DrawnVideo(40, Showing(15.4, "Kai", seconds=6.5))
    video.reader.lost = ((10, 20),)
    assert names(scan(video, kind=Detection | Gap)) == ["Kai"]


def test_positions_rise_within_the_window():
    positions = [position.time for position in scan(DrawnVideo(60), 20, 40, kind=Position)]
    assert positions == sorted(positions)
    assert (positions[0], positions[-1]) == (20, 40)


def test_the_date_chooses_the_hud_version():
    profile = Profile.from_json({"hud": {"before-2025-08": {"region": [0.5, 0, 1, 0.4]}}})
    video = DrawnVideo(20, Showing(5, "Kai"))
    assert scan(video, profile=profile, recorded_at=datetime(2025, 8, 11, tzinfo=UTC)) == []
    assert names(scan(video, profile=profile, recorded_at=datetime(2025, 8, 12, tzinfo=UTC))) == ["Kai"]


def test_evidence_is_a_small_jpeg():
    (found,) = scan(DrawnVideo(20, Showing(5, "Kai")), evidence=True)
    content = base64.b64decode(found.evidence)
    image = Image.open(io.BytesIO(content))
    assert (image.format, image.size) == ("JPEG", (288, 68))
    assert len(content) < 8000


def at_hour(hour, rgb=None):
    return with_clock(board() if rgb is None else rgb, ClockFace(4, hour, 3, 1))


def test_a_tooltip_beside_a_small_card_is_no_matchup(caplog):
    tooltips = (draw_gameplay(seed, SIZE) for seed in range(24, 28))
    assert scan(StillsVideo(40, dict(zip(range(0, 40, 10), tooltips, strict=True)))) == []
    assert "it has no name, and no other sign" in caplog.text


@pytest.mark.parametrize(
    ("hours", "states"),
    [(None, ["unreadable"]), ((5, 6), ["unreadable"]), ((2, 2), [])],
    ids=["no clock", "a fight follows", "the day goes on"],
)
def test_a_plate_whose_name_is_covered_stands_unless_the_clock_contradicts_it(hours, states):
    before, after = map(at_hour, hours) if hours else (board(), board())
    video = StillsVideo(30, {0: before, 11: covered(screen("Grandmother"), 586), 17: after})
    assert [each.state for each in scan(video)] == states


def summary(video, start=0, end=None):
    (found,) = scan(video, start, end, kind=Summary)
    return found.fights_on_clock, found.unseen_fights


def one_fight(shown, scouted=None):
    return StillsVideo(70, {0: at_hour(5), 27: shown, 33: at_hour(6)}, None if scouted is None else {27: scouted})


def test_a_fight_without_a_plate_is_reported_as_unseen():
    assert summary(one_fight(board())) == (1, (UnseenFight(start=25, end=34, day=4),))


def test_with_evidence_an_unseen_fight_comes_with_frames_of_its_screen():
    video = one_fight(shown := screen("Kai")[:, ::-1].copy())
    (plain,), (with_evidence,) = scan(video, kind=Summary), scan(video, kind=Summary, evidence=True)
    (fight,), stills = with_evidence.unseen_fights, with_evidence.unseen_frames

    assert replace(with_evidence, unseen_frames=()) == plain
    assert stills
    for still in stills:
        decoded = cv2.imdecode(np.frombuffer(base64.b64decode(still.jpeg), np.uint8), cv2.IMREAD_COLOR_RGB)
        assert fight.start < still.time < fight.end
        assert np.abs(decoded.astype(int) - shown).mean() < 5


def test_frames_of_unseen_fights_are_capped_and_shared_out(monkeypatch):
    monkeypatch.setattr("sfot.unseen.MOST_STILLS", 3)
    day = {0: at_hour(5), 21: board(), 37: at_hour(6)}
    video = StillsVideo(120, day | {since + 60: rgb for since, rgb in day.items()})

    (found,) = scan(video, kind=Summary, evidence=True)

    assert [still.time // 60 for still in found.unseen_frames] == [0, 1, 0]


@pytest.mark.parametrize("cut", [20, 27, 27.5, 30, 35])
@pytest.mark.parametrize("scout_sees_it", [True, False])
def test_a_plate_that_either_rendition_shows_is_found_once_and_is_not_unseen(cut, scout_sees_it):
    video = one_fight(screen("Kai"), None if scout_sees_it else board())
    items = scan(video, 0, cut, kind=Detection | Summary) + scan(video, cut, kind=Detection | Summary)
    assert [(each.time, each.name, each.day) for each in items if isinstance(each, Detection)] == [(27, "Kai", 4)]
    summaries = [(each.fights_on_clock, each.unseen_fights) for each in items if isinstance(each, Summary)]
    assert sorted(summaries) == [(0, ()), (1, ())]


def test_a_plate_long_after_the_hours_turn_is_that_fights():
    assert summary(StillsVideo(90, {0: at_hour(5), 15: at_hour(6), 55: screen("Kai"), 61: at_hour(6)})) == (1, ())


def inset(rgb, scale, left, top):
    """`left` and `top` are shares of the room that is left."""
    shift = (left * (1 - scale) * SIZE[0], top * (1 - scale) * SIZE[1])
    return cv2.warpAffine(
        rgb, np.array([[scale, 0, shift[0]], [0, scale, shift[1]]], float), SIZE, borderValue=(40, 44, 60)
    )


def inset_fight(shown, *where, since=0):
    stills = {since: at_hour(5), since + 27: shown, since + 33: at_hour(6)}
    return {time: inset(rgb, *where) for time, rgb in stills.items()}


@pytest.mark.parametrize("where", [(0.62, 0, 0), (0.62, 1, 0), (0.62, 0.5, 0.5), (0.62, 1, 1), (0.8, 0, 0)], ids=str)
def test_an_inset_game_needs_no_profile(where):
    found = scan(StillsVideo(70, inset_fight(screen("Marlowe"), *where)), 26)
    assert [(each.name, each.rank, each.day) for each in found] == [("Marlowe", "gold", 4)]


def test_the_streamers_own_plate_is_not_read_where_an_inset_brings_it_into_the_usual_place():
    own_plate_alone = covered(screen("Marlowe"), 430)
    stills = {time: np.roll(rgb, 130, axis=1) for time, rgb in inset_fight(own_plate_alone, 0.75, 1, 1).items()}
    video = StillsVideo(70, stills)
    plates = scanner().matchups(video, 0, 70, Profile())
    assert [each.detection.name for each in plates if isinstance(each, Matchup)] == ["You"]  # without the clock
    assert scan(video) == []


def test_a_game_is_followed_from_one_scene_to_another():
    stills = inset_fight(screen("Ada"), 1, 0, 0) | inset_fight(screen("Kai"), 0.62, 1, 1, since=60)
    assert names(scan(StillsVideo(130, stills | {110: at_hour(5), 111: screen("Bo"), 117: at_hour(6)}))) == [
        "Ada",
        "Kai",
        "Bo",
    ]


def test_a_profile_that_names_a_place_is_kept_to():
    video = StillsVideo(70, inset_fight(screen("Marlowe"), 0.62, 0, 0))
    assert scan(video, profile=Profile(region=(0.6, 0.6, 0.9, 0.9))) == []


@pytest.mark.parametrize("appears", [20.5, 21.8, 22.5, 23.8, 25, 25.8, 27, 29])
def test_the_second_search_finds_a_plate_wherever_it_lies_in_its_segment(appears):
    video = StillsVideo(70, {0: at_hour(5), appears: screen("Kai"), appears + 5: at_hour(6)}, {appears: board()})
    assert [(each.name, each.time) for each in scan(video)] == [("Kai", pytest.approx(appears, abs=1))]
