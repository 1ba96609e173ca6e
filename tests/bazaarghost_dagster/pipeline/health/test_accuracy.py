from dataclasses import replace

import pytest

from bazaarghost_dagster.base.records import ChunkKey
from bazaarghost_dagster.pipeline.health import accuracy as health
from bazaarghost_dagster.pipeline.health.accuracy import judge_found_fights, latest_found_fights
from bazaarghost_dagster.stores.control import incidents, ops_views, streamers, vods
from bazaarghost_dagster.stores.lake import accuracy
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse
from sfot.records import UnseenFight
from tests.support.lake import scan
from tests.support.ops import add_scanned, add_streamer, ago


@pytest.fixture
def control(stores):
    assert stores.lake  # made now, as a ledger with scans and no lake counts as damage
    return stores.control


def played(control, streamer_id, days_ago, *chunks, scanned_days_ago=0):
    """The scans of a new VOD. A chunk is its found and its unseen fights, or None where no clock shows."""
    keys = add_scanned(control, streamer_id, days_ago=days_ago, matchups=0, amount=len(chunks))
    scans = []
    for key, counts in zip(map(ChunkKey.parse, keys), chunks, strict=True):
        found, unseen = counts or (0, 0)
        made = scan(key.vod_id, *(f"P{n}" for n in range(found)), start=key.start, end=key.end)
        fights = (UnseenFight(start=key.start, end=key.end, day=1),) * unseen
        when = ago(days=scanned_days_ago)
        scans.append(replace(made, scanned_at=when, fights_on_clock=found + unseen, unseen_fights=fights))
    return scans


def measure(stores, *vods):
    stores.lake.scans.replace([each for scans in vods for each in scans])
    with open_warehouse(stores) as session:
        judge_found_fights(stores.control, session)
    return {each.key: each.message for each in incidents.still_open(stores.control)}


def test_one_streamers_share_falls_and_recovers_at_a_safer_one(stores, control):
    for streamer_id in "1234":
        add_streamer(control, streamer_id, f"S{streamer_id}", **({"vetted_at": None} if streamer_id == "3" else {}))
    others = [
        played(control, "2", 5, (1, 4)),  # too few to tell
        played(control, "3", 30, (0, 9)),
        played(control, "4", 40, (0, 9), scanned_days_ago=20),
    ]
    assert measure(stores, played(control, "1", 4, *[(10, 0)] * 12), *others) == {}
    assert measure(stores, played(control, "1", 3, (7, 3), (6, 4))) == {
        "fights_unseen:1": "S1: 23 of the latest 30 fights on the clock were found (77%)."
    }
    assert list(measure(stores, played(control, "1", 2, (12, 0)))) == ["fights_unseen:1"]
    assert measure(stores, played(control, "1", 1, (10, 0))) == {}
    theirs = accuracy.found_fights(stores, vods.all_ids(control, "1"))
    days, [first] = [(day.found, day.unseen) for day in theirs.by_day], theirs.by_streamer
    totals = [sum(filter(None, column)) for column in zip(*days, strict=True)]
    assert (len(days), totals, first.found, first.fights) == (30, [155, 7], 155, 162)


def test_a_patch_is_one_incident_even_while_each_streamer_has_missed_few(stores, control):
    everyone = [add_streamer(control, str(number)) for number in range(10)]
    assert measure(stores, *(played(control, each, 3, (15, 0), (15, 0)) for each in everyone)) == {}
    patched = [played(control, each, 2, (0, 4)) for each in everyone]
    assert list(measure(stores, *patched)) == ["fights_unseen"]
    assert list(measure(stores, played(control, "1", 1, (0, 9)))) == ["fights_unseen"]
    mended = [[replace(each, unseen_fights=()) for each in scans] for scans in patched]
    assert list(measure(stores, *mended)) == ["fights_unseen:1"]


def test_a_drop_in_yield_counts_only_where_no_clock_shows(stores, control):
    for streamer_id in "12":
        add_scanned(control, add_streamer(control, streamer_id), days_ago=9, matchups=5, amount=40)
    idle = played(control, "1", 1, (1, 0), *[None] * 5)
    measure(stores, idle, played(control, "2", 2, (9, 0)), played(control, "2", 1, *[None] * 6))
    assert {each.streamer_id: each.yield_dropped for each in ops_views.streamer_health(control)} == {
        "1": False,
        "2": True,
    }


def test_a_large_home_is_shown_its_last_measurement_while_that_is_recent(stores, control, monkeypatch):
    for streamer_id in "12":
        add_streamer(control, streamer_id, f"S{streamer_id}")
    measure(stores, played(control, "1", 2, (3, 1)), played(control, "2", 2, (2, 0)))
    measured = accuracy.found_fights(stores)
    stores.lake.scans.replace(played(control, "1", 1, (5, 0)))
    assert latest_found_fights(stores) == (accuracy.found_fights(stores), None)

    monkeypatch.setattr(health, "rough_chunk_count", lambda _: ops_views.MANY_CHUNKS)
    kept, summed_at = latest_found_fights(stores)
    assert (kept, bool(summed_at)) == (measured, True)
    streamers.set_hidden(control, "2", True)
    assert [each.streamer_id for each in latest_found_fights(stores)[0].by_streamer] == ["1"]
    control.execute("update control.facts set noted_at = now() - interval '3 hours'")
    assert latest_found_fights(stores)[0].overall.latest_fights == 9
