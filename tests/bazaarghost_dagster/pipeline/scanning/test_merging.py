import base64
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from bazaarghost_dagster.base.records import ChunkKey
from bazaarghost_dagster.pipeline.scanning.merging import merge_scan
from sfot.cards.records import BoardCard
from sfot.records import Gap, UnseenFight
from tests.support.pipeline import result_for, seen

FIRST, SECOND = ChunkKey("1", 0, 300), ChunkKey("1", 300, 600)


def scan(chunk, detections, earlier=(), **fields):
    return merge_scan(chunk, result_for(str(chunk), **fields), detections, earlier, datetime.now(UTC))


def names_by_slot(row):
    return {detection.slot: detection.name for detection in row.matchups}


def gap(start, end):
    return Gap(start=start, end=end, reason="403")


def test_a_rescan_replaces_results_and_keeps_ids():
    before = scan(FIRST, [seen(10.2, "Il1"), seen(100, "Phantom")])
    after = scan(FIRST, [seen(12.0, "Ill"), seen(200.5, "Missed")], [before])
    assert names_by_slot(after) == {10: "Ill", 200: "Missed"}
    assert after.detections[0].time == 12.0


def test_a_matchup_that_crosses_into_the_next_chunk_keeps_its_id():
    before = scan(FIRST, [seen(299, "Edge")])
    assert names_by_slot(scan(SECOND, [seen(300.5, "Edge")], [before])) == {299: "Edge"}


def test_gaps_in_a_rescan_lose_nothing():
    jpeg = base64.b64encode(b"picture").decode()
    before = scan(FIRST, [seen(50, "Kept", evidence=jpeg), seen(150, "Old")])
    after = scan(FIRST, [seen(150, "New")], [before], gaps=(gap(40, 60),))
    assert names_by_slot(after) == {50: "Kept", 150: "New"}
    assert after.crops == {50: b"picture"}
    assert after.gaps == ()


def test_only_seconds_that_no_attempt_saw_remain_gaps():
    before = scan(FIRST, [], gaps=(gap(40, 80),))
    assert scan(FIRST, [], [before], gaps=(gap(60, 120),)).gaps == (gap(60, 80),)


def test_a_playlist_well_short_of_the_chunk_leaves_a_gap():
    assert scan(FIRST, [], end=298).gaps == ()
    assert [(gap.start, gap.end) for gap in scan(FIRST, [], end=200).gaps] == [(200, 300)]


def test_a_scan_without_a_catalogue_takes_no_board_away():
    board = (BoardCard(3, 2, "a", "Anchor"),)
    before = scan(FIRST, [replace(seen(50, "Kept"), board=board, hero="Vanessa", streamer_board=board)])
    [after] = scan(FIRST, [replace(seen(51, "Kept"), streamer_board=())], [before]).matchups
    assert (after.board, after.hero, after.streamer_board) == (board, "Vanessa", board)


def test_a_rescan_names_more_cards_and_forgets_none():
    axe, bow, oar, cog = (
        BoardCard(0, 1, "a", "Axe"),
        BoardCard(1, 2, "b", "Bow"),
        BoardCard(4, 1, "o", "Oar"),
        BoardCard(2, 1, "c", "Cog"),
    )
    before = scan(FIRST, [replace(seen(50, "Kept"), board=(axe, bow, BoardCard(4, 1)))])
    [after] = scan(
        FIRST, [replace(seen(50, "Kept"), board=(BoardCard(0, 2), cog, oar, BoardCard(5, 1)))], [before]
    ).matchups
    assert after.board == (axe, cog, oar, BoardCard(5, 1))


@pytest.mark.parametrize("card", [(40, 1), (8, 3), (2, 0), (2, 1, "a", "O\0ar")])
def test_a_card_that_cannot_be_is_refused(card):
    with pytest.raises(ValueError, match="card"):
        BoardCard(*card)


def test_each_fight_on_the_clock_counts_once_over_several_attempts():
    third, fourth = UnseenFight(start=40, end=50, day=3), UnseenFight(start=240, end=250, day=4)
    first = scan(FIRST, [], unseen_fights=(third, fourth))
    assert (first.fights_on_clock, first.unseen_fights) == (2, (third, fourth))
    mended = scan(FIRST, [replace(seen(44, "Found"), day=3)], [first], gaps=(gap(60, 300),))
    assert (mended.fights_on_clock, mended.unseen_fights) == (2, (fourth,))
    blind_there = scan(FIRST, [], [mended], gaps=(gap(45, 48),), unseen_fights=(third, fourth))
    assert (blind_there.fights_on_clock, blind_there.unseen_fights) == (2, (fourth,))


def test_a_worker_that_did_not_count_fights_claims_none():
    assert scan(FIRST, [replace(seen(44, "Old"), day=3)], worker_version=3).fights_on_clock is None


def test_a_crop_is_replaced_only_with_its_reading():
    old, new = (base64.b64encode(each).decode() for each in (b"old", b"new"))
    before = scan(FIRST, [seen(50, "Same", evidence=old), seen(150, "Misread", evidence=old)])
    after = scan(FIRST, [seen(50, "Same", evidence=new), seen(150, "Right", evidence=new)], [before])
    assert after.crops == {50: b"old", 150: b"new"}
