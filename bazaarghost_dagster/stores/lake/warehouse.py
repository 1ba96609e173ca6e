"""Query the SQL models: views over the lake, and over the catalog and the operator's decisions from Postgres."""

import json
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager

from bazaarghost_dagster.base.settings import SettingsGroup
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import inputs
from bazaarghost_dagster.stores.lake.session import Session, add_macros, connect, open_session, records
from bazaarghost_dagster.stores.lake.sql_files import models
from bazaarghost_dagster.stores.lake.tables import SNAPSHOTS, SOURCES, Table

__all__ = ["ModelSettings", "Session", "copy_from_postgres", "open_decisions", "open_warehouse", "records"]

_DECISIONS = (
    Table(
        "corrections",
        {"vod_id": "varchar", "slot": "integer", "name": "varchar", "removed": "boolean", "winner": "varchar"},
    ),
    Table("hidden_players", {"lower_name": "varchar", "is_exact": "boolean"}),
    Table("hidden_streamers", {"streamer_id": "varchar"}),
    Table("withheld_videos", {"vod_id": "varchar", "reason": "varchar"}),
    Table("public_addresses", {"vod_id": "varchar", "url": "varchar"}),
)


class ModelSettings(SettingsGroup):
    show_unconfirmed: bool = False


@contextmanager
def open_warehouse(stores: Stores, vod_ids: Collection[str] | None = None) -> Iterator[Session]:
    """With `vod_ids`, the same models see those VODs alone, which is how publishing stays incremental."""
    with open_session(stores.lake, SOURCES, vod_ids) as session:
        copy_from_postgres(stores, session, "catalog", SNAPSHOTS, vod_ids)
        copy_from_postgres(stores, session, "operator", _DECISIONS, vod_ids)
        show_unconfirmed = stores.home.settings(ModelSettings).show_unconfirmed
        session.execute("create table operator.settings as select ? as show_unconfirmed", [show_unconfirmed])
        for model in models():
            session.execute(f"create view {model.name} as {model.sql}")
        yield session


@contextmanager
def open_decisions(stores: Stores) -> Iterator[Session]:
    """The operator's decisions and the macros alone, which need no lake."""
    with connect(stores.home) as session:
        add_macros(session)
        copy_from_postgres(stores, session, "operator", _DECISIONS, None)
        yield session


def copy_from_postgres(
    stores: Stores, session: Session, schema: str, tables: Iterable[Table], vod_ids: Collection[str] | None
) -> None:
    session.execute(f"create schema {schema}")
    for table in tables:
        rows = f"unnest(from_json_strict(?, '{json.dumps([table.columns])}'), max_depth := 2)"
        session.execute(
            f"create table {schema}.{table.name} as select {rows}",
            [inputs.as_json(stores.control, table.name, vod_ids)],
        )
