"""The platforms as the cataloger uses them: their refusals and outages become incidents."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager

from bazaarghost_dagster.platforms.base import ChannelPlatform, CredentialsRefused
from bazaarghost_dagster.platforms.registry import WITH_CHANNELS
from bazaarghost_dagster.platforms.twitch.helix import Helix
from bazaarghost_dagster.platforms.twitch.platform import Twitch
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import key_values, streamers
from bazaarghost_dagster.stores.control.incidents import LOOKUPS_FAILING, close_incident, open_incident, set_incident
from bazaarghost_dagster.stores.postgres.connection import Connection


def platforms_in_use(stores: Stores, streamer_ids: Collection[str] | None) -> list[ChannelPlatform]:
    """Those with vetted channels, or with these. One that lacks its credentials holds up no other."""
    used = [WITH_CHANNELS[name](stores.home) for name in streamers.vetted_platforms(stores.control, streamer_ids)]
    return [platform for platform in used if platform.is_set_up] or used


@contextmanager
def using(control: Connection, platform: ChannelPlatform) -> Iterator[None]:
    """Credentials that it keeps refusing open an incident."""
    try:
        with closing(platform):
            yield
    except CredentialsRefused as error:
        open_incident(control, auth_key(platform.name), str(error))
        raise


@contextmanager
def open_helix(stores: Stores) -> Iterator[Helix]:
    with using(stores.control, twitch := Twitch(stores.home)):
        yield twitch.helix
    close_incident(stores.control, auth_key(twitch.name))


def auth_key(platform_name: str) -> str:
    return f"{platform_name}_auth"


def blocked_key(platform_name: str) -> str:
    """Of the incident, and of the fact that dates it."""
    return f"{platform_name}_blocked"


def is_resting(control: Connection, platform: ChannelPlatform | type[ChannelPlatform]) -> bool:
    return key_values.age(control, blocked_key(platform.name)) < platform.pace.rest.total_seconds()


def note_if_turned_away(control: Connection, platform: type[ChannelPlatform], failure: str) -> bool:
    if is_turned_away := platform.is_turned_away(failure):
        key_values.note(control, blocked_key(platform.name))
        open_incident(control, blocked_key(platform.name), failure)
    return is_turned_away


def note_calls(control: Connection, call: str, successes: int, failures: list[str]) -> None:
    """Keep an incident open for as long as this kind of call only fails."""
    set_incident(control, f"{LOOKUPS_FAILING}:{call}", failures[0] if failures and not successes else None)
