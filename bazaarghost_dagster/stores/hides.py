"""A copy of who is hidden, outside Postgres. Whoever asked since the last backup then outlives the database's loss."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pydantic import BaseModel, ValidationError

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.files import atomically
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.records import Streamer
from bazaarghost_dagster.stores.control import decisions, streamers
from bazaarghost_dagster.stores.postgres.connection import Connection

_FILE = "hidden.json"


class Hides(BaseModel):
    players: list[str] = []
    streamers: list[Streamer] = []


def in_database(control: Connection) -> Hides:
    channels = streamers.find(control, ids=streamers.hidden_ids(control))
    named = [Streamer(each.streamer_id, each.login, each.display_name) for each in channels]
    return Hides(players=decisions.hidden_players(control), streamers=named)


def in_copy(home: Home) -> Hides:
    path = home.path / _FILE
    try:
        return Hides.model_validate_json(path.read_bytes()) if path.exists() else Hides()
    except ValidationError:
        raise BadInput(f"{path}, a copy of who is hidden, is damaged. Delete it, and check who is.") from None


def has_copy(home: Home) -> bool:
    return (home.path / _FILE).exists()


def add(control: Connection, hides: Hides) -> None:
    for player in set(hides.players).difference(decisions.hidden_players(control)):
        decisions.set_player_hidden(control, player, True)
    hidden = streamers.hidden_ids(control)
    for streamer in (each for each in hides.streamers if each.streamer_id not in hidden):
        streamers.register(control, [streamer])
        streamers.set_hidden(control, streamer.streamer_id, True)


def reconcile(home: Home, control: Connection) -> None:
    """Hide again whoever only the copy knows of, as after the database was replaced by an older one."""
    with changing(home, control):
        add(control, in_copy(home))


@contextmanager
def changing(
    home: Home, control: Connection, *, player: str | None = None, streamer: str | None = None
) -> Iterator[None]:
    """Update the copy after the block. Only the player or streamer that the block decides on can drop out of it."""
    with home.lock("hides"):
        yield
        earlier, now = Hides(), in_database(control)
        # Neither a damaged copy nor a full disk may stop the hide itself.
        with suppress(BadInput):
            earlier = in_copy(home)
        others = {each.streamer_id: each for each in earlier.streamers if each.streamer_id != streamer}
        others |= {each.streamer_id: each for each in now.streamers}
        both = Hides(
            players=sorted({name for name in earlier.players if name != player} | {*now.players}),
            streamers=list(others.values()),
        )
        with suppress(OSError), atomically(home.path / _FILE, mode=0o600) as temporary:
            temporary.write_bytes(both.model_dump_json().encode())
