"""`control.chunks`, the ledger of what is done: each chunk is pending, leased, running, done or failed."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime, time
from statistics import fmean
from typing import Any, Literal

from psycopg.rows import tuple_row
from psycopg.types.json import Jsonb

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.records import ChunkKey, Lane, Scan, Span
from bazaarghost_dagster.stores.control.database import column, execute_each, records, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.profiles import in_force, utc_day
from sfot.records import Progress, Result, Task

State = Literal["pending", "leased", "running", "done", "failed"]
_LONGEST_FIGHT_SECONDS = 130  # from its plate to its result
_READS_CLOCK = 3  # the first worker version that does
CRASHED_LIVE_WORKER = "It crashed the live worker, so the backlog scans it once it has closed."

# What the operator asked for by URL, then by priority, then those with the most eligible VODs, ties by the most recent.
VOD_ORDER = """
    vods.added_by_operator desc, coalesce(backlog.priority, 0) desc, backlog.eligible_vods desc nulls last,
    backlog.latest_eligible_at desc, vods.streamer_id, vods.started_at desc, vods.vod_id
"""
# What is left of live streams comes first.
_QUEUE_ORDER = f"lane = 'backlog', {VOD_ORDER}, chunks.start_second"
_RECORDING = "select vod_id from control.vods where recording"
_IN_LINE = """
    control.wanted_chunks as chunks join control.vods using (vod_id)
    left join control.streamer_backlog as backlog on backlog.streamer_id = vods.streamer_id
"""
# A chunk that ran out of attempts gets one more a day, for a week, so that a long outage needs no operator.
_DUE = f"""
    {_IN_LINE} where not is_open and (
        state = 'pending' and not_before <= now()
        or state = 'failed' and not_before < now() - interval '1 day' and failures < %s + 7
    )
"""
# Each waiting chunk's place in line. Those that wait out a failure come last.
PLACES = f"""
    select chunk_key, row_number() over (order by not_before > now(), {_QUEUE_ORDER}) as place
    from {_IN_LINE} where state in ('pending', 'leased', 'running')
"""


@dataclass(frozen=True)
class Selection:
    """The chunks that a command is about. What is None does not narrow it."""

    streamer_ids: list[str] | None = None
    vod_ids: list[str] | None = None
    chunk_keys: list[str] | None = None
    since: datetime | None = None
    until: datetime | None = None
    only_with_unseen_fights: bool = False
    only_waiting: bool = False
    only_failing: bool = False

    @classmethod
    def between(cls, first_day: date | None, last_day: date | None, **others: Any) -> "Selection":
        if first_day and last_day and last_day < first_day:
            raise BadInput("--until must not come before --since.")
        since = datetime.combine(first_day, time.min, UTC) if first_day else None
        return cls(since=since, until=datetime.combine(last_day, time.max, UTC) if last_day else None, **others)


@dataclass(frozen=True)
class Chunk:
    """A row of the ledger, with what is needed of its video and streamer."""

    chunk_key: str
    vod_id: str
    start_second: int
    end_second: int
    lane: Lane
    state: State
    percent: float
    failures: int
    error_kind: str | None
    error_message: str | None
    scanned_at: datetime | None
    matchups: int | None
    gap_seconds: float | None
    worker_version: int | None
    profile_digest: str | None
    cards_digest: str | None
    weights_digest: str | None
    whole_boards: int | None  # its matchups of which every card is known
    unseen_fights: list[dict[str, float]] | None  # each as an `UnseenFight`
    stretches: list[list[float]] | None  # the starts and ends that its next attempt is limited to
    source: str
    vod_started_at: datetime
    parked_reason: str | None
    streamer_id: str | None
    login: str | None
    streamer_profile: dict[str, Any] | None
    streamer_profile_digest: str | None
    is_permitted: bool  # its streamer is vetted or the operator added it, and neither is hidden
    added_by_operator: bool
    priority: int | None
    may_skip: bool
    must_audit: bool
    is_too_old: bool  # for its streamer's age limit
    changes: list[int] | None  # the `Changes` of its latest rescan
    is_unapplied: bool  # the lake still has the results from before that rescan
    is_held: bool  # and keeps them until the operator decides

    @property
    def subject(self) -> str:
        """Whom a setting or a problem is about: its streamer, or the video if that has none."""
        return self.streamer_id or self.vod_id

    @property
    def urgency(self) -> tuple[bool, bool, int]:
        """The greater goes first. A run takes chunks of one urgency only, so that no lesser one overtakes the rest."""
        return self.lane == "live", self.added_by_operator, self.priority or 0

    @property
    def span(self) -> Span:
        return Span(self.start_second, self.end_second)

    @property
    def seconds_to_scan(self) -> int:
        return round(sum(end - start for start, end in self.stretches or [[*self.span]]))

    @property
    def is_active(self) -> bool:
        return self.is_permitted and self.parked_reason is None

    @property
    def has_whole_results(self) -> bool:
        return self.scanned_at is not None and not self.gap_seconds

    @property
    def task(self) -> Task:
        profile = in_force(self.streamer_profile, utc_day(self.vod_started_at)) or None
        window: dict[str, Any] = {"start": self.start_second, "end": self.end_second, "profile": profile}
        return Task(id=self.chunk_key, source=self.source, recorded_at=self.vod_started_at.isoformat(), **window)


def select(control: Connection, selection: Selection) -> list[Chunk]:
    """In the order in which they would be scanned."""
    query = f"""
        select chunks.*, unapplied is not null as is_unapplied, added_by_operator, streamers.priority,
            source, vods.started_at as vod_started_at, parked_reason, vods.streamer_id, login,
            (vods.started_at < oldest_at and not added_by_operator) is true as is_too_old,
            coalesce(vods.streamer_id, vod_id) not in (select subject from control.no_skipping) as may_skip,
            profile as streamer_profile, streamers.profile_digest as streamer_profile_digest,
            hidden_at is null and (added_by_operator or vetted_at is not null and not is_filtered_out)
                and vod_id not in (select vod_id from control.hidden_videos) as is_permitted
        from control.chunks
        join control.vods using (vod_id)
        left join control.streamers using (streamer_id)
        left join control.streamer_backlog as backlog using (streamer_id)
        left join control.age_limits using (streamer_id)
        where (%(streamer_ids)s::text[] is null or vods.streamer_id = any(%(streamer_ids)s))
            and (%(vod_ids)s::text[] is null or vods.vod_id = any(%(vod_ids)s))
            and (%(chunk_keys)s::text[] is null or chunk_key = any(%(chunk_keys)s))
            and vods.started_at >= coalesce(%(since)s::timestamptz, '-infinity')
            and vods.started_at < coalesce(%(until)s::timestamptz, 'infinity')
            and (not %(only_with_unseen_fights)s or unseen_fights is not null)
            and (not %(only_waiting)s or state not in ('done', 'failed'))
            and (
                not %(only_failing)s or state = 'failed'
                or state in ('pending', 'done') and (error_kind is not null or failures > 0)
            )
        order by {_QUEUE_ORDER}
    """
    return records(control, Chunk, query, vars(selection))


def keys_of(listed: Iterable[Chunk]) -> list[str]:
    return [chunk.chunk_key for chunk in listed]


def named(control: Connection, chunk_keys: Collection[str]) -> list[Chunk]:
    """Those that exist, in the order given."""
    found = {chunk.chunk_key: chunk for chunk in select(control, Selection(chunk_keys=list(chunk_keys)))}
    return [found[key] for key in chunk_keys if key in found]


@dataclass(frozen=True)
class Results:
    """What the ledger says that the lake holds for a chunk."""

    chunk_key: str
    vod_id: str
    state: State
    scanned_at: datetime
    matchups: int
    gap_seconds: float
    worker_version: int
    profile_digest: str | None
    was_checked: bool  # its video's availability, which comes before the first publication


def results(control: Connection, vod_ids: Collection[str]) -> list[Results]:
    query = """
        select chunk_key, vod_id, state, scanned_at, matchups, gap_seconds, worker_version, profile_digest,
            published_at is not null and vod_id not in (select vod_id from control.check_requests) as was_checked
        from control.chunks where vod_id = any(%s) and scanned_at is not null order by chunk_key
    """
    return records(control, Results, query, [list(vod_ids)])


@dataclass(frozen=True)
class Unseen:
    fights: int
    queued: int  # those whose chunk waits for another scan
    streamers: int


def count_unseen(control: Connection, streamer_id: str | None) -> Unseen:
    """In the videos that can still be scanned."""
    query = """
        select coalesce(sum(fights), 0) as fights, count(distinct streamer_id) as streamers,
            coalesce(sum(fights) filter (where state in ('pending', 'leased', 'running')), 0) as queued
        from control.chunks join control.active_vods using (vod_id), jsonb_array_length(unseen_fights) as fights
        where unseen_fights is not null and (%(id)s::text is null or streamer_id = %(id)s)
    """
    return records(control, Unseen, query, {"id": streamer_id})[0]


def counts_by_vod(control: Connection) -> list[tuple[str, int, int]]:
    """Each with how many scanned chunks, and how many matchups."""
    query = "select vod_id, count(*), sum(matchups) from control.chunks where scanned_at is not null group by vod_id"
    return control.cursor(row_factory=tuple_row).execute(query).fetchall()


def planned_spans(control: Connection, vod_id: str) -> list[Span]:
    rows = control.execute("select start_second, end_second from control.chunks where vod_id = %s", [vod_id])
    return [Span(*row.values()) for row in rows]


def next_due(
    control: Connection, limit: int, max_attempts: int, *, live_only: bool = False, not_on: Collection[str] = ()
) -> list[str]:
    """`not_on` names the platforms to leave out."""
    query = f"""
        select chunk_key from {_DUE} and (lane = 'live' or not %s) and vods.platform <> all(%s)
        order by {_QUEUE_ORDER} limit %s
    """
    return column(control, query, [max_attempts, live_only, list(not_on), limit])


def count_due(control: Connection, max_attempts: int) -> int:
    return int(scalar(control, f"select count(*) from {_DUE}", [max_attempts]))


def open_and_due(control: Connection) -> list[str]:
    """Those that are being recorded, and that nobody follows.

    One that has crashed the live worker is left out, and after a second crash so is the rest of its VOD.
    """
    query = """
        select chunk_key from control.wanted_chunks as due
        where lane = 'live' and state = 'pending' and is_open and not_before <= now() and not exists (
            select from control.chunks join control.attempts using (chunk_key)
            where vod_id = due.vod_id and attempts.error_message = %s
            having count(*) > 1 or bool_or(chunk_key = due.chunk_key)
        )
        order by vod_id, start_second
    """
    return column(control, query, [CRASHED_LIVE_WORKER])


def holds_unwanted(control: Connection, lease_id: str) -> bool:
    """Whether the operator has since ruled out a chunk that the lease has yet to scan."""
    query = """
        select true from control.chunks where lease_id = %s
            and not exists (select from control.wanted_chunks as wanted where wanted.chunk_key = chunks.chunk_key)
    """
    return bool(scalar(control, f"{query} limit 1", [lease_id]))


def release_unfollowable(control: Connection, lease_id: str) -> list[str]:
    """Take from the lease those that may no longer be scanned, and those that should have closed long ago."""
    query = """
        update control.chunks set state = 'pending', lease_id = null, percent = 0
        where lease_id = %s and not exists (
            select from control.wanted_chunks as wanted join control.vods using (vod_id)
            where wanted.chunk_key = chunks.chunk_key and (is_open or grown_at > now() - interval '10 minutes')
        )
        returning chunk_key
    """
    return column(control, query, [lease_id])


def drop_unrecorded(control: Connection) -> None:
    """Delete the chunks that were planned ahead for a stream that ended before them."""
    control.execute("""
        delete from control.chunks using control.vods
        where vods.vod_id = chunks.vod_id and lane = 'live' and state = 'pending' and scanned_at is null
            and not recording and start_second >= recorded_seconds
    """)


def of_settled_vods(control: Connection, chunk_keys: Collection[str], scanned_before: datetime) -> set[str]:
    """Those whose VOD has nothing recording, waiting or running, and no recent results."""
    query = """
        select chunk_key from control.chunks where chunk_key = any(%s) and vod_id not in (
            select vod_id from control.chunks
            where lease_id is not null or scanned_at > %s
            union select vod_id from control.wanted_chunks where state = 'pending'
            union select vod_id from control.active_vods where recording
        )
    """
    return set(column(control, query, [list(chunk_keys), scanned_before]))


def given_up_as_undecodable(control: Connection) -> list[str]:
    query = "select chunk_key from control.chunks join control.active_vods using (vod_id)"
    return column(control, f"{query} where state = 'failed' and error_kind = 'decode'")


def add(control: Connection, keys: Iterable[ChunkKey], lane: Lane) -> None:
    query = "insert into control.chunks (chunk_key, vod_id, start_second, end_second, lane) values (%s, %s, %s, %s, %s)"
    execute_each(control, query, [(str(key), *key, lane) for key in keys])


def requeue(control: Connection, chunk_keys: Collection[str]) -> list[str]:
    """Make those that no run holds due now, with fresh attempts. Returns the VOD of each.

    One that has failed keeps a failure, so that it counts as failing until an attempt succeeds. Each is scanned whole.
    """
    query = f"""
        update control.chunks
        set state = 'pending', failures = least(failures, 1), not_before = now(), percent = 0, stretches = null,
            lane = case when state = 'pending' or vod_id in ({_RECORDING}) then lane else 'backlog' end,
            queued_at = case when state = 'pending' then coalesce(queued_at, planned_at) else now() end
        where chunk_key = any(%s) and lease_id is null returning vod_id
    """
    return column(control, query, [list(chunk_keys)])


def requeue_stretches(control: Connection, stretches: Mapping[str, list[list[float]]]) -> list[str]:
    """Of those that are done, so that no whole scan that waits is cut down. Returns their keys."""
    with control.transaction():
        query = "select chunk_key from control.chunks where chunk_key = any(%s) and state = 'done' for update"
        requeue(control, keys := column(control, query, [list(stretches)]))
        query = "update control.chunks set stretches = %s where chunk_key = %s"
        execute_each(control, query, [(Jsonb(stretches[key]), key) for key in keys])
    return keys


def requeue_cut_short(control: Connection, vod_id: str, length: int) -> None:
    """Requeue what was scanned up to the seeming end of a finished video, if it has since grown to `length`."""
    query = """
        with grown as (
            select vod_id, old_length
            from control.vods,
                coalesce(scanned_seconds, case when not recording then recorded_seconds end) as old_length
            where vod_id = %(vod_id)s and old_length > 0 and old_length < %(length)s - 2
        ), forgotten as (
            update control.vods set scanned_seconds = null where vod_id in (select vod_id from grown)
        )
        select chunk_key from grown join control.chunks using (vod_id)
        where scanned_at is not null and end_second > old_length - %(fight)s
    """
    if cut_short := column(control, query, {"vod_id": vod_id, "length": length, "fight": _LONGEST_FIGHT_SECONDS}):
        requeue(control, cut_short)


def require_audit(control: Connection, chunk_keys: Collection[str]) -> None:
    control.execute("update control.chunks set must_audit = true where chunk_key = any(%s)", [list(chunk_keys)])


def with_skipped_seconds(control: Connection, subject: str) -> list[str]:
    """The done chunks of a streamer, or of a video without one, that were not scouted whole."""
    query = """
        select chunk_key from control.chunks join control.active_vods using (vod_id)
        where coalesce(streamer_id, vod_id) = %s and skipped_seconds > 0 and state = 'done' and failures = 0
    """
    return column(control, query, [subject])


def revive(control: Connection, vod_ids: Collection[str]) -> None:
    """Their failed chunks are pending again. One that has parked its VOD before waits longer each time."""
    query = """
        update control.chunks
        set state = 'pending', not_before = now()
            + case when failures > 1 then control.backoff(now() - failing_since, '1 minute', '1 day') else '0' end
        where vod_id = any(%s) and state = 'failed'
    """
    control.execute(query, [list(vod_ids)])


def assign(control: Connection, chunk_keys: Collection[str], lease_id: str) -> set[str]:
    """Give the lease those that are neither done nor held, and return them."""
    query = """
        update control.chunks
        set state = 'leased', lease_id = %s, percent = 0, lane = case when state = 'failed' then 'backlog' else lane end
        where chunk_key in (
            select chunk_key from control.chunks
            where chunk_key = any(%s) and state in ('pending', 'failed') for update skip locked
        )
        returning chunk_key
    """
    return set(column(control, query, [lease_id, list(chunk_keys)]))


def unassign(control: Connection, lease_id: str) -> None:
    query = "update control.chunks set state = 'pending', lease_id = null, percent = 0 where lease_id = %s"
    control.execute(query, [lease_id])


def lock_if_held(control: Connection, chunk_key: str, lease_id: str) -> bool:
    """Whether the lease still holds the chunk. If so, it does until the transaction ends."""
    query = "select true from control.chunks where chunk_key = %s and lease_id = %s for update"
    return bool(scalar(control, query, [chunk_key, lease_id]))


def running_under(control: Connection, lease_id: str) -> list[str]:
    query = "select chunk_key from control.chunks where lease_id = %s and state = 'running' for update"
    return column(control, query, [lease_id])


def note_progress(control: Connection, lease_id: str, progress: Progress) -> None:
    query = """
        update control.chunks
        set started_at = case when state = 'running' then started_at else now() end, state = 'running',
            progress_at = now(), percent = %s, worker_load = %s, worker_rss_mb = %s
        where chunk_key = %s and lease_id = %s
    """
    control.execute(query, [progress.percent, progress.load, progress.rss_mb, progress.chunk, lease_id])


def note_awaiting_storage(control: Connection, lease_id: str, chunk_key: str) -> None:
    """It is no longer running, so it is not blamed if its run dies."""
    query = "update control.chunks set state = 'leased', percent = 100 where chunk_key = %s and lease_id = %s"
    control.execute(query, [chunk_key, lease_id])


def note_results(control: Connection, scans: Iterable[Scan]) -> None:
    """Describe what the lake now holds for their chunks."""
    query = """
        update control.chunks
        set (
            scanned_at, matchups, mean_confidence, gap_seconds, results, whole_boards, unseen_fights,
            worker_version, profile_digest, cards_digest, weights_digest
        ) = (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s, %s)
        where chunk_key = %s
    """
    execute_each(control, query, map(_results_of, scans))


def _results_of(scan: Scan) -> list[Any]:
    confidences = [found.confidence for found in scan.matchups if found.name]
    results = sum(bool(found.winner) for found in scan.matchups) if scan.worker_version >= _READS_CLOCK else None
    figures = [len(scan.matchups), fmean(confidences) if confidences else None, scan.gap_seconds, results]
    rows = [(found.board, found.streamer_board) for found in scan.matchups]
    whole_boards = sum(all(row is not None and all(card.id for card in row) for row in both) for both in rows)
    unseen = Jsonb([asdict(fight) for fight in scan.unseen_fights]) if scan.unseen_fights else None
    read_with = [scan.worker_version, scan.profile_digest, scan.cards_digest, scan.weights_digest]
    return [scan.scanned_at, *figures, whole_boards, unseen, *read_with, str(scan.key)]


def note_reach(control: Connection, chunk: Chunk, result: Result) -> None:
    """What the scan left unseen by design. A rescan of stretches changes none of that."""
    if chunk.stretches:
        return
    query = "update control.chunks set skipped_seconds = %s where chunk_key = %s"
    skipped = result.skipped_seconds if result.skipping == "on" else 0
    control.execute(query, [skipped, chunk.chunk_key])


def settle(control: Connection, chunk_key: str, state: State, failures: int, delay_seconds: float) -> None:
    query = """
        update control.chunks
        set state = %s, failures = %s, not_before = now() + make_interval(secs => %s), lease_id = null, percent = %s,
            failing_since = case when %s > 0 then coalesce(failing_since, now()) end,
            stretches = case when %s then stretches end
        where chunk_key = %s
    """
    percent, is_retried = 100 * (state == "done"), state == "pending"
    control.execute(query, [state, failures, delay_seconds, percent, failures, is_retried, chunk_key])


def note_error(control: Connection, chunk_key: str, kind: str | None, message: str | None) -> None:
    query = "update control.chunks set error_kind = %s, error_message = %s where chunk_key = %s"
    control.execute(query, [kind, message, chunk_key])


def note_imported(control: Connection, scans: Collection[Scan]) -> None:
    """Enter scans made elsewhere. A chunk that waited only because it had been pruned need wait no more."""
    query = """
        insert into control.chunks as chunk (chunk_key, vod_id, start_second, end_second, lane, state, percent)
        values (%s, %s, %s, %s, 'backlog', %s, %s)
        on conflict (chunk_key) do update set state = excluded.state, percent = excluded.percent
        where chunk.lease_id is null
    """
    execute_each(control, query, ([str(s.key), *s.key, *(("pending", 0) if s.gaps else ("done", 100))] for s in scans))
    note_results(control, scans)


def mark_published(control: Connection, vod_ids: Collection[str], scanned_by: datetime) -> None:
    query = """
        update control.chunks set published_at = now()
        where vod_id = any(%s) and published_at is null and scanned_at <= %s
    """
    control.execute(query, [list(vod_ids), scanned_by])
