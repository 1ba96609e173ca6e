"""No rescan, edit or outage costs good history."""

import pytest

from bazaarghost_dagster.base.errors import BadInput, PermanentError
from bazaarghost_dagster.base.records import ChunkKey, Lookup, Segments, Span
from bazaarghost_dagster.cli.backlog import rescan
from bazaarghost_dagster.cli.output import report_changes
from bazaarghost_dagster.demo.runs import Scene
from bazaarghost_dagster.demo.video import write_vod
from bazaarghost_dagster.pipeline.availability.sweep import sweep
from bazaarghost_dagster.pipeline.catalog.added import add_video
from bazaarghost_dagster.pipeline.catalog.segments import store_segments
from bazaarghost_dagster.pipeline.health.problems import loose_ends
from bazaarghost_dagster.pipeline.publishing import moderation
from bazaarghost_dagster.pipeline.scanning.backlog import requeue
from bazaarghost_dagster.pipeline.scanning.outages import try_platforms_again
from bazaarghost_dagster.pipeline.scanning.rescans import loses_too_much
from bazaarghost_dagster.stores.control import chunks, decisions, leases, vods
from sfot.errors import ErrorKind
from sfot.records import Failure
from tests.support.ops import open_console
from tests.support.pipeline import attempt, due_chunks, finish, row_of, seen

NAMES = [[f"{letter}player{number}" for number in range(5)] for letter in "abc"]


def plates(key, names):
    return [seen(ChunkKey.parse(key).start + 100 * place, name) for place, name in enumerate(names, 1) if name]


@pytest.fixture
def keys(index):
    """Of one published VOD with five matchups in each of three chunks."""
    index.catalog(chunks=3)
    keys = due_chunks(index.stores)
    for key, names in zip(keys, NAMES, strict=True):
        attempt(index.stores, key, *plates(key, names), video_seconds=5400)
    sweep(index.stores, "requested")
    index.publish()
    return keys


def rescan_to(index, keys, names_by_chunk):
    """Returns what search showed after each chunk."""
    requeue(index.control, keys)
    shown = []
    for key, names in zip(keys, names_by_chunk, strict=True):
        attempt(index.stores, key, *plates(key, names))
        index.publish()
        shown.append(index.published())
    return shown


@pytest.mark.parametrize(
    ("lost", "matchups", "is_held"),
    [(0, 1, False), (1, 1, True), (1, 2, False), (2, 9, True), (2, 10, False), (3, 15, False), (4, 15, True)],
)
def test_over_a_fifth_is_too_much_if_it_is_two_or_the_only_one(lost, matchups, is_held):
    assert loses_too_much(lost, matchups) == is_held


def test_losses_that_add_up_over_a_vod_are_held_and_can_be_discarded(index, keys, capsys):
    before = index.published()
    assert rescan_to(index, keys, [["Garbled", *names[1:3]] for names in NAMES]) == [before] * 3
    assert index.incidents() == [f"rescan_held:{index.channel.id}"]
    with pytest.raises(PermanentError, match="rescan --accept"):
        report_changes(chunks.named(index.control, keys))
    assert capsys.readouterr().out == "Matchups: 6 kept, 3 renamed, 6 lost, 0 new.\n"

    assert "The earlier results stay" in index.run(rescan, "--discard")
    index.publish(everything=True)
    assert (index.published(), index.incidents(), due_chunks(index.stores)) == (before, [], [])
    with pytest.raises(BadInput, match="No rescan"):
        index.run(rescan, "--accept")


def test_a_small_loss_goes_out_once_the_whole_vod_is_rescanned(index, keys):
    shown = rescan_to(index, keys, [NAMES[0][:4], NAMES[1], [*NAMES[2], "Newcomer"]])
    assert [len(each) for each in shown] == [15, 15, 15]
    assert ("aplayer4" in shown[1].values(), "aplayer4" in shown[2].values(), index.incidents()) == (True, False, [])


def test_names_that_turn_unreadable_count_as_lost(index, keys):
    finish(index.stores, keys[0], *(seen(100 * place, None) for place in range(1, 6)))
    assert index.incidents() == [f"rescan_held:{index.channel.id}"]


def test_losing_what_the_operator_removed_is_no_loss(index, keys):
    for matchup_id in [key for key, name in index.published().items() if name in NAMES[0]]:
        moderation.set_removed(index.stores, matchup_id, True)
    finish(index.stores, keys[0])
    assert (index.incidents(), row_of(index.stores, "chunks", chunk_key=keys[0])["matchups"]) == ([], 0)


def test_a_sound_rescan_ends_the_hold(index, keys):
    before = index.published()
    rescan_to(index, keys, [[], [], []])
    assert (rescan_to(index, keys, NAMES)[-1], index.incidents()) == (before, [])


def test_ids_corrections_and_removals_outlive_an_accepted_loss(index, keys):
    vod_id = ChunkKey.parse(keys[0]).vod_id
    moderation.correct_name(index.stores, f"{vod_id}-100", "Corrected")
    moderation.set_removed(index.stores, f"{vod_id}-200", True)
    index.publish()
    before = index.published()
    rescan_to(index, keys, [[], [], []])
    assert index.run(rescan, "--accept") == "Accepted the rescan of 1 VOD: 0 kept, 0 renamed, 14 lost, 0 new.\n"
    assert (index.published(), index.incidents()) == ({}, [])
    rescan_to(index, keys, [[], [], []])

    for key, names in zip(keys, NAMES, strict=True):
        finish(index.stores, key, *(seen(each.time + 2, each.name) for each in plates(key, names)))
    index.publish()
    assert index.published() == before


def test_an_edited_video_leaves_search_and_its_matchups_return_under_their_ids(index, keys):
    vod_id = ChunkKey.parse(keys[0]).vod_id
    moderation.correct_name(index.stores, f"{vod_id}-200", "Corrected")
    moderation.correct_name(index.stores, f"{vod_id}-100", "CutOut")
    store_segments(index.stores, [Lookup(Segments(vod_id, "confirmed", None, 2000, False, (Span(0, 2000),)), "sure")])
    index.publish()
    assert (index.published(), due_chunks(index.stores)) == ({}, keys)

    attempt(
        index.stores, keys[0], seen(50, "aplayer1"), seen(100, "Stranger"), seen(1750, "bplayer0"), video_seconds=2000
    )
    attempt(index.stores, keys[1], end=2000, video_seconds=2000)
    attempt(index.stores, keys[2], end=3600, video_seconds=2000)
    sweep(index.stores, "requested")
    index.publish()
    assert index.published() == {
        f"{vod_id}-200": "Corrected",
        f"{vod_id}-101": "Stranger",
        f"{vod_id}-1900": "bplayer0",
    }
    assert (index.incidents(), due_chunks(index.stores)) == ([], [])


def test_a_rescan_of_one_chunk_notices_the_edit_of_the_whole_video(index, keys):
    finish(index.stores, keys[0], seen(70, "aplayer0"), video_seconds=5370)
    index.publish()
    assert (index.published_names(), due_chunks(index.stores), index.incidents()) == (["aplayer0"], keys[1:], [])


def test_the_sweep_measures_a_video_that_no_listing_covers(index, twitch, vod_folder, tmp_path):
    vod = twitch.add_vod(twitch.add_channel("anyone"), vod_folder)
    [key] = map(str, add_video(index.stores, twitch.hls_url(vod)).new_chunks)
    attempt(index.stores, key, seen(41, "Late"), video_seconds=60)
    sweep(index.stores, "all")
    index.publish()
    assert index.published_names() == ["Late"]

    write_vod(tmp_path / "trimmed", 20, [Scene(11, "Late", "gold")], heights=(160,), fps=2)
    vod.media = tmp_path / "trimmed"
    sweep(index.stores, "all")
    index.publish()
    assert (index.published_names(), due_chunks(index.stores)) == ([], [key])


def test_a_result_that_could_not_be_fetched_is_tried_again(index):
    index.catalog()
    [key] = due_chunks(index.stores)
    attempt(index.stores, key, seen(10, "Marrow", day=5, wins=4), unfetched_results=1)
    chunk = row_of(index.stores, "chunks", chunk_key=key)
    assert (chunk["state"], chunk["matchups"]) == ("pending", 1)
    assert chunk["error_message"] == "the result of 1 fight could not be fetched"

    attempt(index.stores, key, seen(10, "Marrow", day=5, wins=4, winner="ghost", decided=40))
    finish(index.stores, key, seen(10, "Marrow"), unfetched_results=1, worker_version=99)
    assert row_of(index.stores, "chunks", chunk_key=key)["state"] == "done"
    assert index.query("select winner from matchups") == [{"winner": "ghost"}]


def test_a_retried_chunk_is_failing_until_an_attempt_succeeds(index):
    index.catalog()
    [key] = due_chunks(index.stores)
    attempt(index.stores, key, error=Failure(kind=ErrorKind.NETWORK, message="timed out", transient=True))
    requeue(index.control, [key])
    assert [each.key for each in loose_ends(index.control)] == ["chunks_failing"]
    lease = leases.claim(index.control, [key], "backlog", "local", 60)
    assert [each.key for each in loose_ends(index.control)] == ["chunks_failing"]
    leases.release(index.control, lease.id)
    attempt(index.stores, key)
    assert loose_ends(index.control) == []


@pytest.mark.parametrize("kind", [ErrorKind.DECODE, ErrorKind.USAGE])
def test_a_video_that_plays_is_parked_for_a_week_at_most(index, kind):
    [vod] = index.catalog()
    [key] = due_chunks(index.stores)
    attempt(index.stores, key, error=Failure(kind=kind, message="no", transient=False))
    try_platforms_again(index.control)
    assert vods.find(index.control, vod.id).parked_reason == "no"
    index.control.execute("update control.vods set parked_at = now() - interval '8 days'")
    try_platforms_again(index.control)
    assert due_chunks(index.stores) == [key]


@pytest.mark.parametrize(("accept", "shown"), [("yes", 10), ("", 15)])
def test_the_console_offers_to_accept_or_discard(index, keys, accept, shown):
    finish(index.stores, keys[0])
    with open_console(index.home) as console:
        assert "0 kept, 0 renamed, 5 lost, 0 new." in console.words("/")
        assert "Accept the new results Discard them" in console.words("/")
        assert "Rescan held" in console.words("/chunks")
        console.press("decide_rescan", subject=index.channel.id, accept=accept)
    index.publish()
    assert (len(index.published()), index.incidents()) == (shown, [])


def test_names_that_lose_their_ends_count_as_lost(index, keys):
    finish(index.stores, keys[0], *(seen(100 * place, "ap", state="partial") for place in range(1, 6)))
    assert index.incidents() == [f"rescan_held:{index.channel.id}"]


def test_a_discarded_rescan_leaves_none_of_its_finds(index, keys):
    before = index.published()
    rescan_to(index, keys, [[*NAMES[0], "Junk"], [], []])
    index.run(rescan, "--discard")
    index.publish(everything=True)
    assert index.published() == before


def test_the_rescan_after_an_edit_tells_what_the_cut_took_and_is_not_held(index, keys):
    finish(index.stores, keys[0], seen(70, "aplayer3"), seen(170, "aplayer4"), video_seconds=5070)
    [chunk] = chunks.named(index.control, keys[:1])
    assert (chunk.changes, chunk.matchups, index.incidents()) == ([2, 0, 3, 0], 2, [])


def test_a_correction_that_a_restore_carried_over_finds_its_matchup(index):
    [vod] = index.catalog()
    decisions.decide(index.control, vod.id, 100, "name", "Corrected")
    index.scan(vod, seen(101.1, "Misread"))
    assert index.names() == ["Corrected"]


def test_a_half_done_rescan_is_decided_only_if_its_video_is_named(index, keys):
    requeue(index.control, keys)
    attempt(index.stores, keys[0])
    with pytest.raises(BadInput, match="No rescan"):
        index.run(rescan, "--accept")
    assert index.run(rescan, "--accept", ChunkKey.parse(keys[0]).vod_id).startswith("Accepted")
