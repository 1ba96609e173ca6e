"""A copy of who is hidden, outside Postgres. Whoever asked since the last backup then outlives the database's loss."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from pydantic import BaseModel, ValidationError

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.files import atomically
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.records import Streamer
from bazaarghost_dagster.stores.control import decisions, dump, key_values, streamers, unpublished, vods
from bazaarghost_dagster.stores.partners import HOME_ID, id_in_lake
from bazaarghost_dagster.stores.postgres.connection import Connection, connect, database_url

log = logging.getLogger(__name__)

_FILE = "hidden.json"


class Hides(BaseModel):
    players: list[str] = []
    exact_players: list[str] = []  # those of them whose hide leaves the sure readings of other spellings
    streamers: list[Streamer] = []
    videos: list[str] = []


def in_database(control: Connection) -> Hides:
    players = decisions.hidden_players(control)
    return Hides(
        players=list(players),
        exact_players=[name for name, is_exact in players.items() if is_exact],
        streamers=list(streamers.read(control, streamers.hidden_ids(control)).values()),
        videos=decisions.hidden_videos(control),
    )


def in_copy(home: Home) -> Hides:
    """A damaged copy counts as empty while Postgres still knows who is hidden. The next change writes it anew."""
    with suppress(ValidationError):
        return _read(home)
    path = home.path / _FILE
    with connect(database_url(home)) as control:
        if not dump.holds_anything(control) and id_in_lake(home) != key_values.recall(control, HOME_ID):
            raise BadInput(f"{path}, the only record of who is hidden, is damaged. Delete it, and check who is.")
    log.warning("%s is damaged, so who is hidden is taken from Postgres.", path)
    return Hides()


def _read(home: Home) -> Hides:
    return Hides.model_validate_json((home.path / _FILE).read_bytes()) if has_copy(home) else Hides()


def has_copy(home: Home) -> bool:
    return (home.path / _FILE).exists()


def add(control: Connection, hides: Hides) -> None:
    known = decisions.hidden_players(control)
    for player in hides.players:
        if known.get(player) != (is_exact := player in hides.exact_players):
            decisions.hide_player(control, player, is_exact=is_exact)
    for vod_id in set(hides.videos).difference(decisions.hidden_videos(control)):
        decisions.set_video_hidden(control, vod_id, True)
    hidden = streamers.hidden_ids(control)
    for streamer in (each for each in hides.streamers if each.streamer_id not in hidden):
        streamers.register(control, [streamer], only_new=True)
        streamers.set_hidden(control, streamer.streamer_id, True)


def reconcile(home: Home, control: Connection) -> None:
    """Hide again whoever only the copy knows of, as after the database was replaced by an older one."""
    with changing(home, control), control.transaction():
        before = in_database(control)
        add(control, in_copy(home))
        if in_database(control) != before:
            unpublished.mark(control, vods.ids_worth_checking(control), urgent=True)


def carry_into_new_database(home: Home, control: Connection) -> None:
    """For those who catalog, and so may come before the first to open the lake."""
    if has_copy(home) and id_in_lake(home) != key_values.recall(control, HOME_ID):
        reconcile(home, control)


@contextmanager
def changing(
    home: Home, control: Connection, *, player: str | None = None, streamer: str | None = None, video: str | None = None
) -> Iterator[None]:
    """Update the copy after the block. Only what the block decides on can drop out of it."""
    with home.lock("hides"):
        yield
        earlier, now = Hides(), in_database(control)
        # Neither a damaged copy nor a full disk may stop the hide itself.
        with suppress(ValidationError):
            earlier = _read(home)
        others = {each.streamer_id: each for each in earlier.streamers if each.streamer_id != streamer}
        others |= {each.streamer_id: each for each in now.streamers}
        only_in_copy = {*earlier.players} - {*now.players, player}
        both = Hides(
            players=sorted({*now.players, *only_in_copy}),
            exact_players=sorted({*now.exact_players, *only_in_copy.intersection(earlier.exact_players)}),
            streamers=list(others.values()),
            videos=sorted({*now.videos, *(each for each in earlier.videos if each != video)}),
        )
        with suppress(OSError), atomically(home.path / _FILE, mode=0o600) as temporary:
            temporary.write_bytes(both.model_dump_json().encode())
