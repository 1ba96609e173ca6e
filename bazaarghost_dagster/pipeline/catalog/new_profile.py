"""Change a streamer's profile. A new one holds from the day that their layout changed, and older videos keep theirs."""

from collections import Counter
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from bazaarghost_dagster.base.errors import BadInput, PermanentError
from bazaarghost_dagster.base.worker import probe
from bazaarghost_dagster.pipeline.catalog import added, profiles
from bazaarghost_dagster.pipeline.catalog.profiles import Json
from bazaarghost_dagster.pipeline.catalog.saved_previews import saved_preview
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import chunks, streamers, vods
from bazaarghost_dagster.stores.control.chunks import Chunk
from bazaarghost_dagster.stores.control.streamers import StreamerState
from sfot.media.address import parse_source
from sfot.profiles import days_of, in_force, period_on, utc_day

_POOR_SHARE = 0.5  # of the usual matchups an hour, as in the alert that a yield has dropped

Days = tuple[date | None, date | None]  # a period's first and last
UNDATED: Days = (None, None)


def change(
    stores: Stores, streamer: StreamerState, profile: Json | None, days: Days = UNDATED, *, was: Days | None = None
) -> str:
    """Store a profile for `days`, or with None remove theirs. Returns what to tell the operator, if anything.

    `was` names the part that is being edited, which alone is replaced or removed: a period, or the `UNDATED` one.
    With neither that nor days, the day is chosen for them, and None removes everything.
    """
    stored = streamers.profile_of(stores.control, streamer.streamer_id)
    if was is None and not any(days):
        if profile is not None:
            return adopt(stores, streamer, profile)
        stored = {}
    elif profile is None:
        stored = profiles.with_profile(stored, {}) if was == UNDATED else profiles.without_period(stored, *was or days)
    else:
        stored = profiles.without_period(stored, *was) if was and any(was) else stored
        if was and any(days) and profiles.has_period(stored, *days):
            raise BadInput("Another period has exactly those days. Change that one, or delete it first.")
        stored = profiles.with_profile(stored, profiles.usable(profile), *days)
    profiles.store(stores.control, streamer.streamer_id, stored)
    return ""


def adopt(stores: Stores, streamer: StreamerState, profile: Json) -> str:
    """Store it, and return what to tell the operator. An empty profile is the built-in one."""
    profiles.usable(profile)
    stored = streamers.profile_of(stores.control, streamer.streamer_id)
    theirs = chunks.select(stores.control, chunks.Selection([streamer.streamer_id]))
    periods = stored.get("periods", [])
    # With nothing scanned it needs no date, unless a period would overrule it.
    needs_date = any(chunk.scanned_at for chunk in theirs) or period_on(periods, datetime.now(UTC).date())
    if profile.get("periods") or not needs_date:
        profiles.store(stores.control, streamer.streamer_id, profiles.with_profile(stored, profile))
        return ""

    seen_on, reason = _day_seen(stores, streamer, profile)
    first = seen_on
    if (dropped_on := _day_matchups_dropped(theirs)) and dropped_on < first:
        first, reason = dropped_on, "when the matchups dropped off"
    # Only by beginning later is the new period narrower than an open one, which it must neither lose to nor replace.
    for began, last in sorted(map(days_of, periods)):
        if first <= began < seen_on and last == date.max:
            first, reason = began + timedelta(days=1), "the day after their latest period began"
    if in_force(stored, first) == in_force(stored, seen_on) == profile:
        return "That profile was in force already."
    if profiles.has_period(stored, first, None):
        raise BadInput(
            f"This profile would replace {streamer.login}'s period from {first}. Change or delete that on their page "
            f"in the console, or with `bazaarghost streamers profile {streamer.login} --clear --from {first}`."
        )

    profiles.store(stores.control, streamer.streamer_id, profiles.with_profile(stored, profile, first))
    told = [f"The profile holds from {first}, {reason}. Older videos keep theirs."]
    for period in periods:
        began, last = days_of(period)
        if last >= first and last - began < date.max - first:
            days = f"{period.get('from') or 'the beginning'} to {period.get('to') or 'today'}"
            told.append(f"The period from {days} is narrower, and still holds for its own days.")
    command = f"bazaarghost streamers profile {streamer.login} --edit"
    return " ".join([*told, f"Change the day on their page in the console, or with `{command}`."])


def _day_seen(stores: Stores, streamer: StreamerState, profile: Json) -> tuple[date, str]:
    """A day that the profile is surely meant for, and why."""
    preview = saved_preview(stores.home, streamer.streamer_id)
    is_new = saved_preview(stores.home, streamer.streamer_id, after=streamer.vetted_at) is not None
    if preview and (is_new or preview.profile == profile) and (began := _start_of(stores, preview.url)):
        return utc_day(began), "the day of the previewed video"
    return datetime.now(UTC).date(), "today"


def _start_of(stores: Stores, url: str) -> datetime | None:
    for vod in vods.read(stores.control, [added.vod_id_of(stores, parse_source(url))]).values():
        return vod.started_at
    with suppress(PermanentError):  # it is gone, so it will never be scanned
        if started_at := probe(stores.home, url).started_at:
            return datetime.fromisoformat(started_at)
    return None


def _day_matchups_dropped(theirs: list[Chunk]) -> date | None:
    """The day of the first scanned video after the last that gave about as many as usual."""
    matchups, seconds = Counter[datetime](), Counter[datetime]()
    for chunk in (chunk for chunk in theirs if chunk.scanned_at):
        matchups[chunk.vod_started_at] += chunk.matchups or 0
        seconds[chunk.vod_started_at] += chunk.end_second - chunk.start_second - int(chunk.gap_seconds or 0)
    if not matchups.total():
        # The old profile never worked, so the videos that still wait need the new one too.
        return utc_day(min(chunk.vod_started_at for chunk in theirs)) if seconds else None
    usual = matchups.total() / max(sum(seconds[video] for video in +matchups), 1)
    last_good = max(video for video in +matchups if matchups[video] >= _POOR_SHARE * usual * seconds[video])
    return min((utc_day(video) for video in seconds if video > last_good), default=None)
