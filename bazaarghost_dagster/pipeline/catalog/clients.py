"""The Twitch clients as the cataloger uses them."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.platforms.twitch.errors import TwitchAuthError
from bazaarghost_dagster.platforms.twitch.helix import Helix
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.control.incidents import LOOKUPS_FAILING, TWITCH_AUTH, set_incident

# After so many calls fail in a row, Twitch itself is down, and the rest can wait for the next run.
OUTAGE_FAILURES = 10
_GAME_SECONDS = 3000


@contextmanager
def open_helix(stores: Stores) -> Iterator[Helix]:
    """Credentials that Twitch keeps refusing open an incident, which the next success closes."""
    settings = stores.home.settings(TwitchSettings)
    if not settings.has_credentials:
        raise BadInput("This needs Twitch credentials: set TWITCH_CLIENT_ID and TWITCH_CLIENT_SECRET.")
    try:
        with Helix(settings, stores.home.folder("twitch") / "token.json") as helix:
            yield helix
    except TwitchAuthError as error:
        set_incident(stores.control, TWITCH_AUTH, str(error))
        raise
    set_incident(stores.control, TWITCH_AUTH, None)


def game_id(stores: Stores) -> str:
    """The game's id, resolved by name and kept for most of an hour."""
    name = stores.home.settings(TwitchSettings).game_name
    key = f"game_id:{name}"
    if key_values.age(stores.control, key) > _GAME_SECONDS:
        with open_helix(stores) as helix:
            key_values.note(stores.control, key, helix.game_id(name))
    return str(key_values.recall(stores.control, key))


def note_lookups(stores: Stores, call: str, successes: int, failures: Sequence[str]) -> None:
    """Keep an incident open for as long as this kind of call only fails."""
    if successes or failures:
        set_incident(stores.control, f"{LOOKUPS_FAILING}:{call}", None if successes else failures[0])
