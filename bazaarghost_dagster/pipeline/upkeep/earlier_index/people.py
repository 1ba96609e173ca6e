"""Bring over the streamers with their profiles, and the Discord followers with their servers' channels."""

from collections import Counter
from collections.abc import Collection

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.records import Streamer
from bazaarghost_dagster.pipeline.catalog import vetting
from bazaarghost_dagster.pipeline.upkeep.earlier_index.converting import profile_of
from bazaarghost_dagster.pipeline.upkeep.earlier_index.tables import ProfileRow, SubscriptionRow, Tables
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import followers, streamers
from bazaarghost_dagster.stores.control.imported_rows import is_first_time
from bazaarghost_dagster.stores.forgotten import Forgotten
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.errors import SfotError


def new_streamers(stores: Stores, tables: Tables, ids: Collection[str]) -> list[Streamer]:
    """As Twitch names them now. One whom it no longer knows keeps the old name."""
    known = {each.streamer_id for each in streamers.find(stores.control, ids=ids)}
    found = {each: Streamer(each, each, each) for each in ids if each not in known}
    for row in (row for row in tables.streamers if row.id in found):
        found[row.id] = Streamer(row.id, row.login.lower(), row.display_name or row.login)
    current = vetting.look_up(stores, [], sorted(found)) if found else []
    return list((found | {each.streamer_id: each for each in current}).values())


def approve(control: Connection, tables: Tables) -> Counter[str]:
    """A streamer who is vetted here, or has a profile here, keeps it."""
    counts, profiles = Counter[str](), {}
    for crop in tables.profiles:
        try:
            profiles[crop.id] = profile_of(crop)
        except (BadInput, SfotError) as error:
            tables.reject(ProfileRow, crop.line, str(error).rstrip("."))
    ours = {each.streamer_id: each for each in streamers.find(control, ids=[row.id for row in tables.streamers])}
    for row in tables.streamers:
        profile = profiles.get(row.sfot_profile_id or "")
        if profile and is_first_time(control, "profile", row.id) and not ours[row.id].has_profile:
            streamers.set_profile(control, row.id, profile)
            counts["profile"] += 1
        if row.processing_enabled and is_first_time(control, "vetting", row.id) and not ours[row.id].vetted_at:
            counts["vetted"] += streamers.vet(control, row.id)
    return counts


def add_followers(stores: Stores, tables: Tables) -> Counter[str]:
    control, counts, forgotten = stores.control, Counter[str](), Forgotten(stores.home)
    for channel in tables.server_channels:
        if is_first_time(control, "server", channel.guild_id) and not followers.server_channel(
            control, channel.guild_id
        ):
            followers.set_server_channel(control, channel.guild_id, channel.channel_id)
            counts["server"] += 1
    for row in (row for row in tables.subscriptions if row.enabled):
        guild_id = None if row.notify_type == "dm" else row.guild_id
        if not (name := followers.followable(row.username)):
            tables.reject(SubscriptionRow, row.line, f"{row.username!r} is not a name in the game")
        elif row.notify_type == "server" and not guild_id:
            tables.reject(SubscriptionRow, row.line, "it is for a server, but names none")
        elif forgotten.has_ended("discord", row.discord_user_id, name):
            continue
        elif is_first_time(control, "follow", row.discord_user_id, name.lower()):
            # The limit on names is for new ones: nobody loses what they had.
            follower = followers.enrol(control, "discord", row.discord_user_id)
            followers.follow(control, follower, followers.Follow(name, row.notify_type != "server", guild_id))
            counts["follow"] += 1
    return counts
