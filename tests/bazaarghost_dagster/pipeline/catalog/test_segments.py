"""Twitch's API may be blank, or disagree with the video."""

import pytest

from bazaarghost_dagster.demo.double import BAZAAR, CHATTING
from bazaarghost_dagster.platforms.twitch.chapters import TRIES_FOR_CHAPTERS
from bazaarghost_dagster.stores.control import streamers, vods
from bazaarghost_dagster.stores.control.database import column
from tests.support.pipeline import attempt, catalog, finish, row_of, vet


@pytest.fixture
def channel(stores, twitch):
    vet(stores, channel := twitch.add_channel("streamer"))
    return channel


def standing(stores, vod):
    (streamer,) = streamers.find(stores.control)
    return vods.segments(stores.control, [vod.id])[vod.id].presence, streamer.unknown_vods


@pytest.mark.parametrize(("chapters", "start"), [([], 0), ([(0, CHATTING), (10, BAZAAR)], 10)], ids=["none", "two"])
def test_blank_games_are_unknown_for_as_long_as_they_are_blank(stores, twitch, channel, chapters, start):
    vod = twitch.add_vod(channel, duration=600, chapters=chapters)
    vod.games_are_blank = True
    for _ in range(TRIES_FOR_CHAPTERS + 1):
        assert (catalog(stores), standing(stores, vod)) == ([], ("unknown", 1))
    assert column(stores.control, "select key from control.incidents") == []
    vod.games_are_blank = False
    assert (catalog(stores), standing(stores, vod)) == ([f"{vod.id}_{start:06}_000600"], ("confirmed", 0))


def test_the_chapters_beside_a_blank_one_do_not_wait_for_it(stores, twitch, channel):
    vod = twitch.add_vod(channel, duration=600, game=None, chapters=[(100, BAZAAR)])
    vod.game = None
    assert (catalog(stores), standing(stores, vod)) == ([f"{vod.id}_000100_000600"], ("confirmed", 1))
    vod.game = BAZAAR
    assert (catalog(stores), standing(stores, vod)) == ([f"{vod.id}_000000_000100"], ("confirmed", 0))


def test_a_blank_answer_does_not_undo_an_earlier_one(stores, twitch, channel):
    vod = twitch.go_live(channel, started_ago=4000)
    catalog(stores)
    vod.games_are_blank = True
    catalog(stores)
    assert (standing(stores, vod), row_of(stores, "vods", vod_id=vod.id)["eligible"]) == (("confirmed", 1), True)


def test_chapters_that_are_always_null_give_way_to_the_game(stores, twitch, channel):
    whole = twitch.add_vod(channel, duration=600)
    mixed = twitch.add_vod(channel, duration=600, chapters=[(0, CHATTING), (10, BAZAAR)])
    whole.chapters_fail = mixed.chapters_fail = True
    for _ in range(TRIES_FOR_CHAPTERS - 1):
        assert (catalog(stores), standing(stores, whole)) == ([], ("unknown", 2))
    assert (catalog(stores), standing(stores, mixed)) == ([f"{whole.id}_000000_000600"], ("none", 0))
    mixed.chapters_fail = False
    assert catalog(stores) == [f"{mixed.id}_000010_000600"]


@pytest.mark.parametrize("stated", [0, 20, 4000])
def test_the_playlist_overrules_the_stated_length(stores, twitch, channel, vod_folder, stated):
    vod = twitch.add_vod(channel, media=vod_folder, chapters=[(0, CHATTING), (30, BAZAAR)])
    vod.stated_seconds = stated
    assert catalog(stores) == [f"{vod.id}_000030_000060"]


def test_a_vod_planned_while_its_playlist_was_away_gets_the_rest_and_its_edge_again(
    stores, twitch, channel, vod_folder
):
    vod = twitch.add_vod(channel, media=vod_folder)
    vod.stated_seconds = 20
    twitch.faults.add(host="usher.ttvnw.net")
    (first,) = catalog(stores)
    attempt(stores, first)
    twitch.faults.clear()
    assert catalog(stores) == [f"{vod.id}_000020_000060"]
    assert row_of(stores, "chunks", chunk_key=first)["state"] == "pending"


def test_seconds_that_the_playlist_never_held_stop_being_a_gap(stores, twitch, channel, vod_folder):
    vod = twitch.add_vod(channel, media=vod_folder)
    vod.stated_seconds = 600
    twitch.faults.add(host="usher.ttvnw.net")
    (key,) = catalog(stores)
    assert "shorter than listed" in attempt(stores, key, end=60).problem
    twitch.faults.clear()
    catalog(stores)
    assert finish(stores, key, end=60).problem is None
