"""Make a home what a backup holds. All that can fail is done before anything is replaced."""

import shutil
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from bazaarghost_dagster.base import processes
from bazaarghost_dagster.base.errors import AlreadyInUse, BadInput, LakeDamaged, PermanentError
from bazaarghost_dagster.base.files import sync, write_atomically
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.upkeep.backup import (
    BACKUP_FORMAT,
    DamagedBackup,
    Manifest,
    back_up,
    card_member,
    lake_member,
    open_backup,
    table_member,
)
from bazaarghost_dagster.pipeline.upkeep.later_decisions import carrying_over, mark_for_remodeling
from bazaarghost_dagster.pipeline.upkeep.off_site import Withdrawals, withdrawals_of
from bazaarghost_dagster.stores import Stores, cards, hides, open_stores
from bazaarghost_dagster.stores.control import (
    decided,
    dump,
    inputs,
    key_values,
    leases,
    news,
    outbox,
    sent_crops,
    vods,
)
from bazaarghost_dagster.stores.control.database import MIGRATIONS
from bazaarghost_dagster.stores.control.unpublished import RESTORED_FACT
from bazaarghost_dagster.stores.lake import completeness
from bazaarghost_dagster.stores.lake.opening import REPAIR_MARKER, open_lake
from bazaarghost_dagster.stores.lake.snapshots import write_snapshots
from bazaarghost_dagster.stores.lake.store import READERS_LOCK, Lake
from bazaarghost_dagster.stores.lake.tables import FORMAT
from bazaarghost_dagster.stores.partners import (
    HOME_ID,
    RESTORE_MARKER,
    DatabaseLost,
    WrongDatabase,
    lake_has_rows,
    new_set_aside_folder,
)
from bazaarghost_dagster.stores.postgres.connection import Connection
from bazaarghost_dagster.stores.postgres.migrations import migration_files


@dataclass(frozen=True)
class Restoration:
    manifest: Manifest
    later_decisions: Counter[str]  # how many of each kind were kept
    later_videos: list[str]  # the sources of those that the operator added since, which no listing may bring back
    orphan: Path | None  # where the lake was put, if it had lost its database
    replaced: Path | None  # a backup of what was here, if that was another home


def restore(
    home: Home,
    path: Path,
    make_dagster_tables: Callable[[], None],
    *,
    overwrite: bool = False,
    as_backed_up: bool = False,
) -> Restoration:
    """The next publication makes the search database follow."""
    with open_backup(path) as (archive, manifest), processes.exclusively(home):
        if processes.commands(home):
            raise AlreadyInUse(f"{home.path} is in use: `bazaarghost down` stops what is running.")
        known = migration_files(MIGRATIONS).keys()
        if manifest.format > BACKUP_FORMAT or manifest.lake_format > FORMAT or set(manifest.migrations) - known:
            raise PermanentError(f"{path} was made by a newer Bazaar Ghost: upgrade to restore it.")
        withdrawals = withdrawals_of(home, manifest.home_id)
        with _orphan_set_aside(home, overwrite) as orphan, open_stores(home) as stores:
            is_occupied = lake_has_rows(home) or dump.holds_anything(stores.control)
            is_occupied = is_occupied and not (home.path / RESTORE_MARKER).exists()
            if is_occupied and not overwrite:
                raise BadInput(f"{home.path} is not empty. `--overwrite` replaces what it holds with the backup.")
            make_dagster_tables()
            replaced = _back_up_if_another_home(stores, manifest) if is_occupied else None
            added = decided.added_sources(stores.control)
            with _staging_folder(home) as staging, Lake(home, home.folder("lake")).locked(), home.lock(READERS_LOCK):
                _unpack_lake(archive, manifest, staging / "lake")
                # A catalogue that the home has is a later decision.
                if manifest.card_files and (as_backed_up or not cards.index_file(home)):
                    _unpack(archive, manifest.card_files, card_member, staging / cards.FOLDER)
                kept = _replace(stores, archive, manifest, staging, withdrawals, as_backed_up)
            return Restoration(manifest, kept, sorted(added - decided.added_sources(stores.control)), orphan, replaced)


def _back_up_if_another_home(stores: Stores, manifest: Manifest) -> Path | None:
    """The wrong file, or the wrong BAZAARGHOST_HOME, must not be the end of this home."""
    if manifest.home_id in (None, key_values.recall(stores.control, HOME_ID)):
        return None
    path = new_set_aside_folder(stores.home) / "replaced.zip"
    try:
        back_up(Stores(stores.home, stores.control), path)
    except LakeDamaged as error:
        path.parent.rmdir()
        raise BadInput(
            f"The backup is another home's, and this one cannot be saved first. {error.cause} "
            "Restore one of its own backups, or run `bazaarghost repair` first."
        ) from None
    return path


@contextmanager
def _orphan_set_aside(home: Home, overwrite: bool) -> Iterator[Path | None]:
    """A lake without its database needs no `--overwrite`. It is kept, as it may be newer than the backup."""
    lake, marker, place = home.path / "lake", home.path / RESTORE_MARKER, None
    try:
        with open_stores(home):
            pass
    except (DatabaseLost, WrongDatabase) as error:
        if isinstance(error, WrongDatabase) and not overwrite:
            raise
        _set_aside(lake, place := new_set_aside_folder(home) / "lake", marker)
    try:
        yield place
    except BaseException:
        if place and not lake_has_rows(home):
            shutil.rmtree(lake, ignore_errors=True)
            place.rename(lake)
            place.parent.rmdir()
            marker.unlink(missing_ok=True)
        raise


@contextmanager
def _staging_folder(home: Home) -> Iterator[Path]:
    shutil.rmtree(home.path / "restore", ignore_errors=True)
    try:
        yield home.folder("restore")
    finally:
        shutil.rmtree(home.path / "restore", ignore_errors=True)


def _unpack_lake(archive: zipfile.ZipFile, manifest: Manifest, folder: Path) -> None:
    _unpack(archive, manifest.lake_files, lake_member, folder)
    write_atomically(folder / "FORMAT", f"{manifest.lake_format}\n")


def _unpack(archive: zipfile.ZipFile, names: list[str], member: Callable[[str], str], folder: Path) -> None:
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with archive.open(member(name)) as source, (folder / name).open("wb") as target:
            shutil.copyfileobj(source, target)
    sync(*folder.rglob("*"), folder)


def _replace(
    stores: Stores,
    archive: zipfile.ZipFile,
    manifest: Manifest,
    staging: Path,
    withdrawals: Withdrawals | None,
    as_backed_up: bool,
) -> Counter[str]:
    """Only renames and a commit are left unguarded, and the marker covers those."""
    lake, marker = stores.home.folder("lake"), stores.home.path / RESTORE_MARKER
    with dump.loading(stores.control):
        with carrying_over(stores, manifest, withdrawals, as_backed_up=as_backed_up) as kept:
            _copy_tables(stores.control, archive, manifest)
            modeled_with = inputs.decisions(stores.control)
        _start_afresh(stores.control)
        # An older backup's lake is upgraded where it lies, with the corrections that now hold.
        staged = Stores(Home(staging, stores.home.values), stores.control)
        try:
            staged.lake = open_lake(staged)
            # The earliest backups could be made of a lake that had lost files. One is better than nothing, but no more.
            if lake_has_rows(stores.home):
                completeness.require_complete(staged)
            write_snapshots(staged)
            mark_for_remodeling(staged, modeled_with)
        except LakeDamaged as error:
            raise DamagedBackup(f"The backup is damaged, so nothing was changed. {error.cause}") from None
        _set_aside(lake, staging / "old", marker)
        (staging / "lake").rename(lake)
        sync(stores.home.path)
    if (staging / cards.FOLDER).is_dir():
        with stores.home.lock(cards.LOCK):
            stores.home.folder(cards.FOLDER).rename(staging / "old-cards")
            (staging / cards.FOLDER).rename(stores.home.path / cards.FOLDER)
            sync(stores.home.path)
    hides.reconcile(stores.home, stores.control)
    (stores.home.path / REPAIR_MARKER).unlink(missing_ok=True)
    marker.unlink()
    return kept


def _set_aside(lake: Path, place: Path, marker: Path) -> None:
    was_whole = not marker.exists()
    write_atomically(marker, "")
    try:
        lake.rename(place)
    except OSError as error:
        if was_whole:
            marker.unlink()
        raise PermanentError(f"Cannot move {lake} aside ({error.strerror}), so nothing was changed.") from None


def _start_afresh(control: Connection) -> None:
    """Whatever was running or waiting to be sent then is not now, and search may hold anything."""
    for holder in leases.holders(control):
        leases.release(control, holder.lease_id)
    sent_crops.forget_all(control)
    news.note_restored(control, vods.ids_worth_checking(control))
    outbox.drop_pending(control, timedelta(0))
    key_values.note(control, RESTORED_FACT)


def _copy_tables(control: Connection, archive: zipfile.ZipFile, manifest: Manifest) -> None:
    """By name, as Dagster's tables and columns may be those of another version."""
    sequences = dump.sequence_values(control)
    with dump.schema_as_of(control, manifest.migrations):
        present = list(dump.columns_by_table(control))
        dump.empty(control, present)
        for name in present:
            if stored := manifest.tables.get(name):
                with archive.open(table_member(name)) as member:
                    if dump.copy_in(control, name, stored.columns, member) != stored.rows:
                        raise DamagedBackup(
                            f"The backup is damaged: {name} has not the {stored.rows} rows that it should."
                        )
        dump.advance_sequences(control, sequences)
        dump.advance_sequences(control, manifest.sequences)
