"""Query the SQL models: views over the lake and the operator's decisions."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from bazaarghost_dagster.pipeline.publishing.settings import PublishingSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.lake.models import models
from bazaarghost_dagster.stores.lake.store import Session

# Copied from Postgres into `operator.<name>`: the query, and the DuckDB type of each column.
_DECISIONS = {
    "corrections": (
        "select vod_id, slot, name, removed from control.corrections",
        {"vod_id": "varchar", "slot": "integer", "name": "varchar", "removed": "boolean"},
    ),
    "hidden_players": ("select lower_name from control.hidden_players", {"lower_name": "varchar"}),
    "hidden_streamers": (
        "select streamer_id from control.streamers where hidden_at is not null",
        {"streamer_id": "varchar"},
    ),
}

# The search database's `search.name_key`: names that a search takes for look-alikes share it.
_NAME_KEY = "replace(replace(translate(lower(name), '01i5_.- ', 'olls'), 'm', 'rn'), 'w', 'vv')"
# What a search for the player would find: their name, a look-alike, or its start where the end was covered.
# Comparing the first two letters keeps one letter from matching, and lets a join use a hash table.
_COULD_BE_PLAYER = """
    name_key(name)[:2] = name_key(player)[:2]
    and (name_key(name) = name_key(player) or state = 'partial' and starts_with(name_key(player), name_key(name)))
"""


@contextmanager
def open_warehouse(stores: Stores, vod_ids: Collection[str] | None = None) -> Iterator[Session]:
    """With `vod_ids`, the same models see those VODs alone, which is how publishing stays incremental."""
    with stores.lake.session(vod_ids) as session:
        session.execute(f"create schema operator; create macro name_key(name) as {_NAME_KEY}")
        session.execute(f"create macro could_be_player(name, state, player) as {_COULD_BE_PLAYER}")
        for name, (query, types) in _DECISIONS.items():
            rows = stores.control.execute(query).fetchall()
            columns = ", ".join(f"unnest(?::{kind}[]) as {column}" for column, kind in types.items())
            values = [[row[column] for row in rows] for column in types]
            session.execute(f"create table operator.{name} as select {columns}", values)
        session.execute(
            "create table operator.settings as select ?::boolean as show_unconfirmed",
            [stores.home.settings(PublishingSettings).show_unconfirmed],
        )
        for model in models():
            session.execute(f"create view {model.name} as {model.sql}")
        yield session
