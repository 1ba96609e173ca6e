"""Write to one zip file the lake and the pipeline's Postgres, as they were at one moment, and the cards."""

import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath
from typing import Annotated

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from bazaarghost_dagster.base.errors import BadInput, PermanentError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.leftovers import without_leftovers
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.stores import Stores, cards
from bazaarghost_dagster.stores.control import dump, key_values, vods
from bazaarghost_dagster.stores.lake import checksums, format_1, integrity
from bazaarghost_dagster.stores.lake.tables import FORMAT
from bazaarghost_dagster.stores.partners import HOME_ID

BACKUP_FORMAT = 1
_MANIFEST = "manifest.json"
# Nothing that could lead out of the lake's folder.
_LAKE_FILE = r"^(MIGRATION|[a-z_]+/(_delta_log/|_checksums/)?[a-z0-9][a-z0-9.-]*\.(parquet|json)(\.[0-9a-f]+)?)$"
_CARD_FILE = r"^([^./][^/]*/)*[^./][^/]*$"
_UNREADABLE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValidationError, RuntimeError)


class DamagedBackup(BadInput):
    """The file is at fault, so another may do."""


class StoredTable(BaseModel):
    columns: list[str]
    rows: int


class Manifest(BaseModel):
    format: int
    lake_format: int
    migrations: list[str]
    made_at: AwareDatetime
    lake_files: list[Annotated[str, Field(pattern=_LAKE_FILE)]]
    tables: dict[str, StoredTable]
    sequences: dict[str, int]
    home_id: str | None = None  # the earliest backups have none
    card_files: list[Annotated[str, Field(pattern=_CARD_FILE)]] = []

    @property
    def vods(self) -> int:
        return self.tables["control.vods"].rows


def back_up(stores: Stores, path: Path) -> Manifest:
    """The pipeline may run meanwhile. The file gets its name only once it has been read back whole."""
    if path.exists():
        _refuse_to_replace_another_homes(stores, path)
    integrity.verify(stores)
    try:
        with without_leftovers(stores.home, path, mode=0o600) as temporary:
            with zipfile.ZipFile(
                temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=3, strict_timestamps=False
            ) as archive:
                manifest = _write(stores, archive)
            with open_backup(temporary):
                pass
    except OSError as error:
        raise PermanentError(f"Cannot write the backup {path}: {error.strerror}.") from None
    return manifest


@contextmanager
def open_backup(path: Path) -> Iterator[tuple[zipfile.ZipFile, Manifest]]:
    """Raises unless every part is there and matches its checksum."""
    with ExitStack() as stack:
        try:
            archive = stack.enter_context(zipfile.ZipFile(path))
            manifest = Manifest.model_validate_json(archive.read(_MANIFEST))
            parts = {*map(lake_member, manifest.lake_files), *map(table_member, manifest.tables)}
            parts.update(map(card_member, manifest.card_files))
            if damaged := min(parts.difference(archive.namelist()), default=None) or archive.testzip():
                raise DamagedBackup(
                    f"The backup {path} is damaged: {damaged} is missing or does not match its checksum."
                )
            if damaged := next(_damaged_lake_files(archive, manifest), None):
                raise DamagedBackup(f"The backup {path} is damaged: {lake_member(damaged)} in it is not whole.")
        except _UNREADABLE:
            raise DamagedBackup(f"{path} is damaged, or was not made by `bazaarghost backup`.") from None
        except OSError as error:
            raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
        yield archive, manifest


def lake_member(name: str) -> str:
    return f"lake/{name}"


def card_member(name: str) -> str:
    return f"cards/{name}"


def table_member(name: str) -> str:
    return f"postgres/{name}.tsv"


def _refuse_to_replace_another_homes(stores: Stores, path: Path) -> None:
    """A wrong BAZAARGHOST_HOME in a crontab would otherwise destroy the one good backup."""
    try:
        with zipfile.ZipFile(path) as archive:
            theirs = Manifest.model_validate_json(archive.read(_MANIFEST))
            rows = archive.read(table_member("control.vods")).decode().split("\n")
    except _UNREADABLE:
        return
    is_foreign = theirs.home_id not in (None, key_values.recall(stores.control, HOME_ID))
    shared = {row.partition("\t")[0] for row in rows}.intersection(vods.all_ids(stores.control))
    # The earliest backups have no id, so most of their videos must be ours.
    if theirs.vods and (is_foreign or 2 * len(shared) <= (0 if theirs.home_id else theirs.vods)):
        raise BadInput(
            f"{path} is the backup of another home than {stores.home.path}, with {counted(theirs.vods, 'VOD')}: "
            "check BAZAARGHOST_HOME, or delete that file."
        )


def _damaged_lake_files(archive: zipfile.ZipFile, manifest: Manifest) -> Iterator[str]:
    """The zip's own checksums only show that it holds what it was given."""
    if manifest.lake_format == 1:
        yield from set(format_1.TABLE_NAMES) - {name.partition("/")[0] for name in manifest.lake_files}
    for name in manifest.lake_files:
        if manifest.lake_format == 1 and not format_1.is_readable(archive.read(lake_member(name))):
            yield name
        elif manifest.lake_format == FORMAT and (promised := checksums.promise(PurePosixPath(name))):
            with archive.open(lake_member(str(promised[0]))) as member:
                if checksums.checksum(member) != promised[1]:
                    yield str(promised[0])


def _write(stores: Stores, archive: zipfile.ZipFile) -> Manifest:
    control, lake, stored = stores.control, stores.lake, {}
    with lake.reading():
        with ExitStack() as snapshot:
            # With writers held for this instant, the two stores are as a power cut would have left them.
            with lake.locked():
                snapshot.enter_context(dump.frozen(control))
                files = [path.relative_to(lake.path).as_posix() for path in lake.current_files()]
            for name, columns in dump.columns_by_table(control).items():
                with archive.open(table_member(name), "w", force_zip64=True) as member:
                    stored[name] = StoredTable(columns=columns, rows=dump.copy_out(control, name, columns, member))
            manifest = Manifest(
                format=BACKUP_FORMAT,
                lake_format=FORMAT,
                migrations=dump.applied_migrations(control),
                made_at=datetime.now(UTC),
                lake_files=files,
                tables=stored,
                sequences=dump.sequence_values(control),
                home_id=key_values.recall(control, HOME_ID),
            )
        for name in files:
            if checksums.TWINS_FOLDER in name:
                archive.writestr(lake_member(name), b"")  # It is empty, and may be gone by now.
            else:
                archive.write(lake.path / name, lake_member(name), zipfile.ZIP_STORED)
    manifest.card_files = _write_cards(stores.home, archive)
    archive.writestr(_MANIFEST, manifest.model_dump_json(indent=1))
    return manifest


def _write_cards(home: Home, archive: zipfile.ZipFile) -> list[str]:
    folder = home.path / cards.FOLDER
    with home.lock(cards.LOCK, shared=True):
        found = (path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())
        names = sorted(name for name in found if re.match(_CARD_FILE, name))
        for name in names:
            archive.write(folder / name, card_member(name), zipfile.ZIP_STORED)
    return names
