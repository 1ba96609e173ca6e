from dataclasses import replace

import polars as pl
import pytest

from bazaarghost_dagster.base.records import Segments, Span, Streamer, Vod
from bazaarghost_dagster.stores.control import streamers, vods
from bazaarghost_dagster.stores.lake import integrity
from bazaarghost_dagster.stores.lake.snapshots import write_snapshots
from tests.support.damage import delete, flip_a_bit
from tests.support.lake import THEN, query, reopened


def in_snapshot(stores, table, *columns):
    return sorted(pl.read_delta(stores.home.path / "lake" / table).select(columns).rows())


def test_records_come_back_as_they_went_and_only_what_differs_is_written(bare_stores):
    control = bare_stores.control
    channels = [Streamer("1", "old", "Old"), Streamer("it's", "other", "Other", "https://avatar", 14)]
    assert [streamers.register(control, channels), streamers.register(control, channels)] == [["1", "it's"], []]
    channels[1] = replace(channels[1], login="newer")
    assert streamers.register(control, [channels[0], replace(channels[1], avatar_url=None)]) == ["it's"]
    assert streamers.read(control, ["1", "it's", "unknown"]) == {each.streamer_id: each for each in channels}

    listed = [Vod(vod_id, "twitch", "1", "https://x", 'A "title"\\', THEN, 12, True) for vod_id in "12"]
    assert [vods.register(control, listed), vods.register(control, listed)] == [["1", "2"], []]
    segments = [Segments("1", "none"), Segments("2", "confirmed", spans=(Span(0, 5), Span(9, 12)))]
    for each in segments:
        vods.note_lookup(control, each, "sure")
    assert list(vods.read(control, ["2"]).values()) == listed[1:]
    assert vods.segments(control, ["1", "2"]) == {each.vod_id: each for each in segments}
    assert query(bare_stores, "from catalog.vods order by 1") == list(map(vars, listed))

    write_snapshots(bare_stores)
    files = sorted(bare_stores.lake.path.rglob("*.*"))
    write_snapshots(bare_stores)
    assert sorted(bare_stores.lake.path.rglob("*.*")) == files
    assert in_snapshot(bare_stores, "streamers", "login", "avatar_url") == [("newer", "https://avatar"), ("old", None)]


def test_the_models_get_only_the_videos_in_scope(index):
    first, _ = index.catalog(2)
    streamers.register(index.control, [Streamer("9", "other", "Other")])
    assert query(index.stores, "select vod_id from catalog.vods", [first.id]) == [{"vod_id": first.id}]
    assert query(index.stores, "select login from catalog.streamers", [first.id]) == [{"login": "lantern"}]


def test_an_analyst_finds_the_video_and_the_streamer_of_what_was_just_published(index):
    [vod] = index.add(["Marrow"], title="Ten wins")
    index.publish()
    assert in_snapshot(index.stores, "vods", "vod_id", "title") == [(vod.id, "Ten wins")]
    assert in_snapshot(index.stores, "streamers", "login") == [("lantern",)]
    assert in_snapshot(index.stores, "segments", "presence") == [("confirmed",)]


@pytest.mark.thorough
@pytest.mark.parametrize(
    "harm",
    [delete, lambda table: delete(table / "_delta_log"), lambda table: flip_a_bit(max(table.glob("*.parquet")))],
    ids=["the table", "its log", "one bit"],
)
def test_a_lost_snapshot_stops_nothing_and_is_written_again(index, harm):
    [first] = index.add(["Marrow"])
    index.publish()
    harm(index.stores.lake.path / "vods")
    integrity.verify(reopened(index.stores))
    [second] = index.add(["Vesper"])
    index.publish(everything=True)
    assert (index.published_names(), index.incidents()) == (["Marrow", "Vesper"], [])
    assert in_snapshot(index.stores, "vods", "vod_id") == [(first.id,), (second.id,)]
