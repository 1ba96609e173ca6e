"""Bring the catalog from the lake, where earlier releases kept it, into Postgres. It can be killed and repeated."""

from bazaarghost_dagster.stores.control import earlier_catalog
from bazaarghost_dagster.stores.lake import tables
from bazaarghost_dagster.stores.lake.store import Lake
from bazaarghost_dagster.stores.postgres.connection import Connection


def move_to_postgres(control: Connection, lake: Lake) -> list[str]:
    """Damaged files are passed over. Returns the published VODs that this leaves short, which a repair must finish."""
    found: dict[tables.Table, set[str | None]] = {table: {None} for table in tables.SNAPSHOTS}
    for table in tables.SNAPSHOTS:
        for rows in lake.folder(table).salvage():
            earlier_catalog.fill(control, table.name, rows.iter_rows(named=True))
            found[table].update(rows[table.key])
    short = [
        vod_id
        for vod_id, streamer_id in earlier_catalog.published(control)
        if vod_id not in found[tables.VODS] or streamer_id not in found[tables.STREAMERS]
    ]
    if not short:
        earlier_catalog.finish(control)
    return short
