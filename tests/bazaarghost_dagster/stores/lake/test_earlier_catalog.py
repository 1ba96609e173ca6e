"""The releases kept titles, avatars and segments only in the lake."""

import json
from dataclasses import replace

import pytest
from click.testing import CliRunner

from bazaarghost_dagster.base.errors import LakeDamaged
from bazaarghost_dagster.cli.backup import restore
from bazaarghost_dagster.cli.repair import repair
from bazaarghost_dagster.cli.sql import sql
from bazaarghost_dagster.stores.control import vods
from tests.support.damage import delete, flip_a_bit
from tests.support.indexing import Index
from tests.support.lake import FORMAT_1, FORMAT_2, install_release, reopened

RELEASES = pytest.mark.parametrize("release", [FORMAT_1, FORMAT_2], ids=lambda path: path.name)
IN_SEARCH = """
    select array[title, url, expires_at::text, duration::text, avatar_url]
    from search.vods left join search.streamers on streamers.id = streamer_id order by vods.id
"""


def assert_whole(home, release):
    released = json.loads((release / "expected.json").read_text())["tables"]
    for name in ("stg_streamers", "stg_vods", "stg_segments"):
        assert (
            json.loads(CliRunner().invoke(sql, [f"from {name} order by all", "--json"], obj=home).stdout)
            == released[name]
        )


@RELEASES
def test_a_released_home_keeps_its_whole_catalog_and_no_longer_needs_those_tables(bare_stores, release):
    install_release(bare_stores, release)
    for name in ("streamers", "vods", "segments"):
        delete(bare_stores.lake.path / name)
    assert_whole(bare_stores.home, release)


@pytest.mark.thorough
@RELEASES
def test_so_does_its_backup(index, release):
    index.run(restore, release / "backup.zip")
    assert_whole(index.home, release)


def test_neither_a_lost_log_nor_damage_to_other_tables_costs_anything(bare_stores):
    install_release(bare_stores, FORMAT_2)
    lake = bare_stores.home.path / "lake"
    delete(lake / "vods" / "_delta_log")
    flip_a_bit(picture := max(lake.glob("crops/*.parquet")))
    assert_whole(bare_stores.home, FORMAT_2)
    assert picture.exists()


def test_what_was_listed_before_the_lake_was_first_opened_stands(bare_stores):
    install_release(bare_stores, FORMAT_2)
    [vod] = vods.read(bare_stores.control, ["2900000001"]).values()
    vods.register(bare_stores.control, [newer := replace(vod, title="Renamed", duration=9999)])
    assert bare_stores.lake.path.exists()
    assert vods.read(bare_stores.control, [vod.vod_id]) == {vod.vod_id: newer}


@pytest.mark.thorough
def test_rows_that_the_lake_had_lost_stay_in_search_and_a_repair_takes_them_from_there(index):
    index.run(restore, FORMAT_2 / "backup.zip")
    shown, lake = index.in_search(IN_SEARCH), index.home.path / "lake"
    spans = index.query("from stg_segments where vod_id = '2900000001'")
    delete(lake)
    install_release(index.stores, FORMAT_2)
    for name in ("streamers", "vods", "segments"):
        for path in lake.glob(f"{name}/*.parquet"):
            flip_a_bit(path)
    index = Index(reopened(index.stores), index.twitch)
    with pytest.raises(LakeDamaged, match="bazaarghost repair"):
        index.publish(everything=True)
    assert "Would catalog" in index.run(repair, "--dry-run")
    assert "Cataloged" in index.run(repair)
    index.publish(everything=True)
    assert index.in_search(IN_SEARCH) == shown
    assert "lake_damaged" not in index.incidents()
    assert index.query("from stg_segments where vod_id = '2900000001'") == spans
