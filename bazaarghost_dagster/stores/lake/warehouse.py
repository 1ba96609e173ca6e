"""Query the SQL models: views over the lake and the operator's decisions."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import astuple

from bazaarghost_dagster.base.settings import SettingsGroup
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import decisions, streamers
from bazaarghost_dagster.stores.lake.session import Session, add_macros, connect, open_session, records
from bazaarghost_dagster.stores.lake.sql_files import models
from bazaarghost_dagster.stores.lake.tables import SOURCES

__all__ = ["ModelSettings", "Session", "open_decisions", "open_warehouse", "records"]


class ModelSettings(SettingsGroup):
    show_unconfirmed: bool = False


@contextmanager
def open_warehouse(stores: Stores, vod_ids: Collection[str] | None = None) -> Iterator[Session]:
    """With `vod_ids`, the same models see those VODs alone, which is how publishing stays incremental."""
    with open_session(stores.lake, SOURCES, vod_ids) as session:
        _copy_decisions(stores, session)
        for model in models():
            session.execute(f"create view {model.name} as {model.sql}")
        yield session


@contextmanager
def open_decisions(stores: Stores) -> Iterator[Session]:
    """The operator's decisions and the macros alone, which need no lake."""
    with connect(stores.home) as session:
        add_macros(session)
        _copy_decisions(stores, session)
        yield session


def _copy_decisions(stores: Stores, session: Session) -> None:
    def copy(table: str, rows: list[tuple[object, ...]], **types: str) -> None:
        columns = ", ".join(f"unnest(?::{kind}[]) as {column}" for column, kind in types.items())
        values = [[row[place] for row in rows] for place in range(len(types))]
        session.execute(f"create table operator.{table} as select {columns}", values)

    session.execute("create schema operator")
    corrections = list(map(astuple, decisions.corrections(stores.control)))
    decided = {"name": "varchar", "removed": "boolean", "winner": "varchar"}
    copy("corrections", corrections, vod_id="varchar", slot="integer", **decided)
    players = decisions.hidden_players(stores.control)
    copy("hidden_players", list(players.items()), lower_name="varchar", is_exact="boolean")
    copy("withheld_videos", list(decisions.withheld_videos(stores.control).items()), vod_id="varchar", reason="varchar")
    copy("public_addresses", list(decisions.public_addresses(stores.control).items()), vod_id="varchar", url="varchar")
    copy("hidden_streamers", [(key,) for key in streamers.hidden_ids(stores.control)], streamer_id="varchar")
    copy("settings", [(stores.home.settings(ModelSettings).show_unconfirmed,)], show_unconfirmed="boolean")
