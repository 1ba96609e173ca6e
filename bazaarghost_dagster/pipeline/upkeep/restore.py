"""Make a home what a backup holds. All that can fail is done before anything is replaced."""

import os
import shutil
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psycopg

from bazaarghost_dagster.base import processes
from bazaarghost_dagster.base.errors import AlreadyInUse, BadInput, PermanentError
from bazaarghost_dagster.base.files import atomically
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.orchestration.instance import open_instance
from bazaarghost_dagster.pipeline.catalog.vetting import unvet
from bazaarghost_dagster.pipeline.publishing.crops import forget_sent_crops
from bazaarghost_dagster.pipeline.publishing.unknown_vods import RESTORED_FACT
from bazaarghost_dagster.pipeline.scanning import leases
from bazaarghost_dagster.pipeline.upkeep import tables
from bazaarghost_dagster.pipeline.upkeep.backup import (
    BACKUP_FORMAT,
    Manifest,
    applied_migrations,
    lake_member,
    open_backup,
    table_member,
)
from bazaarghost_dagster.stores import Stores, open_stores
from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.control.changes import mark_unpublished
from bazaarghost_dagster.stores.control.database import column, scalar
from bazaarghost_dagster.stores.lake.compaction import COMPACTION_LOCK
from bazaarghost_dagster.stores.lake.store import FILES_LOCK, FORMAT_VERSION, RESTORE_MARKER
from bazaarghost_dagster.stores.postgres.connection import Connection

_HOLDS_ANYTHING = """
    select exists (select from control.streamers) or exists (select from control.vods)
        or exists (select from control.hidden_players)
"""


def restore(home: Home, path: Path, *, overwrite: bool = False) -> Manifest:
    """The next publication compares everything, so the search database follows."""
    with open_backup(path) as (archive, manifest), processes.exclusively(home), open_stores(home) as stores:
        if processes.commands(home):
            raise AlreadyInUse(f"{home.path} is in use: `bazaarghost down` stops what is running.")
        if (
            manifest.format > BACKUP_FORMAT
            or manifest.lake_format != FORMAT_VERSION
            or set(manifest.migrations).difference(applied_migrations(stores))
        ):
            raise PermanentError(f"{path} was made by a newer Bazaar Ghost: upgrade to restore it.")
        if not overwrite and not (home.path / RESTORE_MARKER).exists() and _holds_anything(stores):
            raise BadInput(f"{home.path} is not empty. `--overwrite` replaces what it holds with the backup.")
        with open_instance(home):
            pass  # Dagster makes its tables on first use.
        with _staging_folder(home) as staging, home.lock(COMPACTION_LOCK), home.lock(FILES_LOCK):
            _unpack_lake(archive, manifest, staging / "new")
            _replace(stores, archive, manifest, staging)
    return manifest


def _holds_anything(stores: Stores) -> bool:
    # A new lake has one empty file a table, of version 0.
    written = (path for path in stores.home.path.glob("lake/*/*.parquet") if path.stem.strip("0"))
    return any(written) or bool(scalar(stores.control, _HOLDS_ANYTHING))


@contextmanager
def _staging_folder(home: Home) -> Iterator[Path]:
    shutil.rmtree(home.path / "restore", ignore_errors=True)
    try:
        yield home.folder("restore")
    finally:
        shutil.rmtree(home.path / "restore", ignore_errors=True)


def _unpack_lake(archive: zipfile.ZipFile, manifest: Manifest, folder: Path) -> None:
    for name in manifest.lake_files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with archive.open(lake_member(name)) as source, (folder / name).open("wb") as target:
            shutil.copyfileobj(source, target)
            target.flush()
            os.fsync(target.fileno())
    with atomically(folder / "FORMAT") as temporary:
        temporary.write_text(f"{manifest.lake_format}\n")


def _replace(stores: Stores, archive: zipfile.ZipFile, manifest: Manifest, staging: Path) -> None:
    """Only two renames and a commit are left unguarded, and the marker covers those."""
    lake, marker = stores.home.folder("lake"), stores.home.path / RESTORE_MARKER
    try:
        with stores.control.transaction():
            _load(stores.control, archive, manifest)
            _set_aside(lake, staging / "old", marker)
            (staging / "new").rename(lake)
    except (psycopg.DataError, psycopg.IntegrityError, psycopg.ProgrammingError) as error:
        cause = str(error).splitlines()[0]
        raise PermanentError(f"The backup does not fit this database, so nothing was changed: {cause}") from None
    marker.unlink()


def _set_aside(lake: Path, place: Path, marker: Path) -> None:
    was_whole = not marker.exists()
    with atomically(marker):
        pass
    try:
        lake.rename(place)
    except OSError as error:
        if was_whole:
            marker.unlink()
        raise PermanentError(f"Cannot move {lake} aside ({error.strerror}), so nothing was changed.") from None


def _load(control: Connection, archive: zipfile.ZipFile, manifest: Manifest) -> None:
    """Columns go by name, so that a table which has gained some since the backup gives them their defaults."""
    control.execute("set local statement_timeout = 0")
    present = list(tables.columns_by_table(control))
    with _keeping_hidden(control):
        tables.empty(control, present)
        for name in present:
            if stored := manifest.tables.get(name):
                with archive.open(table_member(name)) as member:
                    if tables.copy_in(control, name, stored.columns, member) != stored.rows:
                        raise BadInput(f"The backup is damaged: {name} has not the {stored.rows} rows that it should.")
    tables.advance_sequences(control, manifest.sequences)
    # Whatever was running then is not running here.
    for lease_id in column(control, "select lease_id::text from control.leases"):
        leases.release(control, lease_id)
    forget_sent_crops(control)
    key_values.note(control, RESTORED_FACT)
    mark_unpublished(control, column(control, "select vod_id from control.vods where eligible"), urgent=False)


@contextmanager
def _keeping_hidden(control: Connection) -> Iterator[None]:
    """Whoever asked to be hidden since the backup was made must not become public again."""
    players = control.execute("select * from control.hidden_players").fetchall()
    streamers = control.execute("select * from control.streamers where hidden_at is not null").fetchall()
    yield
    for player in players:
        control.execute(
            """
            insert into control.hidden_players (lower_name, decided_at) values (%(lower_name)s, %(decided_at)s)
            on conflict do nothing
            """,
            player,
        )
    for streamer in streamers:
        control.execute(
            """
            insert into control.streamers (streamer_id, login, display_name, hidden_at)
            values (%(streamer_id)s, %(login)s, %(display_name)s, %(hidden_at)s)
            on conflict (streamer_id) do update set hidden_at = excluded.hidden_at
            """,
            streamer,
        )
        unvet(control, streamer["streamer_id"])
