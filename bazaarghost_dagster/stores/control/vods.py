"""`control.vods`: how far each video has come (listed, segmented, planned), and whether it is parked."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from bazaarghost_dagster.base.records import Certainty, Segments, Vod
from bazaarghost_dagster.stores.control import chunks
from bazaarghost_dagster.stores.control.database import column, execute_each, records, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection

# A VOD parked for a reason that begins so is taken up again as soon as a check finds that it plays.
UNAVAILABLE = "The video is unavailable: "
_OF_VETTED = """
    select active_vods.* from control.active_vods join control.streamers using (streamer_id)
    where vetted_at is not null and (%(ids)s::text[] is null or streamer_id = any(%(ids)s))
"""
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


@dataclass(frozen=True)
class Entry:
    """What Postgres knows of a video, from which a repair can catalog it again."""

    vod_id: str
    streamer_id: str | None
    source: str
    started_at: datetime
    seconds: int
    recording: bool
    parked_at: datetime | None
    parked_reason: str | None


def entries(control: Connection) -> list[Entry]:
    query = """
        select vods.*, coalesce(listed_seconds, recorded_seconds, max(end_second), 0) as seconds
        from control.vods left join control.chunks using (vod_id) group by vods.vod_id
    """
    return records(control, Entry, query)


def local_files(control: Connection) -> list[VodState]:
    return records(control, VodState, "select * from control.vods where vod_id like 'file-%'")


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


def register(control: Connection, vods: Iterable[Vod]) -> None:
    """Those that are new or have another length are `listed`, so their segments are looked up next."""
    query = """
        insert into control.vods (vod_id, streamer_id, source, started_at, listed_seconds)
        values (%(vod_id)s, %(streamer_id)s, %(source)s, %(started_at)s, %(duration)s)
        on conflict (vod_id) do update set source = excluded.source, listed_seconds = excluded.listed_seconds,
            started_at = excluded.started_at,
            stage = case when vods.listed_seconds = excluded.listed_seconds then vods.stage else 'listed' end
        where (vods.source, vods.listed_seconds, vods.started_at)
            is distinct from (excluded.source, excluded.listed_seconds, excluded.started_at)
    """
    execute_each(control, query, map(vars, sorted(vods, key=lambda vod: vod.vod_id)))


def register_archived(control: Connection, vod: Vod, *, added_by_operator: bool, since: datetime, reason: str) -> None:
    query = """
        insert into control.vods
            (vod_id, streamer_id, source, started_at, added_by_operator, eligible, parked_at, parked_reason)
        values (%s, %s, %s, %s, %s, true, %s, %s) on conflict do nothing
    """
    known = [vod.vod_id, vod.streamer_id, vod.source, vod.started_at]
    control.execute(query, [*known, added_by_operator, since, UNAVAILABLE + reason])


def mark_added(control: Connection, vod_id: str, fingerprint: str | None, *, whole: bool) -> None:
    query = """
        update control.vods set added_by_operator = true, added_whole = added_whole or %s,
            eligible = true, fingerprint = %s
        where vod_id = %s
    """
    control.execute(query, [whole, fingerprint, vod_id])


def due_for_lookup(
    control: Connection, streamer_ids: list[str] | None, since: datetime | None, most_doubts: int
) -> list[VodState]:
    """The vetted streamers' VODs that are recording, new, changed, or whose last lookup was not sure."""
    query = f"""
        {_OF_VETTED} and vod_id not like 'yt-%%' and (
            recording
            or (stage = 'listed' or chapter_error is not null or doubtful_lookups between 1 and %(doubts)s)
                and started_at > coalesce(%(since)s::timestamptz, '-infinity')
        )
        order by chapter_error is not null, started_at desc
    """
    return records(control, VodState, query, {"ids": streamer_ids, "since": since, "doubts": most_doubts})


def youtube_due_for_lookup(
    control: Connection, streamer_ids: list[str] | None, since: datetime | None, limit: int
) -> list[str]:
    """`since` takes the place of the age limit."""
    query = f"""
        {_OF_VETTED} and vod_id like 'yt-%%' and stage = 'listed' and coalesce(started_at >= %(since)s, {_NOT_TOO_OLD})
        order by chapter_error is not null, started_at desc limit %(limit)s
    """
    return column(control, query, {"ids": streamer_ids, "since": since, "limit": limit})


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


def note_read_elsewhere(control: Connection, vod_ids: Collection[str]) -> None:
    control.execute("update control.vods set eligible = true where vod_id = any(%s)", [list(vod_ids)])


def latest_with_chapters(control: Connection) -> str | None:
    query = f"{_OF_VETTED} and stage = 'planned' and chapter_error is null and vod_id not like 'yt-%%'"
    query += " order by started_at desc limit 1"
    return next(iter(column(control, query, {"ids": None})), None)


def note_lookup(control: Connection, found: Segments, certainty: Certainty) -> None:
    """After a failed lookup a VOD stays `listed`, so it is looked up again and nothing is planned for it."""
    query = """
        update control.vods
        set chapter_error = %(problem)s, recorded_seconds = %(recorded_seconds)s,
            grown_at = case when recorded_seconds = %(recorded_seconds)s then grown_at else now() end,
            stage = case when %(certainty)s = 'failed' then 'listed' else 'segmented' end,
            doubtful_lookups = case %(certainty)s
                when 'sure' then 0 when 'doubtful' then doubtful_lookups + 1 else doubtful_lookups end
        where vod_id = %(vod_id)s
    """
    control.execute(query, {**vars(found), "certainty": certainty})


def look_up_again(control: Connection, vod_id: str) -> None:
    control.execute("update control.vods set stage = 'listed' where vod_id = %s", [vod_id])


def due_for_planning(control: Connection, streamer_ids: list[str] | None) -> list[str]:
    return column(control, f"{_OF_VETTED} and stage = 'segmented'", {"ids": streamer_ids})


def mark_planned(control: Connection, found: Segments, next_window_in: timedelta | None) -> None:
    """A VOD that was listed or looked up again since `found` was read stays due."""
    query = """
        update control.vods
        set stage = case when stage = 'segmented' and recorded_seconds = %s then 'planned' else stage end,
            eligible = %s, recording = %s, window_due_at = now() + %s
        where vod_id = %s
    """
    control.execute(query, [found.recorded_seconds, bool(found.spans), found.recording, next_window_in, found.vod_id])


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
        where parked_at < now() - %s and (not starts_with(parked_reason, %s) or vod_id like 'file-%%')
    """
    return column(control, query, [age, UNAVAILABLE])


def scanned_seconds(control: Connection, vod_id: str) -> float:
    """Its length when it was scanned, or 0. Where no scan has said, the catalog's figure stands, less its error."""
    query = """
        select coalesce(scanned_seconds, coalesce(recorded_seconds, max(end_second)) - 5)
        from control.vods join control.chunks using (vod_id)
        where vod_id = %s and scanned_at is not null group by vods.vod_id
    """
    return float(scalar(control, query, [vod_id]) or 0)


def note_scanned_seconds(control: Connection, vod_id: str, seconds: float) -> None:
    query = "update control.vods set scanned_seconds = greatest(scanned_seconds, %s) where vod_id = %s"
    control.execute(query, [seconds, vod_id])


def note_edited(control: Connection, vod_id: str, seconds: int) -> None:
    """Its chapters have moved too, so they are looked up again."""
    query = "update control.vods set scanned_seconds = %s, recorded_seconds = %s, stage = 'listed' where vod_id = %s"
    control.execute(query, [seconds, seconds, vod_id])


def scanned_but_unlisted(control: Connection, vod_ids: Collection[str]) -> list[VodState]:
    """Those of the videos that have matchups, and that no vetted channel's listing is sure to hold."""
    query = """
        select vods.* from control.vods left join control.streamers using (streamer_id)
        where vod_id = any(%s) and (added_by_operator or vetted_at is null)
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
