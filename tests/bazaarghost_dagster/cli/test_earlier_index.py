"""The tables are written by Postgres's own COPY, or as Supabase's dashboard or a spreadsheet would save them."""

import csv
import io
import tracemalloc

import pytest

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.cli.importing import import_
from bazaarghost_dagster.pipeline.notifying.delivery import notify
from bazaarghost_dagster.pipeline.scanning.backlog import outdated
from bazaarghost_dagster.pipeline.upkeep.earlier_index.tables import read_tables
from bazaarghost_dagster.stores import forgotten
from bazaarghost_dagster.stores.control import chunks, followers, streamers
from bazaarghost_dagster.stores.control.database import column
from tests.support.indexing import seen
from tests.support.pipeline import catalog

TABLES = {
    "streamers": """(values ({on}, 'old_name', 'Old', true, 2), ({off}, 'sleeper', 'Sleeper', false, 1))
        as t (id, login, display_name, processing_enabled, sfot_profile_id)""",
    "sfot_profiles": """(values (1, array[0.5726, 0.7333, 0.35, 0.1125], null, null::timestamptz, null::timestamptz),
        (2, array[0.4, 0.6, 0.25, 0.08], 0.5, '2026-01-05 00:00Z', null))
        as t (id, crop_region, custom_edge, from_date, to_date)""",
    "vods": """(values (1, {on}, '{plays}', E'Runs, "ranked"\\nü', 3600, 'completed', array[0, 3600], 'unavailable'),
        (2, {off}, '99', 'Gone', 3600, 'completed', array[600, 1200], 'available'),
        (3, {on}, '{partial}', null, 3600, 'partial', null, 'available'))
        as t (id, streamer_id, source_id, title, duration_seconds, status, bazaar_chapters, availability),
        (values (date_trunc('hour', now()) - interval '1 day')) as u (published_at)""",
    "detections": """(values (1, 'Marr0w', 'gold', 100, 0.8, false), (1, 'Marrow', 'gold', 110, 0.99, false),
        (1, 'Unsure', null, 500, 0.7, false), (1, 'Cover', 'Legend', 2000, 0.9, true),
        (1, 'null', null, 2500, 1, false),
        (2, 'Archived', 'silver', 30, 0.9, false), (3, 'Halfway', null, 40, 0.9, false))
        as t (vod_id, username, rank, frame_time_seconds, confidence, truncated)""",
    "notification_subscriptions": """(values ('700000000000000001', 'marrow', true, 'both', '9'),
        ('700000000000000002', 'marrow', false, 'dm', null))
        as t (discord_user_id, username, enabled, notify_type, guild_id)""",
    "server_channels": "(values ('9', '90')) as t (guild_id, channel_id)",
}


@pytest.fixture
def folder(index, discord, tmp_path):
    on, off = index.twitch.add_channel("lantern"), index.twitch.add_channel("sleeper")
    plays, partial = (index.twitch.add_vod(on) for _ in range(2))
    (folder := tmp_path / "earlier").mkdir()
    for name, rows in TABLES.items():
        query = rows.format(on=on.id, off=off.id, plays=plays.id, partial=partial.id)
        with index.control.cursor().copy(f"copy (select * from {query}) to stdout (format csv, header)") as copy:
            (folder / f"{name}.csv").write_bytes(b"".join(copy))
    return folder


def everything(index):
    tables = ("streamers", "vods", "chunks", "follows", "server_channels")
    return [column(index.control, f"select row::text from control.{table} as row order by 1") for table in tables]


def test_the_index_comes_over_once_and_tells_nobody(index, discord, folder):
    counts = "2 new streamers (1 vetted, 1 profile), 3 VODs with 5 matchups, 1 followed name and 1 server channel."
    assert index.run(import_, folder, "--dry-run") == f"Would import {counts}\n"
    assert not any(everything(index))

    assert index.run(import_, folder) == f"Imported {counts}\nSearchable: 2 VODs. Archived as gone: 1.\n"
    assert index.published_names() == ["Cover", "Halfway", "Marrow", "null"]
    assert index.names("archived_matchups") == ["Archived"]
    vetted, sleeper = streamers.find(index.control)
    assert (vetted.login, bool(vetted.vetted_at), sleeper.vetted_at) == ("lantern", True, None)
    [period] = streamers.profile_of(index.control, vetted.streamer_id)["periods"]
    profile = {"region": [0.35, 0.55, 0.65, 0.73], "scale": 0.85, "covered_from": 0.525}
    assert period == {"from": "2026-01-05", "to": None, "profile": profile}

    streamers.unvet(index.control, vetted.streamer_id)
    followers.forget(index.control, "discord", "700000000000000002")
    before = everything(index)
    assert "0 new streamers (0 vetted, 0 profiles), 0 VODs" in index.run(import_, folder)
    assert everything(index) == before

    streamers.vet(index.control, vetted.streamer_id)
    assert len(catalog(index.stores)) == 1, "only the half of the partial VOD that had no matchup is new"
    planned = chunks.select(index.control, chunks.Selection([vetted.streamer_id]))
    done = [chunk for chunk in planned if chunk.state == "done"]
    assert (len(planned), len(done), set(map(id, done)) <= set(map(id, outdated(index.stores, planned)))) == (
        4,
        2,
        True,
    )

    index.scan_all({chunks.ChunkKey(done[0].vod_id, 0, 1800): [seen(93, "Marrow")]})
    index.publish()
    assert notify(index.stores).sent == 0
    index.add(["Marrow"])
    index.publish()
    assert notify(index.stores).sent == 2


@pytest.mark.parametrize(("delimiter", "encoding"), [(",", "utf-8-sig"), (";", "cp1252"), ("\t", "utf-16")])
def test_other_ways_of_saving_give_the_same(folder, tmp_path, delimiter, encoding):
    words = {"t": "true", "f": "FALSE"}
    for path in folder.iterdir():
        with (tmp_path / f"{path.stem}_rows.csv").open("w", encoding=encoding, newline="") as saved:
            for row in csv.reader(io.StringIO(path.read_text(), newline="")):
                cells = [words.get(cell, cell).replace("{", "[").replace("}", "]") for cell in row]
                csv.writer(saved, delimiter=delimiter).writerow(cells)
    assert rows_in(tmp_path) == rows_in(folder)


def rows_in(folder):
    tables = read_tables(folder)
    names = ("streamers", "profiles", "vods", "detections", "subscriptions", "server_channels", "problems")
    return [list(getattr(tables, name)) for name in names]


def test_the_newer_tables_give_profiles_and_days_and_what_is_left_out_is_named(index, folder):
    (folder / "streamers.csv").write_text((folder / "streamers.csv").read_text().replace("sfot", "sfde"))
    profiles = (folder / "sfot_profiles.csv").rename(folder / "profiles.csv")
    [(streamer, plays)] = [(row.streamer_id, row.source_id) for row in read_tables(folder).vods if row.id == "1"]
    (folder / "vods.csv").write_text(
        "id,streamer_id,source,source_id,duration_seconds,published_at,status\n"
        f"1,{streamer},twitch,{plays},3600,2026-12-30 12:00Z,completed\n"
        "2,,youtube,12345678901,600,2026-12-30 12:00Z,completed\n"
    )
    (folder / "detections.csv").write_text(
        "vod_id,username,frame_time_seconds,confidence,igd\n1,Marr0w,100,0.8,7\n1,Marrow,110,0.9,\n2,Tube,5,0.9,1\n"
    )
    said = index.run(import_, folder, "--dry-run").splitlines()
    assert [line.partition(":")[0].partition(". ")[0] for line in said[:3]] == [
        "Left profiles.csv unread",
        "Left out 1 video from outside Twitch",
        "Without sfot_profiles.csv or sfde_profiles.csv no profile can be imported",
    ]
    profiles.rename(folder / "sfde_profiles_rows.csv")
    assert "(1 vetted, 1 profile), 1 VOD with 1 matchup" in index.run(import_, folder)
    assert index.query("select name, day from searchable_matchups") == [{"name": "Marrow", "day": 7}]


def test_whoever_asked_to_be_forgotten_is_not_imported(index, folder):
    forgotten.note(index.home, "discord", "700000000000000001", [forgotten.EVERY_NAME])
    assert "0 followed names" in index.run(import_, folder, "--dry-run")


def test_detections_are_not_held_in_memory(tmp_path):
    rows = (f"{at % 400},Name{at},{at},0.9\n" for at in range(8_000))
    (tmp_path / "detections.csv").write_text("vod_id,username,frame_time_seconds,confidence\n" + "".join(rows))
    tracemalloc.start()
    try:
        tables = read_tables(tmp_path)
        held, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (len(tables.detections), held < 300_000, peak < 3_000_000) == (8_000, True, True)


def test_bad_rows_are_named_and_any_table_may_be_missing(index, folder, capsys):
    with (folder / "detections.csv").open("a") as rows:
        rows.write("1,Late,gold,soon,0.9,f\n77,Orphan,gold,5,0.9,f\n1,Short\n")
    (folder / "server_channels.csv").write_text("guild_id,channel_id\n9.00E+17,90\n")
    for name in ("streamers", "sfot_profiles"):
        (folder / f"{name}.csv").unlink()
    with pytest.raises(BadInput, match="4 rows could not be used; the rest is imported"):
        import_.main([str(folder)], obj=index.home, standalone_mode=False)
    assert capsys.readouterr().out.splitlines()[:4] == [
        "Skipped detections.csv, line 9: frame_time_seconds cannot be 'soon'.",
        "Skipped detections.csv, line 11: it has 2 cells where there are 6 columns.",
        "Skipped server_channels.csv, line 2: guild_id cannot be '9.00E+17', which a spreadsheet has rounded.",
        "Skipped detections.csv, line 10: vods.csv has no usable row with the id '77'.",
    ]
    assert (len(index.published()), streamers.vetted_ids(index.control)) == (4, [])

    (folder / "server_channels.csv").unlink()
    mended = (folder / "detections.csv").read_text().replace("soon", "900").replace("77,Orphan", "1,Orphan")
    (folder / "detections.csv").write_text(mended.replace("1,Short\n", ""))
    assert "1 VOD with 2 matchups" in index.run(import_, folder)
    assert {"Late", "Marrow", "Orphan"} <= set(index.published_names())


def test_a_spreadsheets_numbers(tmp_path):
    rows = ["sep=;", "Vod Id;Username;Frame Time Seconds;Confidence", "1.0;1,5;100;0,9", "1;Kai;1.510;0,9"]
    (tmp_path / "detections.csv").write_text("\n".join(rows))
    tables = read_tables(tmp_path)
    assert [(row.name, row.confidence) for row in tables.detections.under("1")] == [("1,5", 0.9)]
    assert tables.problems[0].startswith("detections.csv, line 4: frame_time_seconds is 1.510, which could be")
