"""Fill a home through the pipeline's real functions, with made-up worker results in place of video."""

import base64
from contextlib import contextmanager, nullcontext
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.records import ChunkKey, Lookup, Segments, Span, Streamer, Vod
from bazaarghost_dagster.pipeline.availability.sweep import sweep
from bazaarghost_dagster.pipeline.catalog.chunks import plan_chunks
from bazaarghost_dagster.pipeline.catalog.segments import store_segments
from bazaarghost_dagster.pipeline.catalog.streamers import store_streamers
from bazaarghost_dagster.pipeline.catalog.vods import store_vods
from bazaarghost_dagster.pipeline.publishing import publisher
from bazaarghost_dagster.pipeline.scanning.backlog import requeue
from bazaarghost_dagster.pipeline.scanning.recording import Recorder
from bazaarghost_dagster.platforms.twitch.platform import vod_url
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control import leases
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.lake.warehouse import fetch, open_warehouse
from bazaarghost_dagster.stores.postgres.connection import connect
from bazaarghost_dagster.stores.search.database import open_search_database
from sfot.records import Detection, Gap, Result
from tests.support.supabase import empty_search_database

WINDOW = 1800


def seen(time, name, *, state=None, confidence=0.9, crop=None):
    evidence = crop and base64.b64encode(crop).decode()
    state = state or ("complete" if name else "unreadable")
    return Detection(time=time, name=name, state=state, rank="gold", confidence=confidence, evidence=evidence)


class Index:
    """A home, and one vetted channel on the Twitch double."""

    def __init__(self, stores, double):
        self.stores, self.home, self.control, self.twitch = stores, stores.home, stores.control, double
        self.home.values.update(double.environment())
        self.channel = None

    def catalog(self, count=1, *, chunks=1, days_old=1, title="Ranked runs"):
        """Each VOD began an hour after the one before."""
        if self.channel is None:
            self.channel = self.twitch.add_channel("lantern")
            store_streamers(self.stores, [Streamer(self.channel.id, "lantern", "Lantern", retention_days=14)])
            self.control.execute("update control.streamers set vetted_at = now()")
        length, began = chunks * WINDOW, datetime.now(UTC) - timedelta(days=days_old, hours=count)
        vods = [self.twitch.add_vod(self.channel, duration=length) for _ in range(count)]
        listed = [
            Vod(vod.id, "twitch", self.channel.id, vod_url(vod.id), title, began + timedelta(hours=at), length, True)
            for at, vod in enumerate(vods)
        ]
        store_vods(self.stores, listed)
        whole = [Segments(vod.id, "confirmed", recorded_seconds=length, spans=(Span(0, length),)) for vod in vods]
        store_segments(self.stores, [Lookup(found, "sure") for found in whole])
        plan_chunks(self.stores)
        return vods

    def scan(self, vod, *found, chunk=0, gap=None):
        self.scan_all({ChunkKey(vod.id, chunk * WINDOW, (chunk + 1) * WINDOW): found}, gap)

    def scan_all(self, found_by_chunk, gap=None):
        """A detection may be just a name, which is seen at 100 s, 200 s... into the chunk."""
        keys = [str(chunk) for chunk in found_by_chunk]
        requeue(self.control, keys)
        lease = leases.claim(self.control, keys, "backlog", "local", 60)
        try:
            recorder = Recorder(self.stores, lease)
            for chunk, found in found_by_chunk.items():
                detections = [
                    each if isinstance(each, Detection) else seen(chunk.start + 100 * place, each)
                    for place, each in enumerate(found, start=1)
                ]
                gaps = (Gap(start=gap[0], end=gap[1], reason="muted"),) if gap else ()
                window = {"chunk": str(chunk), "source": chunk.vod_id, "start": chunk.start, "end": chunk.end}
                result = Result(status="gaps" if gap else "complete", gaps=gaps, worker_version=1, **window)
                recorder.record(result, detections)
        finally:
            leases.release(self.control, lease.id)

    def add(self, *found_by_vod, **details):
        """Catalog, scan and confirm a VOD for each list of detections, without publishing."""
        vods = self.catalog(len(found_by_vod), **details)
        self.scan_all({ChunkKey(vod.id, 0, WINDOW): found for vod, found in zip(vods, found_by_vod, strict=True)})
        sweep(self.stores, "requested")
        return vods

    def allow_repeats(self, *names):
        """Or a name is held back once it and its look-alikes are read in four of ten fights."""
        for name in names:
            self.control.execute("insert into control.held_names values (%s, %s, 'released')", [self.channel.id, name])

    def lose(self, *vods):
        for vod in vods:
            self.twitch.delete_vod(vod)
        return sweep(self.stores, "all", force=True)

    def regain(self, *vods):
        for vod in vods:
            self.twitch.restore_vod(vod)
        return sweep(self.stores, "all")

    def publish(self, **options):
        return publisher.model_and_publish(self.stores, **options)

    def query(self, query):
        with open_warehouse(self.stores) as session:
            return fetch(session, query)

    def names(self, model="matchups"):
        return sorted(row["name"] for row in self.query(f"select name from {model} where name is not null"))

    def in_search(self, query):
        """The first column of a query on the search database's own tables."""
        with self._search_connection() as connection:
            return column(connection, query)

    def erase_search(self):
        with self._search_connection() as connection:
            empty_search_database(connection)

    def _search_connection(self):
        url = self.home.values.get("SUPABASE_DB_URL")
        return connect(url) if url else nullcontext(self.control)

    def published(self):
        """Names by matchup id."""
        pairs = self.in_search(
            """
            select array[vods.id || '-' || slot, name] from search.matchups
            join search.vods on vods.ref = vod_ref left join search.names on names.ref = name_ref
            """
        )
        return dict(pairs)

    def published_names(self):
        return sorted(filter(None, self.published().values()))

    def incidents(self):
        return column(self.control, "select key from control.incidents where closed_at is null order by key")

    def run(self, command, *arguments, input=None):
        """A command's standard output. Its failures are raised."""
        result = CliRunner().invoke(
            command, list(map(str, arguments)), input, obj=self.home, catch_exceptions=False, standalone_mode=False
        )
        return result.stdout


class Calls(list):
    """The publisher's calls, as (function, arguments). The real database answers them."""

    # Asked before and after each call, with its function; true cuts the connection.
    fail_before = fail_after = staticmethod(lambda function: False)

    def to(self, function):
        return [arguments for name, arguments in self if name == function]

    def rpc(self, name, arguments=None):
        if self.fail_before(name):
            raise TransientError("The connection broke.")
        self.append((name, arguments))
        answer = self.database.rpc(name, arguments)
        if self.fail_after(name):
            raise TransientError("The connection broke.")
        return answer


@pytest.fixture
def calls(monkeypatch):
    recorded = Calls()

    @contextmanager
    def open_recorded(home):
        with open_search_database(home) as recorded.database:
            yield recorded

    monkeypatch.setattr(publisher, "open_search_database", open_recorded)
    return recorded


@pytest.fixture
def new_home(tmp_path, migrated_database, copied_lakes):
    """Call it for another home. Its database is a copy of a migrated one, which is quicker than migrating."""

    def create(name="home"):
        return Home(tmp_path / name, {"BAZAARGHOST_DATABASE_URL": migrated_database(with_search=True)})

    return create


@pytest.fixture
def index(new_home, twitch, no_pauses):
    with open_stores(new_home()) as stores:
        yield Index(stores, twitch)


@pytest.fixture
def other(new_home, twitch, no_pauses):
    """A second, empty home on the same Twitch."""
    with open_stores(new_home("other")) as stores:
        yield Index(stores, twitch)
