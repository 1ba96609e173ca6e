"""Hides take the right people and videos, and no secret address goes out."""

import io
import json
import os
import subprocess
import sys
from dataclasses import asdict
from datetime import UTC, datetime
from itertools import product

import polars as pl
import pytest

from bazaarghost_dagster.base.errors import BadInput, PermanentError
from bazaarghost_dagster.base.names import visible
from bazaarghost_dagster.base.records import AvailabilityCheck, ChunkKey, Span, Vod
from bazaarghost_dagster.cli.ingest import ingest
from bazaarghost_dagster.cli.moderation import correct, hide, remove
from bazaarghost_dagster.pipeline.catalog.added import add_video, store_added
from bazaarghost_dagster.pipeline.catalog.saved_previews import Preview, saved_preview
from bazaarghost_dagster.pipeline.notifying.delivery import notify
from bazaarghost_dagster.pipeline.publishing.moderation import hide_player
from bazaarghost_dagster.pipeline.upkeep.backup import back_up
from bazaarghost_dagster.pipeline.upkeep.restore import restore
from bazaarghost_dagster.platforms.hls import without_secrets
from bazaarghost_dagster.stores.control import chunks, decisions
from bazaarghost_dagster.stores.control.database import MIGRATIONS, column, scalar
from bazaarghost_dagster.stores.lake.unpublished import with_unpublished
from sfot.records import VideoInfo
from tests.support.indexing import WINDOW, index, new_home, other, seen  # noqa: F401
from tests.support.messaging import discord, follow  # noqa: F401

# ruff: noqa: F811

BILLS = ["BILL", "Bili", seen(300, "Bi1l", confidence=0.89), seen(400, "Bil", state="partial"), "Billy"]


def in_notebook(index):
    return sorted(pl.read_delta(index.stores.lake.path / "matchups")["name"])


def mark_as_the_upgrade_does(index):
    index.control.execute((MIGRATIONS / "0014_hides.sql").read_text().split("\n\n")[-1])


def add_playlist(index, source, vod_id="hls-0a"):
    now = datetime.now(UTC)
    store_added(index.stores, Vod(vod_id, "hls", None, source, "Ranked", now, WINDOW, False), Span(0, WINDOW))
    index.scan_all({ChunkKey(vod_id, 0, WINDOW): ["Marrow"]})
    index.stores.lake.checks.append([AvailabilityCheck(vod_id, now, "available", "It plays.")])
    index.control.execute("delete from control.check_requests")


def test_a_hide_takes_the_name_and_doubtful_readings_but_no_other_player(index):
    [vod] = index.add([*BILLS, seen(600, "Bill", confidence=0.5)])
    index.allow_repeats("Bill")
    index.run(correct, f"{vod.id}-600", "B1ll")
    assert index.run(hide, "player", "@Bill\u034f").splitlines() == [
        "Hiding Bill takes 3 fights: BILL (1), Bi1l (1), Bil… (1).",
        "Look-alikes that stay, as they were read for sure or corrected: B1ll (1), Bili (1).",
        "Bill is hidden (3 matchups so far).",
    ]
    assert index.published_names() == in_notebook(index) == ["B1ll", "Bili", "Billy"]
    index.run(hide, "player", "bill", "--undo")
    assert len(index.published()) == len(in_notebook(index)) == 6
    with pytest.raises(BadInput, match="not hidden"):
        index.run(hide, "player", "bill", "--undo")


def test_a_name_that_matches_nothing_gets_near_names_and_is_hidden_ahead(index):
    [vod] = index.add(["Marorv", "Marory", "Marrow", "Tavern"])
    index.run(correct, f"{vod.id}-100", "Marorwind")
    index.run(remove, f"{vod.id}-200")
    said = index.run(hide, "player", "Marorw")
    assert "Near names: Marrow, Marorwind." in said
    assert "is hidden" not in said
    index.add(["marorw"])
    index.publish()
    assert index.published_names() == ["Marorwind", "Marrow", "Tavern"]


def test_a_name_is_hidden_whose_lower_case_python_and_sql_differ_on(index):
    index.add(["İpek", "ΟΔΟΣ", "Tavern"])
    for name in ("İpek", "ΟΔΟΣ"):
        assert "takes 1 fight" in index.run(hide, "player", name)
    assert index.published_names() == in_notebook(index) == ["Tavern"]


def test_a_decision_starts_without_the_platforms_clients():
    modules = "bazaarghost_dagster.cli.moderation, bazaarghost_dagster.cli.services.settings_check"
    loaded = subprocess.check_output([sys.executable, "-c", f"import sys, {modules}; print(*sys.modules)"], text=True)
    assert {"duckdb", "httpx", "urllib3"}.intersection(loaded.split()) == {"duckdb"}


class Terminal(io.BytesIO):
    def isatty(self):
        return True


def test_a_terminal_is_asked_first_and_a_dry_run_changes_nothing(index):
    index.add(["Marrow", "Tavern"])
    assert "takes 1 fight" in index.run(hide, "player", "Marrow", "--dry-run")
    assert "Nothing was changed" in index.run(hide, "player", "Marrow", input=Terminal(b"n\n"))
    assert decisions.hidden_players(index.control) == {}
    index.run(hide, "player", "Marrow", input=Terminal(b"y\n"))
    index.run(hide, "player", "Tavern", "--yes", input=Terminal())
    assert decisions.hidden_players(index.control) == {"marrow": True, "tavern": True}


@pytest.mark.parametrize("kept_in", ["postgres", "hidden.json"])
def test_an_earlier_hide_takes_what_it_took_and_leaves_the_lakes_table_and_previews(index, kept_in):
    index.add(BILLS)
    index.allow_repeats("Bill")
    index.publish()
    folder = index.home.folder("previews/7")
    plates = [{"name": name, "state": "complete", "confidence": 1.0} for name in ("Bili", "Tavern")]
    (sheet := folder / "contact-sheet.png").touch()
    (folder / "preview.json").write_text(json.dumps(asdict(Preview("u", 0, 60, plates, {"scale": 1}, str(sheet)))))
    os.utime(folder / "preview.json", (5, 5))

    if kept_in == "postgres":
        index.control.execute("insert into control.hidden_players (lower_name) values ('bill')")
        mark_as_the_upgrade_does(index)
    else:
        (index.home.path / "hidden.json").write_text('{"players": ["bill"], "streamers": []}')
    index.publish(everything=kept_in == "hidden.json")
    assert index.published_names() == in_notebook(index) == ["Billy"]
    preview = saved_preview(index.home, "7")
    assert ([plate["name"] for plate in preview.plates], preview.profile) == ([None, "Tavern"], {"scale": 1})
    assert (sheet.exists(), (folder / "preview.json").stat().st_mtime) == (False, 5)

    assert "undo it and hide again" in index.run(hide, "player", "Bill")
    assert index.published_names() == ["Billy"]
    index.run(hide, "player", "Bill", "--undo")
    index.run(hide, "player", "Bill")
    assert index.published_names() == ["Bili", "Billy"]


def test_an_earlier_hide_of_a_pasted_name_can_be_undone(index):
    decisions.hide_player(index.control, "bill\u034f", is_exact=False)
    index.run(hide, "player", "Bill", "--undo")
    assert decisions.hidden_players(index.control) == {}


def test_postgres_and_the_models_agree_on_what_a_hide_takes(index):
    names = ["KAI", "Kal", "K", "Ka", "K_a1", "Kaiser"]
    cases = product(names, ["complete", "partial"], [0.899, 0.9], ["kai"], [True, False])
    query = "select {}hide_takes(a, b, c, d, e) as taken from (values {}) as cases (a, b, c, d, e)"
    values = ", ".join(map(str, cases))
    in_models = [row["taken"] for row in index.query(query.format("", values))]
    assert in_models == column(index.control, query.format("control.", values))
    assert set(in_models) == {True, False}


def test_names_are_cleaned_as_the_search_database_cleans_them(index):
    text = "".join(map(chr, [*range(1, 0x900), *range(0x1100, 0x3200), *range(0xFE00, 0xFF60), 0xE0001]))
    assert visible(text) == scalar(index.control, "select search.visible(%s)", [text])


def test_a_hidden_video_leaves_search_and_the_backlog_until_it_is_undone(index):
    [vod] = index.catalog(chunks=2)
    index.scan(vod, "Marrow")
    index.add(["Tavern"])
    index.publish()
    waiting = "select count(*) from control.wanted_chunks where state = 'pending'"
    index.run(hide, "video", f"https://www.twitch.tv/videos/{vod.id}?t=1m")
    assert (index.published_names(), scalar(index.control, waiting)) == (["Tavern"], 0)
    assert not any(chunk.is_active for chunk in chunks.select(index.control, chunks.Selection(vod_ids=[vod.id])))
    with pytest.raises(PermanentError, match="video is hidden"):
        add_video(index.stores, vod.id, info=VideoInfo(platform="twitch", duration=2 * WINDOW, finished=True))
    index.run(hide, "video", vod.id, "--undo")
    assert (index.published_names(), scalar(index.control, waiting)) == (["Marrow", "Tavern"], 1)
    for arguments, message in (([vod.id, "--undo"], "not hidden"), (["hls-00"], "no such video")):
        with pytest.raises(BadInput, match=message):
            index.run(hide, "video", *arguments)


def test_hides_outlive_a_lost_database_each_as_wide_as_it_was(index, other, tmp_path):
    _, vod = index.add(BILLS, ["Tavern"])
    index.allow_repeats("Bill")
    back_up(index.stores, tmp_path / "backup.zip")
    index.run(hide, "player", "Bill")
    index.run(hide, "video", vod.id)
    (other.home.folder(".") / "hidden.json").write_bytes((index.home.path / "hidden.json").read_bytes())
    restore(other.home, tmp_path / "backup.zip", lambda: None, overwrite=True)
    other.publish()
    assert other.published_names() == ["Bili", "Billy"]


def test_a_damaged_copy_is_mended_from_postgres_and_refused_only_when_that_is_lost(index, other, tmp_path):
    index.add(["Shy", "Tavern"])
    back_up(index.stores, backup := tmp_path / "backup.zip")
    index.run(hide, "player", "Shy")
    whole = (copy := index.home.path / "hidden.json").read_bytes()
    for use in (
        lambda: index.publish(everything=True),
        lambda: restore(index.home, backup, lambda: None, overwrite=True),
    ):
        copy.write_bytes(whole[:15])
        use()
        assert (copy.read_bytes(), decisions.hidden_players(index.control)) == (whole, {"shy": True})

    (other.home.folder(".") / "hidden.json").write_bytes(whole[:15])
    with pytest.raises(BadInput, match="the only record of who is hidden"):
        restore(other.home, backup, lambda: None, overwrite=True)


@pytest.mark.parametrize("source", ["https://cdn.example/a.m3u8?token=SECRET", "https://me:SECRET@cdn.example/a.m3u8"])
def test_a_published_secret_leaves_on_upgrade_and_is_sent_to_nobody(index, discord, source):
    follow(index, "1", "Marrow")
    add_playlist(index, source)
    # So it is published as an earlier version did.
    decisions.set_public_address(index.control, "hls-0a", source)
    index.publish()
    assert index.in_search("select url from search.vods") == [source]
    index.control.execute("delete from control.public_addresses")
    mark_as_the_upgrade_does(index)

    assert (notify(index.stores).dropped, discord.messages_to("1")) == (1, [])
    index.publish()
    assert index.in_search("select url from search.vods union select name from search.names") == []
    assert [row["status"] for row in with_unpublished(index.home, [], "Marrow", {}, 5)] == ["private"]

    index.run(ingest, "hls-0a", "--public-url", "https://cdn.example/open.m3u8?v=2")
    assert index.in_search("select url from search.vods") == ["https://cdn.example/open.m3u8?v=2"]
    index.run(hide, "video", "https://cdn.example/open.m3u8?v=2#t=100")
    assert index.published() == {}


@pytest.mark.parametrize(
    ("source", "shown"),
    [
        ("https://cdn.example/a.m3u8?token=SECRET", "https://cdn.example/a.m3u8"),
        ("http://me:SECRET@cdn.example/@a.m3u8", "http://cdn.example/@a.m3u8"),
        ("https://www.youtube.com/watch?v=aBcDeFgHiJk", None),
        ("/videos/why?.mp4", None),
    ],
)
def test_an_address_is_logged_without_its_secrets(source, shown):
    assert without_secrets(source) == (shown or source)


@pytest.mark.parametrize(
    ("path", "is_signed"),
    [
        pytest.param("hdntl=exp=1~acl=%2f*~hmac=SECRET/a.m3u8", True, id="parameters"),
        pytest.param("v/bcdn_token%3DSECRET/a.m3u8", True, id="escaped parameter"),
        pytest.param("a.m3u8;SECRET", True, id="session"),
        pytest.param("expire/1/Sig/SECRET/a.m3u8", True, id="named part"),
        pytest.param("token/SECRET/a.m3u8", True, id="named first part"),
        pytest.param("eyJhbGciOiJSUzI1NiJ9.eyJzdWIiOiIxIn0.SECRET/manifest/video.m3u8", True, id="web token"),
        pytest.param("0f3a9c41d27be58860aa_lantern_4213/chunked/index-dvr.m3u8", False, id="id"),
        pytest.param("secrets-of-the-bazaar/signal.m3u8#t=100", False, id="words and a fragment"),
    ],
)
def test_a_signed_path_is_neither_published_nor_logged(index, path, is_signed):
    add_playlist(index, source := f"https://cdn.example/{path}")
    index.publish()
    assert index.published_names() == ([] if is_signed else ["Marrow"])
    assert without_secrets(source) == ("https://cdn.example/" if is_signed else source)


def test_a_hide_finds_a_doubtful_reading_whatever_its_first_letter(index):
    index.add(*([seen(100, read, confidence=0.5)] for read in ("_Marrow", "rnarrow", "MARROVV", "Narrow", "Éclair")))
    assert "(3 matchups so far)" in index.run(hide, "player", "Marrow")
    assert "(1 matchup so far)" in index.run(hide, "player", "éclair")


def test_no_file_of_matchups_keeps_a_hidden_name_once_the_lake_is_free(index):
    def names_on_disk():
        files = (index.home.path / "lake/matchups").glob("*.parquet")
        return {name for path in files for name in pl.read_parquet(path)["name"]}

    index.add(["Shyguy", "Marrow"])
    index.publish()
    hide_player(index.stores, "Shyguy")
    with index.stores.lake.reading():
        index.publish()
    assert "Shyguy" in names_on_disk()
    index.publish()
    assert names_on_disk() - {None} == {"Marrow"}
