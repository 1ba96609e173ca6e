"""Fill the outbox from the news, and send what is due. Nothing here can hold up publishing."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cache, partial
from typing import Any
from urllib.parse import urlencode

from bazaarghost_dagster.base.backoff import backoff
from bazaarghost_dagster.pipeline.notifying import wording
from bazaarghost_dagster.pipeline.notifying.wording import Sighting
from bazaarghost_dagster.pipeline.publishing.site_facts import push_keys
from bazaarghost_dagster.pipeline.publishing.visitors import drain_reports
from bazaarghost_dagster.pipeline.settings import SiteSettings
from bazaarghost_dagster.platforms.discord import UNKNOWN_CHANNEL, Discord, DiscordSettings, DiscordUnreachable
from bazaarghost_dagster.platforms.messaging import NotDelivered, RateLimited, Unreachable
from bazaarghost_dagster.platforms.push import Push, PushSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import followers, news, outbox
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
        push = stack.enter_context(Push(home.settings(PushSettings), *identity))
        courier = _Courier(stores, stack.enter_context(open_search_database(home)), discord, push)
        # What is postponed is left to a later run, however soon it falls due again.
        tried: set[str] = set()
        while messages := [each for each in outbox.due(control) if each.message_key not in tried]:
            for message in messages:
                courier.deliver(message)
                tried.add(message.message_key)
        courier.report()
    courier.outcome.queued = queued
    return courier.outcome


class _Courier:
    def __init__(self, stores: Stores, search: SearchDatabase, discord: Discord, push: Push) -> None:
        self.outcome = Delivery()
        self._control, self._discord, self._push = stores.control, discord, push
        self._site = stores.home.settings(SiteSettings).public_url
        self._on_air = set(news.vods_on_air(stores.control))
        self._matchup = cache(partial(_searchable, search))
        self._is_vod_shown = cache(lambda vod_id: bool(search.rpc("get_vod", {"id": vod_id})))
        self._failures_in_a_row: Counter[str] = Counter()
        self._reached: set[str] = set()

    def deliver(self, message: Message) -> None:
        control, service = self._control, message.service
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
        except NotDelivered as failure:
            self.outcome.problems[service] = str(failure)
            self._failures_in_a_row[service] += 1
            is_outage = failure.hits_all or self._failures_in_a_row[service] >= _FAILURES_IN_AN_OUTAGE
            wait = backoff(message.failures + 1, _FIRST_WAIT_SECONDS, _LONGEST_WAIT_SECONDS)
            self._postpone(message, wait, has_failed=True)
            if is_outage:
                outbox.pause(control, service, min(wait, _PAUSE_SECONDS))
        except Unreachable:
            with control.transaction():
                self._close(message, was_sent=False)
                if message.guild_id:
                    followers.set_server_channel(control, message.guild_id, None)
                else:
                    followers.end_direct_messages(control, message.follower_id)
        else:
            self._close(message, was_sent=was_sent)
            if was_sent:
                self._failures_in_a_row[service] = 0
                self._reached.add(service)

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
        found: list[tuple[str, Sighting]] = []
        for row in filter(None, map(self._matchup, message.matchup_ids)):
            is_partial = row["state"] == "partial"
            name = outbox.followed_name(self._control, message, row["name"], is_partial=is_partial)
            if name and not outbox.is_withdrawn(self._control, row["id"], row):
                found.append((name, Sighting.for_follower(name, row, is_live=row["vod_id"] in self._on_air)))
        if not found or (message.guild_id and not message.channel_id):
            return False
        found.sort(key=lambda pair: (pair[1].matchup["played_at"] or "", pair[1].matchup["id"]), reverse=True)
        followed, sightings = found[0][0], [sighting for _, sighting in found]
        if message.service == "push":
            content = wording.for_push(sightings, followed, message.message_key)
            self._push.send(message.address, message.push_keys or {}, content, message.message_key)
        else:
            mention = f"<@{message.address}> " if message.guild_id else ""
            more_at = self._site and f"{self._site}/?{urlencode({'q': followed})}"
            self._post(message, wording.for_discord(f"{mention}**{wording.headline(sightings)}**", sightings, more_at))
        return True

    def _post(self, message: Message, content: str) -> None:
        if message.channel_id:
            try:
                mention = message.address if message.guild_id else None
                return self._discord.post(message.channel_id, content, message.message_key, mention)
            except DiscordUnreachable as refusal:
                if message.guild_id or refusal.code != UNKNOWN_CHANNEL:  # a DM's may be that of an earlier bot
                    raise
        channel_id = self._discord.open_dm(message.address)
        followers.note_dm_channel(self._control, message.follower_id, channel_id)
        return self._discord.post(channel_id, content, message.message_key)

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
