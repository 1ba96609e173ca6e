"""Whatever happens, in whatever order, search ends up showing the matchups of the videos that play, and none is lost.

A crash is an exception that nothing handles, raised just before or after a chosen lasting effect: a commit or vacuum
in the lake, a statement in Postgres, or a call to the search database.
"""

import os
import random
from contextlib import suppress
from pathlib import Path

import psycopg
import pytest
from deltalake import DeltaTable

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.base.records import ChunkKey
from bazaarghost_dagster.pipeline.availability.sweep import sweep
from bazaarghost_dagster.pipeline.publishing import moderation
from bazaarghost_dagster.pipeline.scanning.backlog import requeue
from bazaarghost_dagster.pipeline.upkeep.exports import import_export
from bazaarghost_dagster.pipeline.upkeep.ndjson import read_videos
from bazaarghost_dagster.pipeline.upkeep.pruning import prune
from bazaarghost_dagster.pipeline.upkeep.selection import Rule
from bazaarghost_dagster.stores.control import leases
from bazaarghost_dagster.stores.control.database import column
from tests.support.indexing import WINDOW, seen
from tests.support.lake import in_notebook, waiting_chunks
from tests.support.variants import mostly_thorough

SEEDS = range(int(os.environ.get("LIFECYCLE_SEEDS", "3")))
STEPS = 40
WEIGHTS = {"scan": 4, "rescan": 2, "delete": 3, "bring_back": 2, "sweep": 4, "publish": 3, "prune": 4}
WEIGHTS |= {"compact": 1, "reimport": 1, "correct": 1, "toggle_twitch": 1, "toggle_search": 1}


class Crash(BaseException):
    pass


class Fuse:
    """Blows at the `left`th chance."""

    def __init__(self, monkeypatch):
        self.left = None
        self._guard(monkeypatch, Path, "replace", lambda *_: True)
        self._guard(monkeypatch, DeltaTable, "create_write_transaction", lambda *_: True)
        self._guard(monkeypatch, DeltaTable, "vacuum", lambda *_: True)
        self._guard(monkeypatch, psycopg.Connection, "execute", lambda _, query, *__: self._changes(str(query)))

    def burn(self):
        if self.left is not None:
            self.left -= 1
            if self.left <= 0:
                raise Crash  # and again at every later chance, as the dead do no cleaning up

    @staticmethod
    def _changes(query):
        return any(word in query for word in ("insert ", "update ", "delete ", "publish_"))

    def _guard(self, monkeypatch, owner, method, lasts):
        real = getattr(owner, method)

        def guarded(*arguments, **options):
            if not lasts(*arguments):
                return real(*arguments, **options)
            self.burn()
            result = real(*arguments, **options)
            self.burn()
            return result

        monkeypatch.setattr(owner, method, guarded)


class World:
    """Does things to a home, and knows the truth: each chunk shows two players, read a little differently each time."""

    def __init__(self, index, calls, rng):
        self.index, self.calls, self.rng = index, calls, rng
        self.vods = {vod.id: vod for vod in index.catalog(4, chunks=2)}
        self.gone, self.ids = set(), {}
        self.twitch_down = self.search_down = False

    def players(self, chunk):
        return {f"p{chunk.vod_id[-2:]}x{chunk.start + second}": chunk.start + second for second in (100, 900)}

    def scan(self, limit=3):
        keys = map(ChunkKey.parse, waiting_chunks(self.index.control)[:limit])
        found = {
            chunk: [seen(at + self.rng.uniform(-2, 2), name, crop=b"j") for name, at in self.players(chunk).items()]
            for chunk in keys
            if chunk.vod_id not in self.gone
        }
        if found:
            self.index.scan_all(found)

    def rescan(self):
        chunk = self.rng.choice([0, 1])
        if playing := sorted(self.vods.keys() - self.gone):
            requeue(self.index.control, [str(ChunkKey(self.rng.choice(playing), chunk * WINDOW, (chunk + 1) * WINDOW))])
            self.scan()

    def delete(self):
        vod_id = self.rng.choice(sorted(self.vods))
        self.index.twitch.delete_vod(self.vods[vod_id])
        self.gone.add(vod_id)
        self.sweep()

    def bring_back(self):
        if self.gone:
            vod_id = self.rng.choice(sorted(self.gone))
            self.index.twitch.restore_vod(self.vods[vod_id])
            self.gone.remove(vod_id)

    def sweep(self):
        sweep(self.index.stores, self.rng.choice(["requested", "due", "all", "all"]))

    def publish(self):
        with suppress(TransientError):
            self.index.publish()

    def prune(self):
        prune(self.index.stores, Rule(keep=self.rng.choice([0, 0, 4]), order=self.rng.choice(["age", "value"])))

    def compact(self):
        self.index.stores.lake.compact()

    def reimport(self):
        if exports := self.exports():
            import_export(self.index.stores, self.rng.choice(exports))

    def correct(self):
        if matchups := self.index.query("select matchup_id from matchups order by all"):
            matchup_id = self.rng.choice(matchups)["matchup_id"]
            moderation.correct_name(self.index.stores, matchup_id, f"fixed{self.rng.randrange(99)}")

    def toggle_twitch(self):
        self.twitch_down = not self.twitch_down
        self.index.twitch.faults.clear()
        if self.twitch_down:
            self.index.twitch.faults.add(host=self.rng.choice(["api.twitch.tv", "gql.twitch.tv"]), status=503)

    def toggle_search(self):
        self.search_down = not self.search_down
        self.calls.fail_after = lambda function: self.search_down and self.rng.random() < 0.5

    def exports(self):
        return sorted((self.index.home.path / "exports").glob("*.ndjson"), key=lambda path: path.stat().st_mtime_ns)

    def recover(self):
        """What the reaper does after a crash."""
        for lease_id in column(self.index.control, "select lease_id::text from control.leases"):
            leases.release(self.index.control, lease_id)

    def note_detections(self):
        """Every detection ever stored keeps its id. Returns those now in the lake."""
        rows = self.index.query("select name, vod_id || '-' || slot as id from stg_detections")
        for row in rows:
            assert self.ids.setdefault(row["name"], row["id"]) == row["id"]
        return {row["name"] for row in rows}

    def settle(self):
        """The outages end and the daemon's routine runs. There is no full comparison to cover up a missed change."""
        self.index.twitch.faults.clear()
        self.search_down = False
        sweep(self.index.stores, "all")
        self.scan(limit=99)
        sweep(self.index.stores, "requested")
        assert self.index.publish().mismatched == []


@pytest.mark.parametrize("seed", mostly_thorough(SEEDS, 0))
def test_search_shows_exactly_the_available_and_no_detection_is_lost(seed, index, calls, monkeypatch):
    index.home.values["BAZAARGHOST_PUBLISH_CROPS"] = "true"
    rng, fuse = random.Random(seed), Fuse(monkeypatch)
    world = World(index, calls, rng)
    world.scan(limit=5)
    world.note_detections()
    for action in rng.choices(list(WEIGHTS), list(WEIGHTS.values()), k=STEPS):
        fuse.left = rng.randint(1, 16) if rng.random() < 0.4 else None
        try:
            getattr(world, action)()
        except Crash:
            print("crash in", end=" ")
        fuse.left = None
        print(action)
        world.recover()
        if action in ("scan", "rescan"):
            world.note_detections()
    world.settle()

    in_lake = world.note_detections()
    playing = [ChunkKey(vod_id, start, 0) for vod_id in world.vods.keys() - world.gone for start in (0, WINDOW)]
    shown = {world.ids[name]: name for chunk in playing for name in world.players(chunk)}
    corrections = index.control.execute("select vod_id || '-' || slot as id, name from control.corrections")
    assert index.published() == shown | {row["id"]: row["name"] for row in corrections if row["id"] in shown}
    assert len(index.in_search("select slot from search.crops")) == len(shown)
    modeled = index.query("select matchup_id, name from matchups")
    assert in_notebook(index.home) == {row["matchup_id"]: row["name"] for row in modeled}
    exported = {matchup.name for path in world.exports() for video in read_videos(path) for matchup in video.matchups}
    assert in_lake | exported == world.ids.keys()
