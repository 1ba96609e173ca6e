import gzip
from dataclasses import replace
from pathlib import Path

import pytest

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.pipeline.publishing import holding, moderation
from bazaarghost_dagster.pipeline.upkeep import ndjson
from bazaarghost_dagster.pipeline.upkeep.exports import Restored, import_export, is_export
from bazaarghost_dagster.pipeline.upkeep.ndjson import read_videos
from bazaarghost_dagster.pipeline.upkeep.pruning import prune
from bazaarghost_dagster.pipeline.upkeep.selection import Rule
from bazaarghost_dagster.stores.control import held_names, streamers, vods
from sfot.cards.records import BoardCard
from sfot.records import UnseenFight
from tests.support.indexing import seen
from tests.support.lake import FORMAT_1, query, waiting_chunks


def export(index, kind="ndjson"):
    return Path(prune(index.stores, Rule(keep=0), kind=kind).export)


def lake_rows(index, vod):
    lake, ids = index.stores.lake, [vod.id, index.channel.id]
    return [
        lake.scans.read(ids, crops=True),
        lake.checks.read(ids),
        *(read(index.control, ids) for read in (streamers.read, vods.read, vods.segments)),
    ]


def test_an_import_undoes_a_prune_and_fills_an_empty_home_with_the_decisions_too(index, other):
    flagged = replace(seen(100.25, "Marr0w", crop=b"\xff\xd8\xfe"), flags=("unusual_characters",))
    [vod] = index.add([flagged, "Tavern", "Shy", None], title="Ünï\u2028\n\0")
    moderation.correct_name(index.stores, f"{vod.id}-100", "Marrow")
    moderation.set_removed(index.stores, f"{vod.id}-200", True)
    moderation.set_player_hidden(index.stores, "Shy", True)
    index.lose(vod)
    before, other.channel = lake_rows(index, vod), index.channel
    path = export(index)
    assert is_export(path)
    for home in (index, other):
        assert import_export(home.stores, path) == Restored(4, [f"{vod.id}_000000_001800"])
        assert import_export(home.stores, path) == Restored(0, [])
        assert lake_rows(home, vod) == before
        assert home.query("select flags from matchups where slot = 100") == [{"flags": ["unusual_characters"]}]

    other.publish()
    assert other.published() == {}
    other.regain(vod)
    other.publish()
    assert other.published() == {f"{vod.id}-100": "Marrow", f"{vod.id}-400": None}


def test_an_export_carries_each_hide_as_wide_as_it_was_and_a_public_address(index, other):
    vods = index.add(["Bill", "Bili", "Kai", "Kal"], ["Tavern"])
    moderation.hide_player(index.stores, "Bill")
    moderation.set_player_hidden(index.stores, "Kai", True, is_exact=False)
    moderation.set_video_hidden(index.stores, vods[1].id, True)
    moderation.set_public_address(index.stores, vods[1].id, "https://cdn.example/open.m3u8")
    index.lose(*vods)
    import_export(other.stores, export(index))
    other.regain(*vods)
    other.publish()
    assert other.published_names() == ["Bili"]
    assert other.query("select url from operator.public_addresses") == [{"url": "https://cdn.example/open.m3u8"}]


@pytest.mark.parametrize("stores_fixture", ["released_stores", "bare_stores"], ids=["its own home", "a new home"])
def test_an_export_of_the_release_comes_back_with_its_ids_decisions_and_crops(request, stores_fixture):
    stores = request.getfixturevalue(stores_fixture)
    assert import_export(stores, FORMAT_1 / "export.ndjson").matchups == 5
    found = "select slot, name, jpeg from archived_matchups left join stg_crops using (vod_id, slot) order by slot"
    assert [tuple(row.values()) for row in query(stores, found, ["2900000004"])] == [
        (100, "Marrow", b"\xff\xd8one"),
        (300, "Shy", None),
        (400, "Vesp", None),
        (500, None, None),
    ]
    assert query(stores, "select sum(gap_seconds) as gaps from stg_scans", ["2900000004"]) == [{"gaps": 0}]
    assert query(stores, "from operator.hidden_players") == [{"lower_name": "shy", "is_exact": False}]


def test_an_import_spares_a_rescan_but_never_overrules_one_or_a_later_decision(index):
    waiting, rescanned = index.add(["Marr0w"], ["Vesper"])
    moderation.correct_name(index.stores, f"{waiting.id}-100", "Wrong")
    index.lose(waiting, rescanned)
    path = export(index)
    index.regain(waiting, rescanned)
    index.scan(rescanned, "Newer")
    moderation.undo_corrections(index.stores, f"{waiting.id}-100")
    assert import_export(index.stores, path).matchups == 1
    index.publish()
    assert (index.published_names(), waiting_chunks(index.control)) == (["Marr0w", "Newer"], [])


def test_a_hidden_streamer_stays_hidden_in_a_new_home(index, other):
    [vod] = index.add(["Marrow"])
    moderation.set_streamer_hidden(index.stores, index.channel.id, True)
    index.lose(vod)
    import_export(other.stores, export(index))
    assert other.regain(vod).returned == 1
    assert (other.names(), other.names("searchable_matchups")) == (["Marrow"], [])


def test_files_saved_another_way_read_the_same_and_damaged_ones_store_nothing(index, other, tmp_path):
    index.lose(*index.add(["Marrow", "Quill"], ["Vesper"], title="Ünï"))
    original, path = export(index), tmp_path / "changed"
    text = original.read_text()
    lines = text.splitlines(keepends=True)
    for saved in (
        text.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        text.encode("utf-16"),
        gzip.compress(text.encode()),
    ):
        path.write_bytes(saved)
        assert is_export(path)
        assert list(read_videos(path)) == list(read_videos(original))

    damaged = {
        "line 5: it is not one whole JSON object": text[:-20],
        "cut short or edited": "".join(lines[:-1]),
        "line 1: this matchup does not follow": "".join(lines[1:]),
        "line 3: matchup .* is there twice": "".join([*lines[:2], *lines[1:]]),
        "line 2: rank: Input should be": text.replace('"gold"', '"tin"'),
        "line 2: flags: Input should be": text.replace('"flags":[]', '"flags":7'),
        "not the key of its chunk": text.replace('"end_second":1800', '"end_second":900'),
        "newer Bazaar Ghost": text.replace('"format":1', '"format":2'),
        "CSV export": "\ufeffmatchup_id,name\r\n",
    }
    for message, content in damaged.items():
        path.write_text(content)
        assert is_export(path)
        with pytest.raises(BadInput, match=message):
            import_export(other.stores, path)
    assert other.query("from stg_vods") == []

    path.write_text(text + text)
    assert import_export(other.stores, path).matchups == 3


def test_a_video_too_large_to_hold_is_refused(monkeypatch):
    monkeypatch.setattr(ndjson, "MAX_VIDEO_CHARACTERS", 500)
    with pytest.raises(BadInput, match="video 2900000004 is over the limit of 500"):
        list(read_videos(FORMAT_1 / "export.ndjson"))


@pytest.mark.parametrize("content", [b"", b'{"type":"detection"}\n', b"\xff\x00", None], ids=repr)
def test_other_files_are_not_exports(tmp_path, content):
    if content is not None:
        (tmp_path / "file").write_bytes(content)
    assert not is_export(tmp_path / "file")


def test_boards_and_unseen_fights_leave_with_a_prune_and_come_back_with_its_export(index, other):
    board = (BoardCard(2, 1, "a1", "=Anchor"), BoardCard(3, 3))
    [vod] = index.add([replace(seen(100, "Marrow"), board=board, streamer_board=(), hero="Vanessa", day=2)])
    lake = index.stores.lake
    [scan] = lake.scans.read([vod.id], crops=True)
    scan = replace(scan, fights_on_clock=2, unseen_fights=(UnseenFight(start=-3, end=9, day=1),), cards_digest="c0")
    lake.scans.replace([scan])
    index.lose(vod)
    path = export(index)
    assert [each.board for each in lake.scans.read([vod.id])[0].detections] == [None]
    import_export(other.stores, path)
    assert other.stores.lake.scans.read([vod.id], crops=True) == [scan]
    assert scan.detections[0].board == board
    assert "'=Anchor; ?" in export(other, "csv").read_text()


def test_an_export_carries_what_was_decided_of_held_names(index, other):
    widget, _, friend = index.add(["NewSub"] * 2, ["NewSub"] * 4, ["Friend"] * 4)
    index.publish()
    for each in held_names.listed(index.control):
        holding.decide(index.control, each, "released" if each.name == "Friend" else "kept_out")
    index.lose(widget, friend)
    import_export(other.stores, export(index))
    other.regain(widget, friend)
    other.publish()
    assert (other.published_names(), other.incidents()) == (["Friend"] * 4, [])
