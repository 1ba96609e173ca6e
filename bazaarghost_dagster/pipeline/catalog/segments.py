"""Look up which stretches of the vetted streamers' VODs show the game."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import islice

from bazaarghost_dagster.base.records import Segments
from bazaarghost_dagster.pipeline.catalog import edits, youtube
from bazaarghost_dagster.pipeline.catalog.clients import OUTAGE_FAILURES, game_id, note_lookups
from bazaarghost_dagster.pipeline.catalog.vods import store_vods
from bazaarghost_dagster.platforms.twitch.chapters import BLANK, NO_CHAPTERS, NOT_FOUND, Lookup, look_up
from bazaarghost_dagster.platforms.twitch.errors import TwitchError
from bazaarghost_dagster.platforms.twitch.gql import Gql
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import check_requests, chunks, vods

_VODS_PER_WRITE = 200
# A VOD that has not grown for so long is finished, whatever Twitch says.
_STALLED = timedelta(minutes=15)
# Two days of hourly runs. A VOD with a problem is looked up for as long as it exists.
_TRIES_FOR_DOUBTS = 48


@dataclass(frozen=True)
class Lookups:
    confirmed: int
    other_games: int
    unknown: int
    outage: str | None  # the first failure, if no call at all was answered


def find_segments(stores: Stores, streamer_ids: list[str] | None = None, since: datetime | None = None) -> Lookups:
    """Look up the VODs that are new, changed, recording or still in doubt."""
    found: list[Segments] = []
    lookups = _look_up_each(stores, vods.due_for_lookup(stores.control, streamer_ids, since, _TRIES_FOR_DOUBTS))
    while batch := list(islice(lookups, _VODS_PER_WRITE)):
        store_segments(stores, batch)
        found += [lookup.segments for lookup in batch]
    check_requests.add(stores.control, [each.vod_id for each in found if each.problem == NOT_FOUND])
    uploads = look_up_uploads(stores, streamer_ids, since)
    presences = [each.presence for each in found if not each.problem]
    failures = [each.problem for each in found if each.problem and each.problem not in (NOT_FOUND, BLANK)]
    note_lookups(stores, "chapters", sum(each.problem in (None, BLANK) for each in found), failures)
    has_only_failed = failures and len(failures) == len(found) and NO_CHAPTERS not in failures
    outage = failures[0] if has_only_failed and not _answers_for_another(stores) else None
    unknown = len(found) - len(presences) + uploads.unknown
    return Lookups(
        presences.count("confirmed") + uploads.confirmed,
        presences.count("none"),
        unknown,
        None if uploads.confirmed else outage,
    )


def look_up_uploads(stores: Stores, streamer_ids: list[str] | None, since: datetime | None) -> Lookups:
    """One run's worth of YouTube's videos."""
    exact, lookups = youtube.look_up_new(stores, streamer_ids, since)
    store_vods(stores, exact)
    store_segments(stores, lookups)
    return Lookups(len(exact), 0, len(lookups) - len(exact), None)


def _answers_for_another(stores: Stores) -> bool:
    """A broken VOD stays due, and is often the only one. One that was read before tells that from an outage."""
    with suppress(TwitchError), Gql(stores.home.settings(TwitchSettings)) as gql:
        return (vod_id := vods.latest_with_chapters(stores.control)) is not None and gql.video(vod_id) is not None
    return False


def store_segments(stores: Stores, lookups: Sequence[Lookup]) -> None:
    for found in (lookup.segments for lookup in lookups if lookup.certainty == "sure"):
        if found.recorded_seconds and not found.recording:
            edits.note_length(stores, found.vod_id, found.recorded_seconds)
    with stores.control.transaction():
        for lookup in sorted(lookups, key=lambda lookup: lookup.segments.vod_id):
            found = lookup.segments
            chunks.requeue_cut_short(stores.control, found.vod_id, found.recorded_seconds)
            vods.note_lookup(stores.control, found, lookup.certainty)


def _look_up_each(stores: Stores, due: list[vods.VodState]) -> Iterator[Lookup]:
    if not due:
        return
    vod_ids = [vod.vod_id for vod in due]
    listed, earlier = vods.read(stores.control, vod_ids), vods.segments(stores.control, vod_ids)
    game, failures_in_a_row = game_id(stores), 0
    with Gql(stores.home.settings(TwitchSettings)) as gql:
        for vod in due:
            before = earlier.get(vod.vod_id, Segments(vod.vod_id, "unknown"))
            wanted, tries = None if vod.added_whole else game, vod.doubtful_lookups + 1
            try:
                lookup = look_up(gql, vod.vod_id, listed[vod.vod_id].duration, wanted, tries)
            except TwitchError as error:
                yield Lookup(replace(before, problem=str(error)), "failed")
                if (failures_in_a_row := failures_in_a_row + 1) == OUTAGE_FAILURES:
                    return
            else:
                failures_in_a_row = 0
                yield replace(lookup, segments=_with_history(lookup, before, vod))


def _with_history(lookup: Lookup, before: Segments, vod: vods.VodState) -> Segments:
    found = lookup.segments
    # What an earlier lookup confirmed holds against a doubtful one.
    if lookup.certainty != "sure" and before.spans and not found.spans:
        found = replace(found, spans=before.spans, presence="confirmed")
    is_same_length = found.recorded_seconds == vod.recorded_seconds
    has_stalled = is_same_length and vod.grown_at is not None and vod.grown_at < datetime.now(UTC) - _STALLED
    return replace(found, recording=found.recording and not has_stalled)
