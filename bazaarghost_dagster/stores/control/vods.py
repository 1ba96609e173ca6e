"""`control.vods`: each video, its segments, how far it has come (listed, segmented, planned), and if it is parked."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from operator import itemgetter

from psycopg.types.json import Jsonb

from bazaarghost_dagster.base.records import AvailabilityCheck, Certainty, Segments, Span, Vod
from bazaarghost_dagster.stores.control import chunks, inputs
from bazaarghost_dagster.stores.control.database import column, execute_each, records, scalar, upsert
from bazaarghost_dagster.stores.postgres.connection import Connection

# A VOD parked for a reason that begins so is taken up again as soon as a check finds that it plays.
UNAVAILABLE = "The video is unavailable: "
# Two days of hourly runs. A VOD with a problem is looked up for as long as it exists.
_TRIES_FOR_DOUBTS = 48
_SET_SEGMENTS = """
    update control.vods set presence = %(presence)s, spans = %(spans)s, chapter_error = %(problem)s,
        recorded_seconds = %(recorded_seconds)s, found_recording = %(recording)s
"""
_OF_VETTED = """
    select active_vods.* from control.active_vods join control.streamers using (streamer_id)
    where vetted_at is not null and (%(ids)s::text[] is null or streamer_id = any(%(ids)s))
"""
_IS_SETTLED = f"""(
    stage = 'planned' and not recording and chapter_error is null
    and doubtful_lookups not between 1 and {_TRIES_FOR_DOUBTS}
)"""
_NOT_TOO_OLD = """not exists (
    select from control.age_limits where age_limits.streamer_id = streamers.streamer_id and started_at < oldest_at
)"""


@dataclass(frozen=True)
class VodState:
    vod_id: str
    source: str
    added_by_operator: bool
    added_whole: bool  # so it counts as the game throughout, whatever its chapters say
    recording: bool
    recorded_seconds: int | None
    grown_at: datetime | None
    doubtful_lookups: int
    fingerprint: str | None
    parked_reason: str | None


def find(control: Connection, vod_id: str, *, lock: bool = False) -> VodState | None:
    query = f"select * from control.vods where vod_id = %s {'for no key update' if lock else ''}"
    return next(iter(records(control, VodState, query, [vod_id])), None)


def read(control: Connection, vod_ids: Collection[str]) -> dict[str, Vod]:
    query = "select * from control.vods where vod_id = any(%s)"
    return {vod.vod_id: vod for vod in records(control, Vod, query, [list(vod_ids)])}


def segments(control: Connection, vod_ids: Collection[str]) -> dict[str, Segments]:
    """Of those that have been looked up."""
    found = {}
    for row in inputs.rows(control, "segments", vod_ids):
        spans = tuple(Span(each["start_second"], each["end_second"]) for each in row.pop("spans"))
        found[row["vod_id"]] = Segments(**row, spans=spans)
    return found


def local_files(control: Connection) -> list[VodState]:
    return records(control, VodState, "select * from control.vods where platform = 'file'")


def all_ids(control: Connection, streamer_id: str | None = None) -> list[str]:
    """Newest first."""
    query = (
        "select vod_id from control.vods where %(id)s::text is null or streamer_id = %(id)s order by started_at desc"
    )
    return column(control, query, {"id": streamer_id})


def ids_worth_checking(control: Connection) -> list[str]:
    """VODs of other games are cataloged but never shown, so their availability does not matter."""
    query = """
        select vod_id from control.vods
        where eligible or parked_at is not null or vod_id in (select vod_id from control.chunks)
    """
    return column(control, query)


def scanned_ids(control: Connection, *, vod_ids: Collection[str] = (), streamer_ids: Collection[str] = ()) -> list[str]:
    """Those with results, of these streamers or among these. One still recording is left to its next chunk."""
    query = """
        select distinct vod_id from control.vods join control.chunks using (vod_id)
        where (streamer_id = any(%s) or vod_id = any(%s) and not recording) and scanned_at is not null
    """
    return column(control, query, [list(streamer_ids), list(vod_ids)])


def register(control: Connection, found: Iterable[Vod], *, only_new: bool = False) -> list[str]:
    """Returns those that are new or have changed. One with a new length is `listed`, so it is looked up next."""
    storable = [replace(vod, title=_without_nul(vod.title)) for vod in found]
    query = "update control.vods set stage = 'listed' where vod_id = %(vod_id)s and duration <> %(duration)s"
    execute_each(control, query, [] if only_new else sorted(map(vars, storable), key=itemgetter("vod_id")))
    return upsert(control, "vods", storable, only_new=only_new)


def add_scanned(control: Connection, found: Collection[Vod], segments: Iterable[Segments]) -> None:
    """For videos that were scanned elsewhere. What this home knows of them stands."""
    register(control, found, only_new=True)
    execute_each(
        control, f"{_SET_SEGMENTS} where vod_id = %(vod_id)s and presence is null", map(_segments_row, segments)
    )
    control.execute("update control.vods set eligible = true where vod_id = any(%s)", [[vod.vod_id for vod in found]])


def _without_nul(text: str | None) -> str | None:
    """Postgres cannot store one."""
    return text and text.replace("\0", "")


def _segments_row(found: Segments) -> dict[str, object]:
    spans = [{"start_second": start, "end_second": end} for start, end in found.spans]
    return vars(found) | {"spans": Jsonb(spans), "problem": _without_nul(found.problem)}


def note_full_listing(control: Connection, streamer_id: str, vod_ids: Collection[str]) -> None:
    query = """
        update control.vods set is_unlisted = not is_unlisted
        where streamer_id = %s and is_unlisted = (vod_id in (select unnest(%s::text[])))
    """
    control.execute(query, [streamer_id, list(vod_ids)])


def unscanned_titles(control: Connection, streamer_id: str) -> dict[str, str]:
    query = """
        select vod_id, coalesce(title, '') as title from control.vods
        where streamer_id = %s
            and not exists (select from control.chunks where chunks.vod_id = vods.vod_id and scanned_at is not null)
    """
    return {row["vod_id"]: row["title"] for row in control.execute(query, [streamer_id])}


def set_filtered_out(control: Connection, streamer_id: str, vod_ids: Collection[str]) -> None:
    """These, and no others of the streamer's."""
    query = """
        update control.vods set is_filtered_out = not is_filtered_out
        where streamer_id = %s and is_filtered_out <> (vod_id in (select unnest(%s::text[])))
    """
    control.execute(query, [streamer_id, list(vod_ids)])


def active_ids(control: Connection, vod_ids: Collection[str]) -> list[str]:
    return column(control, "select vod_id from control.active_vods where vod_id = any(%s)", [list(vod_ids)])


def mark_archived(control: Connection, vod_id: str, *, added_by_operator: bool, since: datetime, reason: str) -> None:
    query = "update control.vods set added_by_operator = %s, parked_at = %s, parked_reason = %s where vod_id = %s"
    control.execute(query, [added_by_operator, since, UNAVAILABLE + reason, vod_id])


def mark_added(control: Connection, vod_id: str, fingerprint: str | None, *, whole: bool) -> None:
    query = """
        update control.vods set added_by_operator = true, added_whole = added_whole or %s,
            eligible = true, fingerprint = %s
        where vod_id = %s
    """
    control.execute(query, [whole, fingerprint, vod_id])


def due_for_lookup(
    control: Connection, platform: str, streamer_ids: list[str] | None, since: datetime | None, limit: int | None
) -> list[VodState]:
    """The vetted streamers' VODs that are recording, new, changed, or whose last lookup was not sure.

    With a `limit` on their number, the age limit holds unless `since` takes its place.
    """
    query = f"""
        {_OF_VETTED} and streamers.platform = %(platform)s and (
            recording
            or (stage = 'listed' or chapter_error is not null or doubtful_lookups between 1 and {_TRIES_FOR_DOUBTS})
                and coalesce(started_at >= %(since)s, %(limit)s::integer is null or {_NOT_TOO_OLD})
        )
        order by chapter_error is not null, started_at desc limit %(limit)s
    """
    return records(
        control, VodState, query, {"platform": platform, "ids": streamer_ids, "since": since, "limit": limit}
    )


def settled_lengths(control: Connection, streamer_ids: list[str]) -> dict[str, int]:
    """Of the videos that are planned to their end, and that no backfill looks up again while they are this long."""
    query = f"select vod_id, duration from control.vods where streamer_id = any(%s) and {_IS_SETTLED}"
    return {row["vod_id"]: row["duration"] for row in control.execute(query, [streamer_ids])}


def streamers_with_unsettled(control: Connection) -> set[str]:
    return set(
        column(control, f"select streamer_id from ({_OF_VETTED}) as vods where not {_IS_SETTLED}", {"ids": None})
    )


def unfinished(control: Connection, gone: str) -> list[str | None]:
    """For each channel or finished video that awaits its listing or its plan: why that last failed, if it did."""
    query = f"""
        select refresh_error from control.streamers
        where vetted_at is not null and (refreshed_at is null or refresh_error is not null)
        union all
        select chapter_error from ({_OF_VETTED} and {_NOT_TOO_OLD}) as vods
        where stage <> 'planned' and not recording and chapter_error is distinct from %(gone)s
    """
    return column(control, query, {"ids": None, "gone": gone})


def latest_without_trouble(control: Connection, platform: str) -> list[Vod]:
    query = f"{_OF_VETTED} and stage = 'planned' and chapter_error is null and streamers.platform = %(platform)s"
    return records(control, Vod, f"{query} order by started_at desc limit 1", {"ids": None, "platform": platform})


def note_lookup(control: Connection, found: Segments, certainty: Certainty, *, is_measured: bool = True) -> None:
    """After a failed lookup a VOD stays `listed`, so it is looked up again and nothing is planned for it."""
    query = f"""
        {_SET_SEGMENTS}, length_is_stated = not %(is_measured)s,
            grown_at = case when recorded_seconds = %(recorded_seconds)s then grown_at else now() end,
            stage = case when %(certainty)s = 'failed' then 'listed' else 'segmented' end,
            doubtful_lookups = case %(certainty)s
                when 'sure' then 0 when 'doubtful' then doubtful_lookups + 1 else doubtful_lookups end
        where vod_id = %(vod_id)s
    """
    control.execute(query, _segments_row(found) | {"certainty": certainty, "is_measured": is_measured})


def look_up_again(control: Connection, vod_id: str) -> None:
    control.execute("update control.vods set stage = 'listed' where vod_id = %s", [vod_id])


def due_for_planning(control: Connection, streamer_ids: list[str] | None) -> list[str]:
    return column(control, f"{_OF_VETTED} and stage = 'segmented'", {"ids": streamer_ids})


def mark_planned(control: Connection, vod_id: str, next_window_in: timedelta | None) -> None:
    """A VOD that was listed again since its lookup stays due."""
    query = """
        update control.vods set stage = case stage when 'segmented' then 'planned' else stage end,
            eligible = spans <> '[]', recording = found_recording, window_due_at = now() + %s
        where vod_id = %s
    """
    control.execute(query, [next_window_in, vod_id])


def flag(control: Connection, vod_ids: Collection[str]) -> list[str]:
    """Note that visitors doubt these. Returns those that had not been flagged within the hour."""
    query = """
        update control.vods set flagged_at = now()
        where vod_id = any(%s) and coalesce(flagged_at, '-infinity') < now() - interval '1 hour' returning vod_id
    """
    return column(control, query, [list(vod_ids)])


def park(control: Connection, vod_id: str, reason: str, worker_version: int | None = None) -> None:
    query = """
        update control.vods set parked_at = coalesce(parked_at, now()), parked_reason = %s,
            parked_worker_version = coalesce(%s, parked_worker_version)
        where vod_id = %s
    """
    control.execute(query, [reason, worker_version, vod_id])


def unpark(control: Connection, vod_ids: Collection[str], *, reason_prefix: str = "") -> None:
    query = """
        update control.vods set parked_at = null, parked_reason = null
        where vod_id = any(%s) and starts_with(parked_reason, %s) returning vod_id
    """
    with control.transaction():
        chunks.revive(control, column(control, query, [list(vod_ids), reason_prefix]))


def parked_as_unavailable(control: Connection) -> dict[str, AvailabilityCheck]:
    """The check that parked each."""
    query = """
        select vod_id, parked_at as checked_at, 'unavailable' as state,
            substr(parked_reason, length(%(gone)s) + 1) as reason
        from control.vods where starts_with(parked_reason, %(gone)s)
    """
    return {check.vod_id: check for check in records(control, AvailabilityCheck, query, {"gone": UNAVAILABLE})}


def parked_as_undecodable(control: Connection, before_worker_version: int) -> list[str]:
    query = """
        select distinct vod_id from control.chunks join control.vods using (vod_id)
        where state in ('failed', 'done') and error_kind = 'decode' and not starts_with(parked_reason, %s)
            and parked_worker_version < %s
    """
    return column(control, query, [UNAVAILABLE, before_worker_version])


def parked_unplanned(control: Connection, streamer_ids: list[str] | None, vod_ids: list[str] | None) -> list[str]:
    """Those that were refused before they had a chunk, so that no retry of a chunk unparks them."""
    query = """
        select vod_id from control.vods
        where not starts_with(parked_reason, %(gone)s) and vod_id not in (select vod_id from control.chunks)
            and coalesce(streamer_id = any(%(streamer_ids)s), true) and coalesce(vod_id = any(%(vod_ids)s), true)
    """
    return column(control, query, {"gone": UNAVAILABLE, "streamer_ids": streamer_ids, "vod_ids": vod_ids})


def parked_too_long(control: Connection, age: timedelta) -> list[str]:
    """Not those that are unavailable, which the availability checks take up again. Files get no such checks."""
    query = """
        select vod_id from control.vods
        where parked_at < now() - %s and (not starts_with(parked_reason, %s) or platform = 'file')
    """
    return column(control, query, [age, UNAVAILABLE])


def scanned_seconds(control: Connection, vod_id: str) -> float:
    """Its length when it was scanned, or 0. Where no scan has said, a measured length stands, less its error."""
    query = """
        select coalesce(
            scanned_seconds, case when not length_is_stated then coalesce(recorded_seconds, max(end_second)) - 5 end
        )
        from control.vods join control.chunks using (vod_id)
        where vod_id = %s and scanned_at is not null group by vods.vod_id
    """
    return float(scalar(control, query, [vod_id]) or 0)


def measured_length(control: Connection, vod_id: str) -> int | None:
    """Once it has finished."""
    query = "select recorded_seconds from control.vods where vod_id = %s and not (length_is_stated or found_recording)"
    seconds: int | None = scalar(control, query, [vod_id])
    return seconds


def note_scanned_seconds(control: Connection, vod_id: str, seconds: float) -> None:
    query = "update control.vods set scanned_seconds = greatest(scanned_seconds, %s) where vod_id = %s"
    control.execute(query, [seconds, vod_id])


def note_edited(control: Connection, vod_id: str, seconds: int) -> None:
    """Its chapters have moved too, so they are looked up again."""
    for old in segments(control, [vod_id]).values():
        note_lookup(control, old.cut_to(seconds), "failed")
    query = "update control.vods set scanned_seconds = %(s)s, duration = %(s)s, stage = 'listed' where vod_id = %(id)s"
    control.execute(query, {"s": seconds, "id": vod_id})


def scanned_but_unlisted(control: Connection, vod_ids: Collection[str]) -> list[VodState]:
    """Those of the videos that have matchups, and whose lengths no listing and lookup are sure to follow."""
    query = """
        select vods.* from control.vods left join control.streamers using (streamer_id)
        where vod_id = any(%s)
            and (added_by_operator or vetted_at is null or is_unlisted or not eligible or stage = 'listed')
            and vod_id in (select vod_id from control.chunks where matchups > 0)
    """
    return records(control, VodState, query, [list(vod_ids)])


def note_recorded(control: Connection, vod_id: str, seconds: float) -> None:
    """A scan has reached so far, which closes the chunks that end before."""
    query = """
        update control.vods set recorded_seconds = %(seconds)s, grown_at = now()
        where vod_id = %(vod_id)s and recording and recorded_seconds < %(seconds)s
    """
    control.execute(query, {"vod_id": vod_id, "seconds": int(seconds)})


def recording_ids(control: Connection) -> list[str]:
    return column(control, f"{_OF_VETTED} and recording", {"ids": None})
