from dataclasses import replace

import pytest

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.cli.review import review as review_command
from bazaarghost_dagster.pipeline.publishing import moderation
from bazaarghost_dagster.pipeline.publishing.reviewing import review, undo_review
from bazaarghost_dagster.pipeline.upkeep.backup import back_up
from bazaarghost_dagster.pipeline.upkeep.pruning import prune
from bazaarghost_dagster.pipeline.upkeep.restore import restore
from bazaarghost_dagster.pipeline.upkeep.selection import Rule
from bazaarghost_dagster.stores.control import decisions, held_names, reviews
from bazaarghost_dagster.stores.lake.accuracy import exact_names
from bazaarghost_dagster.stores.lake.reviews import next_in
from sfot.labels import Label, read_labels
from tests.support.indexing import seen


def plate(time, name, **reading):
    return seen(time, name, crop=f"crop at {time}".encode(), **reading)


def offered(index):
    return [sorted(slot for _, slot in next_in(index.stores, queue, 20)) for queue in ("doubtful", "random")]


def note_review(index, vod, slot, name, state="complete", queue="random"):
    reviews.add(index.control, queue, reviews.Review(vod.id, slot, name, state, "gold", b"crop", None, False))


def test_each_queue_offers_its_own_and_a_verdict_can_be_undone(index):
    stores = index.stores
    [vod] = index.add(
        [
            plate(100, "Sure"),
            plate(200, "Marr0w", confidence=0.6),
            replace(plate(300, "_x"), flags=("unusual_start",)),
            plate(400, None),
            plate(500, None, state="masked"),
            plate(600, "Shy", confidence=0.5),
            plate(700, "Kaj", confidence=0.5),
            seen(800, "NoCrop", confidence=0.5),
        ]
    )
    decisions.hide_player(index.control, "shy", is_exact=True)
    moderation.correct_name(stores, f"{vod.id}-700", "Kai")
    before = offered(index)
    assert before == [[200, 300, 400], [100, 200, 300, 400, 500, 700]]

    verdicts = [("doubtful", 200, "Marr0w", "right"), ("random", 300, "_x", "removed")]
    verdicts += [("random", 700, "Kaj", "corrected", "Kay")]
    for queue, slot, *verdict in verdicts:
        review(stores, queue, f"{vod.id}-{slot}", *verdict)
    assert offered(index) == [[400], [100, 200, 400, 500]]
    shown = "select name, confidence from matchups where slot in (200, 300, 700) order by slot"
    assert [tuple(row.values()) for row in index.query(shown)] == [("Marr0w", 1), ("Kay", 1)]

    for refusal, verdict in [
        ("rescanned", ("100", "Other", "right")),
        ("reviewed already", ("700", "Kaj", "removed")),
        ("without spaces", ("100", "Sure", "corrected", "a b")),
    ]:
        with pytest.raises(BadInput, match=refusal):
            review(stores, "random", f"{vod.id}-{verdict[0]}", *verdict[1:])
    for queue, slot, *_ in verdicts:
        undo_review(stores, queue, f"{vod.id}-{slot}")
    assert offered(index) == before
    assert [tuple(row.values()) for row in index.query(shown)] == [("Marr0w", 0.6), ("_x", 0.9), ("Kai", 1)]


def test_only_the_random_sample_gives_the_share_of_exact_names(index):
    [vod] = index.catalog()
    for slot in range(20):
        note_review(index, vod, slot, f"P{slot}")
    note_review(index, vod, 20, "Doubtful", queue="doubtful")
    note_review(index, vod, 21, "Cov", "partial")
    note_review(index, vod, 22, None, "unreadable")
    for slot, field, value in [(0, "name", "P0"), (1, "name", "p1"), (2, "removed", True), (22, "removed", True)]:
        decisions.decide(index.control, vod.id, slot, field, value)
    names = exact_names(index.stores)
    assert (names.exact, names.names, names.share) == (18, 20, 0.9)
    # Wilson's bounds are the true shares from which the sample's lies 1.96 standard errors away.
    distances = [(0.9 - bound) / (bound * (1 - bound) / 20) ** 0.5 for bound in (names.low, names.high)]
    assert distances == pytest.approx([1.96, -1.96])


@pytest.mark.thorough
def test_reviewed_crops_outlast_a_rescan_a_prune_and_a_restore_and_some_stay_out_of_the_export(index, tmp_path):
    [vod] = index.add([plate(100, 'Marr0"w'), plate(200, "Tooltip")])
    back_up(index.stores, tmp_path / "backup.zip")
    review(index.stores, "random", f"{vod.id}-100", 'Marr0"w', "corrected", 'Marro"w')
    review(index.stores, "doubtful", f"{vod.id}-200", "Tooltip", "removed")
    for slot, name, state in [(1, None, "masked"), (2, "5hy", "complete"), (3, "Sny", "complete")]:
        note_review(index, vod, slot, name, state)
    note_review(index, vod, 4, "NewSub")
    note_review(index, vod, 5, "Cov", "partial")
    for slot, name in [(3, "Shy"), (5, "Covered")]:
        decisions.decide(index.control, vod.id, slot, "name", name)
    restore(index.home, tmp_path / "backup.zip", lambda: None, overwrite=True)
    held_names.add(index.control, index.channel.id, "NewSub")
    decisions.hide_player(index.control, "shy", is_exact=True)
    index.scan(vod, seen(100, "Other", crop=b"another crop"), seen(200, "Tooltip"))
    index.lose(vod)
    assert prune(index.stores, Rule(keep=0)).videos == 1

    folder = tmp_path / "new" / "plates"
    assert sorted(index.run(review_command, "export", folder).splitlines()) == [
        "Left out 1 crop corrected to a name that the crop may not show in full.",
        "Left out 1 crop of a held name.",
        "Left out 2 crops of a hidden player, streamer or video.",
        f"Wrote 2 plates and 1 false detection to {folder}.",
    ]
    assert {path.read_bytes(): label for path, label in read_labels(folder).items()} == {
        b"crop at 100": Label('Marro"w', "complete", "gold"),
        b"crop at 200": None,
        b"crop": Label(None, "masked", "gold"),
    }
    with pytest.raises(BadInput, match="not empty"):
        index.run(review_command, "export", folder)
    moderation.set_streamer_hidden(index.stores, index.channel.id, True)
    with pytest.raises(BadInput, match="no reviewed crop"):
        index.run(review_command, "export", tmp_path / "other")


def test_finding_a_widget_read_rightly_neither_frees_it_from_a_hold_nor_counts_as_an_exact_name(index):
    [vod] = index.add([plate(time, "NewSub") for time in (100, 200, 300)], days_old=2)
    review(index.stores, "random", f"{vod.id}-100", "NewSub", "right")
    index.add(["NewSub"])
    index.publish()
    assert (index.published_names(), index.query("select names, exact from exact_names")) == (
        [],
        [{"names": 1, "exact": 0}],
    )
    moderation.set_streamer_hidden(index.stores, index.channel.id, True)
    index.publish()
    assert index.incidents() == []


def test_undoing_a_verdict_leaves_a_later_decision(index):
    [vod] = index.add([plate(100, "Later")])
    review(index.stores, "random", f"{vod.id}-100", "Later", "right")
    moderation.set_removed(index.stores, f"{vod.id}-100", True)
    undo_review(index.stores, "random", f"{vod.id}-100")
    assert (index.names(), offered(index)[1]) == ([], [100])


def test_the_queues_are_the_same_however_few_videos_they_first_look_at(index, monkeypatch):
    index.add(
        *([plate(100 * n, f"P{vod}x{n}", confidence=0.5 if vod < 2 else 1) for n in (1, 2, 3)] for vod in range(4))
    )
    whole = [next_in(index.stores, queue, 5) for queue in ("doubtful", "random")]
    monkeypatch.setattr("bazaarghost_dagster.stores.lake.reviews._FIRST_LOOK", 1)
    assert [next_in(index.stores, queue, 5) for queue in ("doubtful", "random")] == whole
    assert list(map(len, whole)) == [5, 5]
