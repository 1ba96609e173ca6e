"""Write the lake and the pipeline's Postgres, as they were at one moment, to one zip file."""

import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

from pydantic import AwareDatetime, BaseModel, Field, ValidationError

from bazaarghost_dagster.base.errors import BadInput, PermanentError
from bazaarghost_dagster.base.files import atomically
from bazaarghost_dagster.pipeline.upkeep import tables
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control.database import column, scalar
from bazaarghost_dagster.stores.lake.store import FILES_LOCK, FORMAT_VERSION
from bazaarghost_dagster.stores.lake.tables import TABLES

BACKUP_FORMAT = 1
_MANIFEST = "manifest.json"


class StoredTable(BaseModel):
    columns: list[str]
    rows: int


class Manifest(BaseModel):
    format: int
    lake_format: int
    migrations: list[str]
    made_at: AwareDatetime
    lake_files: list[Annotated[str, Field(pattern=r"^[a-z_]+/[0-9]{20}(-[0-9a-f]{8})?\.parquet$")]]
    tables: dict[str, StoredTable]
    sequences: dict[str, int]

    @property
    def vods(self) -> int:
        return self.tables["control.vods"].rows


def back_up(stores: Stores, path: Path) -> Manifest:
    """The pipeline may run meanwhile. The file gets its name only once it has been read back whole."""
    try:
        with atomically(path, mode=0o600) as temporary:
            with zipfile.ZipFile(temporary, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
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
            if damaged := min(parts.difference(archive.namelist()), default=None) or archive.testzip():
                raise BadInput(f"The backup {path} is damaged: {damaged} is missing or does not match its checksum.")
        except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValidationError, RuntimeError):
            raise BadInput(f"{path} is damaged, or was not made by `bazaarghost backup`.") from None
        except OSError as error:
            raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
        yield archive, manifest


def applied_migrations(stores: Stores) -> list[str]:
    return column(stores.control, "select version from control_migrations.schema_migrations order by version")


def lake_member(name: str) -> str:
    return f"lake/{name}"


def table_member(name: str) -> str:
    return f"postgres/{name}.tsv"


def _write(stores: Stores, archive: zipfile.ZipFile) -> Manifest:
    control, lake, stored = stores.control, stores.lake, {}
    # The shared lock keeps compaction from deleting the listed files.
    with stores.home.lock(FILES_LOCK, shared=True):
        with control.transaction():
            control.execute("set transaction isolation level repeatable read, read only")
            # With writers held for this instant, the two stores are as a power cut would have left them.
            with lake.sole_writer(*TABLES):
                scalar(control, "select true")  # the first query takes the snapshot
                files = [path.relative_to(lake.path).as_posix() for table in TABLES for path in lake.files(table)]
            control.execute("set local datestyle = 'ISO'; set local statement_timeout = 0")
            for name, columns in tables.columns_by_table(control).items():
                with archive.open(table_member(name), "w", force_zip64=True) as member:
                    stored[name] = StoredTable(columns=columns, rows=tables.copy_out(control, name, columns, member))
            manifest = Manifest(
                format=BACKUP_FORMAT,
                lake_format=FORMAT_VERSION,
                migrations=applied_migrations(stores),
                made_at=datetime.now(UTC),
                lake_files=files,
                tables=stored,
                sequences=tables.sequence_values(control),
            )
        for name in files:
            archive.write(lake.path / name, lake_member(name), zipfile.ZIP_STORED)
    archive.writestr(_MANIFEST, manifest.model_dump_json(indent=1))
    return manifest
