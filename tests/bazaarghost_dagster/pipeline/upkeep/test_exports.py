import gzip
from pathlib import Path

import pytest

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.pipeline.publishing import moderation
from bazaarghost_dagster.pipeline.scanning.backlog import next_chunks
from bazaarghost_dagster.pipeline.upkeep.exports import import_export, is_export
from bazaarghost_dagster.pipeline.upkeep.ndjson import read_videos
from bazaarghost_dagster.pipeline.upkeep.pruning import prune
from bazaarghost_dagster.pipeline.upkeep.selection import Rule
from bazaarghost_dagster.stores.lake.tables import TABLES
from tests.support.indexing import seen


def export(index, kind="ndjson"):
    return Path(prune(index.stores, Rule(keep=0), kind=kind).export)


def lake_rows(index, vod):
    ids = [vod.id, index.channel.id]
    return [sorted(index.stores.lake.read(table, ids), key=lambda row: [row[k] for k in table.key]) for table in TABLES]


def test_an_import_undoes_a_prune_and_fills_an_empty_home_with_the_decisions_too(index, other):
    [vod] = index.add([seen(100.25, "Marr0w", crop=b"\xff\xd8\xfe"), "Tavern", "Shy", None], title="Ünï\u2028\n\0")
    moderation.correct_name(index.stores, f"{vod.id}-100", "Marrow")
    moderation.set_removed(index.stores, f"{vod.id}-200", True)
    moderation.set_player_hidden(index.stores, "Shy", True)
    index.lose(vod)
    before, other.channel = lake_rows(index, vod), index.channel
    path = export(index)
    assert is_export(path)
    for home in (index, other):
        assert [import_export(home.stores, path), import_export(home.stores, path)] == [4, 0]
        assert lake_rows(home, vod) == before

    other.publish()
    assert other.published() == {}
    other.regain(vod)
    other.publish()
    assert other.published() == {f"{vod.id}-100": "Marrow", f"{vod.id}-400": None}


def test_an_import_spares_a_rescan_but_never_overrules_one_or_a_later_decision(index):
    waiting, rescanned = index.add(["Marr0w"], ["Vesper"])
    moderation.correct_name(index.stores, f"{waiting.id}-100", "Wrong")
    index.lose(waiting, rescanned)
    path = export(index)
    index.regain(waiting, rescanned)
    index.scan(rescanned, "Newer")
    moderation.restore_name(index.stores, f"{waiting.id}-100")
    assert import_export(index.stores, path) == 1
    index.publish()
    assert (index.published_names(), next_chunks(index.control, "backlog", 9)) == (["Marr0w", "Newer"], [])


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
    assert import_export(other.stores, path) == 3


@pytest.mark.parametrize("content", [b"", b'{"type":"detection"}\n', b"\xff\x00", None], ids=repr)
def test_other_files_are_not_exports(tmp_path, content):
    if content is not None:
        (tmp_path / "file").write_bytes(content)
    assert not is_export(tmp_path / "file")
