from dataclasses import replace
from datetime import timedelta

import polars as pl
import pytest

from bazaarghost_dagster.base.records import Streamer, Vod
from bazaarghost_dagster.pipeline.catalog.streamers import store_streamers
from bazaarghost_dagster.pipeline.publishing import moderation
from bazaarghost_dagster.pipeline.publishing.modeling import build_models
from bazaarghost_dagster.platforms.registry import platform_named
from bazaarghost_dagster.stores.control import decisions, vods
from sfot.records import BoardCard
from tests.support.indexing import seen
from tests.support.lake import THEN, detection, query, scan

SECRET = "https://cdn.example/a.m3u8?token=secret"


def stored(stores, *columns):
    return pl.read_delta(stores.lake.path / "matchups").sort("matchup_id").select(columns).rows()


@pytest.mark.thorough
def test_the_stored_table_follows_renames_hides_and_availability(index):
    card = BoardCard(slot=2, size=1, id="c1", name="Fang")
    [vod] = index.add([replace(seen(100.7, "Marrow"), board=(card,), hero="Dooley")])
    index.publish()
    assert stored(index.stores, "streamer", "url", "is_public", "board", "hero") == [
        ("Lantern", f"https://www.twitch.tv/videos/{vod.id}?t=0h1m40s", True, [vars(card)], "Dooley")
    ]
    renamed = Streamer(index.channel.id, "lamp", "Lamp", retention_days=14)
    for change, expected in [
        (lambda: store_streamers(index.stores, [renamed]), True),
        (lambda: index.lose(vod), False),
        (lambda: index.regain(vod), True),
        (lambda: moderation.set_video_hidden(index.stores, vod.id, True), False),
        (lambda: moderation.set_video_hidden(index.stores, vod.id, False), True),
        (lambda: moderation.set_streamer_hidden(index.stores, index.channel.id, True), False),
    ]:
        change()
        index.publish()
        assert (stored(index.stores, "streamer", "is_public"), bool(index.published())) == (
            [("Lamp", expected)],
            expected,
        )


def test_a_hidden_players_matchup_is_not_public(index):
    index.add(["Marrow", "Shy"])
    moderation.hide_player(index.stores, "shy")
    assert index.names("(from matchups where is_public)") == index.names("searchable_matchups") == ["Marrow"]


def test_a_link_is_the_platforms_and_shows_no_secret_or_local_path(bare_stores):
    sources = {
        "1": ("twitch", "https://www.twitch.tv/videos/1"),
        "yt-a": ("youtube", "https://www.youtube.com/watch?v=a"),
        "hls-open": ("hls", "https://cdn.example/{0}.m3u8"),
        "hls-private": ("hls", SECRET),
        "hls-password": ("hls", "https://me:secret@cdn.example/a.m3u8"),
        "hls-hidden": ("hls", SECRET),
        "hls-mirrored": ("hls", SECRET),
        "file-1": ("file", "/home/me/video.mp4"),
    }
    control = bare_stores.control
    vods.register(control, [Vod(key, kind, None, url, None, THEN, 4000, False) for key, (kind, url) in sources.items()])
    decisions.set_video_hidden(control, "hls-hidden", True)
    decisions.set_public_address(control, "hls-mirrored", "https://example.org/watch#top")
    bare_stores.lake.scans.replace([scan(key, detection(3725.9, "Kai"), start=3600, end=4000) for key in sources])
    rows = query(bare_stores, "select vod_id, url, played_at from matchups")
    linked = {key: sources[key] for key in ("1", "yt-a", "hls-open")}
    assert {row["vod_id"]: row["url"] for row in rows if row["url"]} == {
        **{key: platform_named(bare_stores.home, kind).moment_url(url, 3725) for key, (kind, url) in linked.items()},
        "hls-mirrored": "https://example.org/watch#t=3725",
    }
    assert {row["played_at"] for row in rows} == {THEN + timedelta(seconds=3725.9)}


def test_an_older_home_gains_the_columns_at_its_next_publication(released_stores):
    build_models(released_stores)
    rows = stored(released_stores, "played_at", "is_public")
    assert {None in row for row in rows} == {False}
