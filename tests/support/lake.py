"""Records for a lake, and a home as release 0.1.0 left it."""

import json
import subprocess
import sys
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest

from bazaarghost_dagster.base.records import AvailabilityCheck, ChunkKey, Scan, StoredDetection, Vod
from bazaarghost_dagster.stores import Stores, open_stores
from bazaarghost_dagster.stores.control import chunks, dump, vods
from bazaarghost_dagster.stores.lake.warehouse import fetch, open_warehouse

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format_1"
FORMAT_2 = FORMAT_1.with_name("format_2")
THEN = datetime(2026, 3, 1, tzinfo=UTC)

# Runs a statement on `stores`, and kills itself with SIGKILL at the given call of a function of `os`.
_DYING = """
import itertools, os, signal, sys
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores import open_stores
statement, function, fatal = sys.argv[1:]
real, calls = getattr(os, function), itertools.count(1)
def dying(*arguments, **options):
    if next(calls) == int(fatal):
        os.kill(os.getpid(), signal.SIGKILL)
    return real(*arguments, **options)
with open_stores(Home.from_environment()) as stores:
    setattr(os, function, dying)
    exec(statement)
"""


def start(home, statement, dying_at=("fsync", 0)):
    function, call = dying_at
    return subprocess.Popen(
        [sys.executable, "-c", _DYING, statement, function, str(call)], env=home.child_environment()
    )


def detection(time, name, **fields):
    usual = {"slot": int(time), "state": "complete", "rank": None, "confidence": 0.9}
    return StoredDetection(time=time, name=name, **usual | fields)


def scan(vod_id, *found, start=0, end=1800, gaps=()):
    """A detection may be just a name, which is seen at 100 s, 200 s... into the chunk. Its crop is its name."""
    detections = tuple(
        detection(start + 100 * place, each) if isinstance(each, str) else each
        for place, each in enumerate(found, start=1)
    )
    crops = {each.slot: each.name.encode() for each in detections if each.name}
    return Scan(ChunkKey(vod_id, start, end), THEN, 1, None, tuple(gaps), detections, crops)


def add_playing_vod(stores, vod_id, source="https://www.twitch.tv/videos/1"):
    vods.register(stores.control, [Vod(vod_id, "twitch", None, source, None, THEN, 3600, True)])
    stores.lake.checks.append([AvailabilityCheck(vod_id, THEN, "available", "It plays.")])


def query(stores, sql, vod_ids=None):
    with open_warehouse(stores, vod_ids) as session:
        return fetch(session, sql)


def in_notebook(home):
    """Names by matchup id, as any Delta reader sees them."""
    return dict(pl.read_delta(home.path / "lake" / "matchups").select("matchup_id", "name").rows())


def values_on_disk(home):
    """Every name and picture in any file of the lake, current or not, and the text of its logs."""
    lake = home.path / "lake"
    frames = [pl.read_parquet(path, glob=False) for path in lake.rglob("*.parquet")]
    return repr([frame.rows() for frame in frames]) + "".join(path.read_text() for path in lake.rglob("*.json"))


def waiting_chunks(control):
    return chunks.next_due(control, limit=99, max_attempts=5)


def reopened(stores):
    return Stores(stores.home, stores.control)


def expected_of_release():
    return json.loads((FORMAT_1 / "expected.json").read_text())


@pytest.fixture
def bare_stores(home):
    with open_stores(home) as stores:
        yield stores


def install_release(stores, fixture):
    """Make the home what a release left, with Postgres migrated since. The lake is not yet open."""
    control = stores.control
    with zipfile.ZipFile(fixture / "backup.zip") as backup:
        backup.extractall(stores.home.path, [name for name in backup.namelist() if name.startswith("lake/")])
        manifest = json.loads(backup.read("manifest.json"))
        with dump.loading(control), dump.schema_as_of(control, manifest["migrations"]):
            names = [name for name in dump.columns_by_table(control) if name.startswith("control.")]
            dump.empty(control, names)
            for name in names:
                dump.copy_in(control, name, manifest["tables"][name]["columns"], backup.open(f"postgres/{name}.tsv"))
            dump.advance_sequences(control, manifest["sequences"])
    (stores.home.path / "lake" / "FORMAT").write_text(f"{manifest['lake_format']}\n")


@pytest.fixture
def released_stores(bare_stores):
    install_release(bare_stores, FORMAT_1)
    return bare_stores
