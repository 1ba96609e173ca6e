"""Copies of Postgres's catalog as Delta tables, for analysts. Only a repair reads them."""

import shutil
from collections.abc import Collection, Iterable

import polars as pl

from bazaarghost_dagster.base.batches import in_batches
from bazaarghost_dagster.base.errors import LakeDamaged
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import earlier_catalog, inputs
from bazaarghost_dagster.stores.lake.delta import DeltaFolder
from bazaarghost_dagster.stores.lake.tables import SNAPSHOTS, Table
from bazaarghost_dagster.stores.lake.warehouse import polars_schema

_ROWS_AT_A_TIME = 5_000


def write_snapshots(
    stores: Stores, tables: Iterable[Table] = SNAPSHOTS, vod_ids: Collection[str] | None = None
) -> None:
    """Write the rows that differ: all, or those of these VODs. A table that is lost or damaged is made anew."""
    with stores.lake.locked():
        for table in () if earlier_catalog.is_pending(stores.control) else tables:
            folder = DeltaFolder(stores.lake.path, table, LakeDamaged)  # which raises no alert
            try:
                _write(stores, folder, vod_ids)
            except LakeDamaged:
                shutil.rmtree(folder.path, ignore_errors=True)
                folder.create(polars_schema(table))
                _write(stores, folder, None)


def _write(stores: Stores, folder: DeltaFolder, vod_ids: Collection[str] | None) -> None:
    schema = polars_schema(folder.table)
    pages = in_batches(inputs.rows(stores.control, folder.table.name, vod_ids), _ROWS_AT_A_TIME)
    rows = pl.concat([pl.DataFrame(schema=schema), *(pl.DataFrame(page, schema) for page in pages)])
    ids = set(rows[folder.table.key])  # Any other row stays: `repair` needs it if an older database was put back.
    if vod_ids is None:
        folder.add_columns(schema)
    has_merged = folder.replace(rows, ids) and folder.optimize(crowded_only=True)
    if has_merged or vod_ids is None:
        folder.vacuum(spare_hours=1)  # for a notebook that is reading the replaced files
