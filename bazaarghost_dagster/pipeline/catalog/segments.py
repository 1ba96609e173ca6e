"""Look up which stretches of the vetted streamers' VODs show the game."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.base.records import Lookup, Segments
from bazaarghost_dagster.pipeline.catalog import clients, edits
from bazaarghost_dagster.pipeline.catalog.vods import store_vods
from bazaarghost_dagster.platforms.base import ChannelPlatform, CredentialsRefused
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import check_requests, chunks, vods
from bazaarghost_dagster.stores.control.incidents import close_incident

# A VOD that has not grown for so long is finished, whatever its platform says.
_STALLED = timedelta(minutes=15)


@dataclass(frozen=True)
class Lookups:
    confirmed: int
    other_games: int
    unknown: int
    outage: str | None  # the first failure, if no call to any platform was answered


def find_segments(stores: Stores, streamer_ids: list[str] | None = None, since: datetime | None = None) -> Lookups:
    """Look up the VODs that are new, changed, recording or still in doubt."""
    found: list[Segments] = []
    outages: list[str | None] = []
    for platform in clients.platforms_in_use(stores, streamer_ids):
        with clients.using(stores.control, platform):
            lookups, outage = _look_up_due(stores, platform, streamer_ids, since)
        outages.append(outage)
        found += [lookup.segments for lookup in lookups]
    presences = [each.presence for each in found if not each.problem]
    outage = outages[0] if outages and all(outages) else None
    return Lookups(presences.count("confirmed"), presences.count("none"), len(found) - len(presences), outage)


def look_up_more(stores: Stores, streamer_ids: list[str] | None, since: datetime | None) -> bool:
    """Another run's worth, on the platforms that limit a run. Returns whether that confirmed any."""
    lookups = []
    for platform in clients.platforms_in_use(stores, streamer_ids):
        with clients.using(stores.control, platform):
            lookups += _look_up_due(stores, platform, streamer_ids, since)[0] if platform.pace.lookups_per_run else []
    return any(lookup.certainty == "sure" for lookup in lookups)


def store_segments(stores: Stores, lookups: Sequence[Lookup]) -> None:
    control = stores.control
    for lookup in lookups:
        found, is_measured = lookup.segments, lookup.is_measured
        if is_measured and found.recorded_seconds and not found.recording:
            edits.note_length(stores, found.vod_id, found.recorded_seconds)
            found = found.cut_to(found.recorded_seconds)
        # A stated length would pass for growth, and then the true one for an edit.
        elif not is_measured and not found.recording and (seconds := vods.measured_length(control, found.vod_id)):
            found, is_measured = found.cut_to(seconds), True
        with control.transaction():
            if lookup.exact:
                store_vods(stores, [lookup.exact])
            if lookup.fault == "refused":
                vods.park(control, found.vod_id, str(found.problem))
            else:
                if lookup.is_measured or found.recording:
                    chunks.requeue_cut_short(control, found.vod_id, found.recorded_seconds)
                vods.note_lookup(control, found, lookup.certainty, is_measured=is_measured)
            if lookup.fault in ("missing", "refused"):
                check_requests.add(control, [found.vod_id])


def _look_up_due(
    stores: Stores, platform: ChannelPlatform, streamer_ids: list[str] | None, since: datetime | None
) -> tuple[list[Lookup], str | None]:
    """Also returns the first failure, if the platform answers nothing."""
    control, lookups = stores.control, []
    due = vods.due_for_lookup(control, platform.name, streamer_ids, since, platform.pace.lookups_per_run)
    for lookup in _look_up_each(stores, platform, due):
        store_segments(stores, [lookup])
        lookups.append(lookup)
    problems = [str(each.segments.problem) for each in lookups if each.fault in ("garbled", "unanswered")]
    failures = [problem for problem in problems if not platform.is_turned_away(problem)]
    successes, is_resting = sum(each.fault is None for each in lookups), clients.is_resting(control, platform)
    if successes and not is_resting:
        close_incident(control, clients.blocked_key(platform.name))
    # One that is resting has answered, to turn us away.
    is_silent = bool(lookups) and all(each.fault == "unanswered" for each in lookups) and not is_resting
    if is_silent and _answers_for_another(stores, platform):
        successes, is_silent = 1, False
    if successes or failures or (streamer_ids is None and not due):
        clients.note_calls(control, platform.lookup_call, successes, failures)
    return lookups, lookups[0].segments.problem if is_silent else None


def _look_up_each(stores: Stores, platform: ChannelPlatform, due: list[vods.VodState]) -> Iterator[Lookup]:
    control, vod_ids, in_a_row = stores.control, [vod.vod_id for vod in due], 0
    listed, earlier = vods.read(control, vod_ids), vods.segments(control, vod_ids)
    for vod in due:
        if in_a_row == platform.pace.failures_in_an_outage or clients.is_resting(control, platform):
            return
        before = earlier.get(vod.vod_id, Segments(vod.vod_id, "unknown"))
        try:
            lookup = platform.look_up(listed[vod.vod_id], is_all_wanted=vod.added_whole, tries=vod.doubtful_lookups + 1)
        except CredentialsRefused:
            raise
        except TransientError as error:
            in_a_row += 1
            clients.note_if_turned_away(control, type(platform), str(error))
            yield Lookup(replace(before, problem=str(error)), "failed", "unanswered", is_measured=False)
        else:
            in_a_row = 0
            yield replace(lookup, segments=_with_history(lookup, before, vod))


def _answers_for_another(stores: Stores, platform: ChannelPlatform) -> bool:
    """A broken VOD stays due, and is often the only one. One that was read before tells that from an outage."""
    with suppress(TransientError):
        return any(
            not platform.look_up(vod).fault for vod in vods.latest_without_trouble(stores.control, platform.name)
        )
    return False


def _with_history(lookup: Lookup, before: Segments, vod: vods.VodState) -> Segments:
    found = lookup.segments
    # What an earlier lookup confirmed holds against a doubtful one.
    if lookup.certainty != "sure" and before.spans and not found.spans:
        found = replace(found, spans=before.spans, presence="confirmed")
    is_same_length = found.recorded_seconds == vod.recorded_seconds
    has_stalled = is_same_length and vod.grown_at is not None and vod.grown_at < datetime.now(UTC) - _STALLED
    return replace(found, recording=found.recording and not has_stalled)
