"""Only a length that was measured tells that a video has been edited."""

import pytest

from bazaarghost_dagster.demo.double import BAZAAR
from bazaarghost_dagster.demo.runs import Scene
from bazaarghost_dagster.demo.video import write_vod
from bazaarghost_dagster.pipeline.availability.sweep import sweep
from bazaarghost_dagster.pipeline.catalog.added import add_video
from bazaarghost_dagster.pipeline.publishing.moderation import set_public_address
from tests.support.pipeline import attempt, catalog, due_chunks, finish, row_of, seen, vet


@pytest.fixture
def vod(index, twitch, vod_folder):
    vet(index.stores, channel := twitch.add_channel("ana"))
    return twitch.add_vod(channel, vod_folder, chapters=[(0, BAZAAR), (5, BAZAAR)])


@pytest.mark.parametrize("doubt", ["a blank game", "an overstated length"])
def test_an_edit_is_noticed_whatever_is_in_doubt(index, vod, tmp_path, doubt):
    [key] = catalog(index.stores)
    attempt(index.stores, key, seen(41, "Late"), video_seconds=60)
    write_vod(tmp_path / "trimmed", 20, [Scene(11, "Late", "gold")], heights=(160,), fps=2)
    vod.media, vod.games_are_blank = tmp_path / "trimmed", doubt == "a blank game"
    vod.stated_seconds = None if vod.games_are_blank else 23
    catalog(index.stores)
    assert (index.names(), due_chunks(index.stores)) == ([], [key])
    assert index.query("select max(end_second) as seconds from stg_segments") == [{"seconds": 20}]


@pytest.mark.parametrize("playlist_is_away", ["before the scan", "after the scan"])
def test_a_stated_length_makes_no_later_scan_pass_for_an_edit(index, twitch, vod, playlist_is_away):
    def catalog_without_playlist():
        twitch.faults.add(host="usher.ttvnw.net")
        keys = catalog(index.stores)
        twitch.faults.clear()
        return keys

    vod.stated_seconds = 90
    [key] = catalog_without_playlist() if playlist_is_away == "before the scan" else catalog(index.stores)
    attempt(index.stores, key, seen(41, "Late"), end=60)
    if playlist_is_away == "after the scan":
        assert catalog_without_playlist() == []
    catalog(index.stores)
    assert (index.names(), row_of(index.stores, "vods", vod_id=vod.id)["recorded_seconds"]) == (["Late"], 60)
    finish(index.stores, key, seen(41, "Late"), end=60, video_seconds=60)
    assert [row["matchup_id"] for row in index.query("from matchups")] == [f"{vod.id}-41"]


@pytest.mark.parametrize("query", ["", "?token=abc"])
def test_a_private_address_gives_no_public_title(index, twitch, vod, query):
    added = add_video(index.stores, twitch.hls_url(vod) + query)
    assert (added.vod.title is None) == bool(query)
    attempt(index.stores, str(added.new_chunks[0]), seen(41, "Late"))
    set_public_address(index.stores, added.vod.vod_id, twitch.hls_url(vod) + "?public")
    sweep(index.stores, "requested")
    index.publish()
    assert index.in_search("select title from search.vods") == [None]
