"""Make a home what a backup holds. All that can fail is done before anything is replaced."""

import shutil
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from bazaarghost_dagster.base import processes
from bazaarghost_dagster.base.errors import AlreadyInUse, BadInput, PermanentError
from bazaarghost_dagster.base.files import sync, write_atomically
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.records import Streamer
from bazaarghost_dagster.pipeline.publishing.unknown_vods import RESTORED_FACT
from bazaarghost_dagster.pipeline.upkeep.backup import BACKUP_FORMAT, Manifest, lake_member, open_backup, table_member
from bazaarghost_dagster.stores import Stores, open_stores
from bazaarghost_dagster.stores.control import (
    decisions,
    dump,
    key_values,
    leases,
    sent_crops,
    streamers,
    unpublished,
    vods,
)
from bazaarghost_dagster.stores.lake.opening import RESTORE_MARKER, open_lake
from bazaarghost_dagster.stores.lake.store import READERS_LOCK, Lake
from bazaarghost_dagster.stores.lake.tables import FORMAT
from bazaarghost_dagster.stores.postgres.connection import Connection


def restore(home: Home, path: Path, make_dagster_tables: Callable[[], None], *, overwrite: bool = False) -> Manifest:
    """The next publication compares everything, so the search database follows."""
    with open_backup(path) as (archive, manifest), processes.exclusively(home), open_stores(home) as stores:
        if processes.commands(home):
            raise AlreadyInUse(f"{home.path} is in use: `bazaarghost down` stops what is running.")
        if (
            manifest.format > BACKUP_FORMAT
            or manifest.lake_format > FORMAT
            or set(manifest.migrations).difference(dump.applied_migrations(stores.control))
        ):
            raise PermanentError(f"{path} was made by a newer Bazaar Ghost: upgrade to restore it.")
        if not overwrite and not (home.path / RESTORE_MARKER).exists() and _holds_anything(stores):
            raise BadInput(f"{home.path} is not empty. `--overwrite` replaces what it holds with the backup.")
        make_dagster_tables()
        with _staging_folder(home) as staging, Lake(home, home.folder("lake")).locked(), home.lock(READERS_LOCK):
            _unpack_lake(archive, manifest, staging / "lake")
            _replace(stores, archive, manifest, staging)
    return manifest


def _holds_anything(stores: Stores) -> bool:
    # Files of format 1 that are named 0 hold no rows.
    written = (path for path in stores.home.path.glob("lake/*/*.parquet") if path.stem.strip("0"))
    return any(written) or dump.holds_anything(stores.control)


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
    (folder / "FORMAT").write_text(f"{manifest.lake_format}\n")
    sync(*folder.rglob("*"), folder)


def _replace(stores: Stores, archive: zipfile.ZipFile, manifest: Manifest, staging: Path) -> None:
    """Only two renames and a commit are left unguarded, and the marker covers those."""
    lake, marker = stores.home.folder("lake"), stores.home.path / RESTORE_MARKER
    with dump.loading(stores.control):
        _load(stores.control, archive, manifest)
        # An older backup's lake is upgraded where it lies, with the backup's own corrections.
        open_lake(Stores(Home(staging, stores.home.values), stores.control))
        _set_aside(lake, staging / "old", marker)
        (staging / "lake").rename(lake)
        sync(stores.home.path)
    marker.unlink()


def _set_aside(lake: Path, place: Path, marker: Path) -> None:
    was_whole = not marker.exists()
    write_atomically(marker, "")
    try:
        lake.rename(place)
    except OSError as error:
        if was_whole:
            marker.unlink()
        raise PermanentError(f"Cannot move {lake} aside ({error.strerror}), so nothing was changed.") from None


def _load(control: Connection, archive: zipfile.ZipFile, manifest: Manifest) -> None:
    """By name, so that columns added since the backup get their defaults, and tables dropped since are left out."""
    present = list(dump.columns_by_table(control))
    with _keeping_hidden(control):
        dump.empty(control, present)
        for name in present:
            if stored := manifest.tables.get(name):
                with archive.open(table_member(name)) as member:
                    if dump.copy_in(control, name, stored.columns, member) != stored.rows:
                        raise BadInput(f"The backup is damaged: {name} has not the {stored.rows} rows that it should.")
    dump.advance_sequences(control, manifest.sequences)
    # Whatever was running then is not running here.
    for holder in leases.holders(control):
        leases.release(control, holder.lease_id)
    sent_crops.forget_all(control)
    key_values.note(control, RESTORED_FACT)
    unpublished.mark(control, vods.ids_worth_checking(control), urgent=False)


@contextmanager
def _keeping_hidden(control: Connection) -> Iterator[None]:
    """Whoever asked to be hidden since the backup was made must not become public again."""
    players, channels = decisions.hidden_players(control), streamers.find(control, ids=streamers.hidden_ids(control))
    yield
    for player in set(players).difference(decisions.hidden_players(control)):
        decisions.set_player_hidden(control, player, True)
    streamers.register(control, [Streamer(each.streamer_id, each.login, each.display_name) for each in channels])
    for streamer_id in {each.streamer_id for each in channels}.difference(streamers.hidden_ids(control)):
        streamers.set_hidden(control, streamer_id, True)
