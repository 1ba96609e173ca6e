"""Fill the outbox from the news, and send what is due. Nothing here can hold up publishing."""

from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cache, partial
from typing import Any

from bazaarghost_dagster.base.backoff import backoff
from bazaarghost_dagster.pipeline.notifying import wording
from bazaarghost_dagster.pipeline.notifying.wording import Sighting
from bazaarghost_dagster.pipeline.publishing.site_facts import push_keys
from bazaarghost_dagster.pipeline.publishing.visitors import drain_reports
from bazaarghost_dagster.pipeline.settings import SiteSettings
from bazaarghost_dagster.platforms.discord import Discord, DiscordUnreachable
from bazaarghost_dagster.platforms.messaging import NotDelivered, RateLimited, Unreachable
from bazaarghost_dagster.platforms.push import Push, SubscriptionRefused
from bazaarghost_dagster.platforms.settings import DiscordSettings, PushSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import followers, key_values, news, outbox
from bazaarghost_dagster.stores.control.incidents import NOTIFYING_FAILED, close_incident, open_incident
from bazaarghost_dagster.stores.control.outbox import Message
from bazaarghost_dagster.stores.control.waiting_work import announce
from bazaarghost_dagster.stores.postgres.connection import Connection
from bazaarghost_dagster.stores.search.database import SearchDatabase, open_search_database

# A browser's request to follow waits in the inbox, and must still find the news that came meanwhile.
NEWS_KEPT = timedelta(minutes=15)
GIVE_UP_AFTER = timedelta(days=3)
_FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS = 20, 1800
_FAILURES_IN_AN_OUTAGE = 5
_PAUSE_SECONDS = 60  # short, as a few bad addresses can pass for an outage
_LOCK = "notifying"
_PUSH_TOKENS = "push_tokens"
_SERVER_REFUSES = (
    "A server in which you follow a name refuses this bot's notices, so they come here."
    " Ask someone who may manage its channels to use `/setchannel` there."
)


@dataclass
class Delivery:
    queued: int = 0  # matchups, once for each follower and destination
    sent: int = 0  # messages
    dropped: int = 0
    postponed: int = 0
    problems: dict[str, str] = field(default_factory=dict)  # the latest, by service


def is_due(stores: Stores) -> bool:
    return outbox.has_work(stores.control)


def resend(control: Connection) -> int:
    """Make due now what is waiting out a failure. Returns how many messages that is."""
    announce(control, "The operator had the failed messages tried again.", "notifications")
    return outbox.retry_now(control)


def forget_old_news(stores: Stores) -> None:
    with stores.control.transaction():
        if not is_due(stores):
            news.trim(stores.control, NEWS_KEPT)


def notify(stores: Stores) -> Delivery:
    control, home = stores.control, stores.home
    with home.lock(_LOCK), ExitStack() as stack:
        drain_reports(stores)
        with control.transaction():
            queued = outbox.fill(control)
            news.trim(control, NEWS_KEPT)
        outbox.drop_pending(control, GIVE_UP_AFTER)
        discord = stack.enter_context(Discord(home.settings(DiscordSettings)))
        identity = push_keys(control)["private"], home.settings(SiteSettings).contact_url
        tokens = key_values.recall(control, _PUSH_TOKENS) or {}
        push = stack.enter_context(Push(home.settings(PushSettings), *identity, tokens))
        courier = _Courier(stores, stack.enter_context(open_search_database(home)), discord, push)
        # What is postponed is left to a later run, however soon it falls due again.
        tried: set[str] = set()
        while messages := [each for each in outbox.due(control) if each.message_key not in tried]:
            for message in messages:
                courier.deliver(message)
                tried.add(message.message_key)
        if push.tokens != tokens:
            key_values.note(control, _PUSH_TOKENS, push.tokens)
        courier.settle_refused_subscriptions()
        courier.report()
    courier.outcome.queued = queued
    return courier.outcome


class _Courier:
    def __init__(self, stores: Stores, search: SearchDatabase, discord: Discord, push: Push) -> None:
        self.outcome = Delivery()
        self._control, self._discord, self._push = stores.control, discord, push
        self._site = stores.home.settings(SiteSettings)
        self._on_air = set(news.vods_on_air(stores.control))
        self._matchup = cache(partial(_searchable, search))
        self._is_vod_shown = cache(lambda vod_id: bool(search.rpc("get_vod", {"id": vod_id})))
        self._failures_in_a_row: Counter[str] = Counter()
        self._reached: set[str] = set()
        self._refusing_servers: set[str] = set()
        self._refused_subscriptions: list[tuple[Message, SubscriptionRefused]] = []

    def deliver(self, message: Message) -> None:
        control, service = self._control, message.service
        if message.guild_id in self._refusing_servers:  # it has been diverted since it was listed
            return
        if pause := outbox.seconds_paused(control, service):
            self._postpone(message, pause, has_failed=False)
            return
        if waiting := list(filter(self._awaits_a_rebuild, message.matchup_ids)):
            outbox.set_aside(control, message, waiting, _PAUSE_SECONDS)
            self.outcome.postponed += 1
            message = replace(message, matchup_ids=[each for each in message.matchup_ids if each not in waiting])
            if not message.matchup_ids:
                return
        try:
            was_sent = self._send(message)
        except RateLimited as limit:
            self._postpone(message, limit.seconds, has_failed=False)
            if limit.is_global:
                outbox.pause(control, service, limit.seconds)
        except SubscriptionRefused as refusal:
            self._refused_subscriptions.append((message, refusal))
        except NotDelivered as failure:
            self._failures_in_a_row[service] += 1
            wait = self._retry_later(message, failure)
            if failure.hits_all or self._failures_in_a_row[service] >= _FAILURES_IN_AN_OUTAGE:
                outbox.pause(control, service, min(wait, _PAUSE_SECONDS))
        except Unreachable:
            self._give_up(message)
        else:
            self._close(message, was_sent=was_sent)
            if was_sent:
                self._failures_in_a_row[service] = 0
                self._reached.add(service)

    def settle_refused_subscriptions(self) -> None:
        """A fault of ours would have them all refused, so one is dropped only if the fault must be its own.

        That is so if another browser has been reached meanwhile, or if it is alone and our key is older than it.
        """
        control = self._control
        is_alone = len({message.follower_id for message, _ in self._refused_subscriptions}) == 1
        for message, refusal in self._refused_subscriptions:
            if outbox.has_another_arrived(control, message) or (
                is_alone and followers.is_newer_than_our_push_keys(control, message.follower_id)
            ):
                self._give_up(message)
            else:
                self._retry_later(message, refusal)

    def report(self) -> None:
        failing = outbox.failing_services(self._control)
        for service in ("discord", "push"):
            if service in self._reached or service not in failing:
                close_incident(self._control, f"{NOTIFYING_FAILED}:{service}")
            elif service in self.outcome.problems:
                open_incident(self._control, f"{NOTIFYING_FAILED}:{service}", self.outcome.problems[service])

    def _awaits_a_rebuild(self, matchup_id: str) -> bool:
        is_shown = self._matchup(matchup_id) or self._is_vod_shown(matchup_id.rpartition("-")[0])
        return not is_shown and not outbox.is_withdrawn(self._control, matchup_id)

    def _send(self, message: Message) -> bool:
        """False if nothing is left to tell: it was hidden or corrected since, or they have stopped following."""
        found: list[Sighting] = []
        names: set[str] = set()
        for row in filter(None, map(self._matchup, message.matchup_ids)):
            name = outbox.followed_name(self._control, message, row)
            if name and not outbox.is_withdrawn(self._control, row["id"], row):
                found.append(Sighting.for_follower(name, row, is_live=row["vod_id"] in self._on_air))
                names.add(name)
        if not found or (message.guild_id and not message.channel_id):
            return False
        if message.service == "push":
            content = wording.for_push(wording.newest_first(found), sorted(names), message.message_key)
            self._push.send(message.address, message.push_keys or {}, content, message.message_key)
        else:
            self._post(message, wording.newest_first(found), sorted(names))
        return True

    def _post(self, message: Message, sightings: list[Sighting], names: list[str]) -> None:
        opening = f"**{wording.headline(sightings)}**"
        if message.guild_id and message.channel_id:
            post = wording.for_discord(f"<@{message.address}> {opening}", sightings, self._site, names)
            try:
                self._discord.post(message.channel_id, replace(post, mention=message.address), message.message_key)
            except DiscordUnreachable as refusal:
                # The server's AutoMod may well take the next one, so only this one goes by DM.
                if not refusal.is_about_the_message:
                    raise
                with suppress(Unreachable):
                    post = wording.for_discord(opening, sightings, self._site, names)
                    self._discord.send_dm(message.address, post, message.message_key, None)
            return
        if any(followers.troubled_servers(self._control, message.address).values()):
            opening += f"\n{_SERVER_REFUSES}"
        post = wording.for_discord(opening, sightings, self._site, names)
        channel_id = self._discord.send_dm(message.address, post, message.message_key, message.channel_id)
        followers.note_dm_sent(self._control, message.follower_id, channel_id)

    def _give_up(self, message: Message) -> None:
        """The recipient refuses it, so it is not tried again. Only a browser's follows end with that."""
        control = self._control
        with control.transaction():
            if message.service == "push":
                followers.forget(control, "push", message.address)
            elif message.guild_id and message.channel_id:
                followers.note_channel_refused(control, message.channel_id)
                outbox.divert_to_dms(control, message.guild_id)
                self._refusing_servers.add(message.guild_id)
            else:
                followers.note_dm_refused(control, message.follower_id)
            self._close(message, was_sent=False)

    def _retry_later(self, message: Message, failure: NotDelivered) -> float:
        """Returns the wait, in seconds."""
        self.outcome.problems[message.service] = str(failure)
        wait = backoff(message.failures + 1, _FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS)
        self._postpone(message, wait, has_failed=True)
        return wait

    def _close(self, message: Message, *, was_sent: bool) -> None:
        outbox.close(self._control, message, was_sent=was_sent)
        self.outcome.sent += was_sent
        self.outcome.dropped += not was_sent

    def _postpone(self, message: Message, seconds: float, *, has_failed: bool) -> None:
        seconds = min(max(seconds, 1), GIVE_UP_AFTER.total_seconds())
        outbox.postpone(self._control, message, seconds, has_failed=has_failed)
        self.outcome.postponed += 1


def _searchable(search: SearchDatabase, matchup_id: str) -> dict[str, Any] | None:
    return next((row for row in search.rpc("get_matchup", {"id": matchup_id}) if row["name"]), None)
