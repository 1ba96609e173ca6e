"""What the alerts and the doctor read to tell that something is wrong."""

from dataclasses import dataclass
from datetime import datetime
from typing import cast

from bazaarghost_dagster.stores.control import steering
from bazaarghost_dagster.stores.control.database import records, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection


@dataclass(frozen=True)
class Attempt:
    chunk_key: str
    vod_id: str
    is_complete: bool
    is_past: bool  # its chunk has succeeded since, or is no longer to be scanned
    error_kind: str | None
    error_message: str | None


def limit_statements(control: Connection) -> None:
    """Until the transaction ends. A database that hangs then counts as unreachable."""
    control.execute("set local statement_timeout = '20s'")


def now(control: Connection) -> datetime:
    return cast(datetime, scalar(control, "select now()"))


def noted_at(control: Connection, key: str) -> datetime | None:
    return cast(datetime | None, scalar(control, "select noted_at from control.facts where key = %s", [key]))


def recent_attempts(control: Connection, limit: int) -> list[Attempt]:
    """Newest first. Imports, and workers that could not start, say nothing about how scans go."""
    query = """
        select chunk_key, vod_id, outcome = 'complete' as is_complete, attempts.error_kind, attempts.error_message,
            state = 'done' and failures = 0 or not is_permitted or exists (
                select from control.attempts as later
                where later.chunk_key = attempts.chunk_key and later.attempt_id > attempts.attempt_id
                    and later.outcome = 'complete'
            ) as is_past
        from control.attempts join ops.chunks using (chunk_key)
        where finished_at > now() - interval '1 hour' and runner <> 'import'
            and attempts.error_kind is distinct from 'dependency'
        order by attempt_id desc limit %s
    """
    return records(control, Attempt, query, [limit])


@dataclass(frozen=True)
class Scanned:
    matchups: int
    unseen: int  # fights
    has_rescanned_unseen: bool


def scanned_since(control: Connection, fact: str) -> Scanned:
    """Since the fact was last noted, or ever."""
    query = """
        select coalesce(sum(matchups), 0) as matchups, coalesce(sum(jsonb_array_length(unseen_fights)), 0) as unseen,
            exists (select from control.attempts where is_of_stretches and finished_at > %(since)s)
                as has_rescanned_unseen
        from control.chunks where scanned_at > %(since)s
    """
    return records(control, Scanned, query, {"since": noted_at(control, fact) or "-infinity"})[0]


def has_retries_waiting(control: Connection) -> bool:
    return bool(scalar(control, "select sum(retrying) from ops.backlog"))


def stalled_lanes(control: Connection, seconds: float) -> dict[str, int]:
    """How many chunks are due in each lane that has had work, and finished no attempt, for so long."""
    query = """
        select lane, count(*) as due from control.wanted_chunks join control.vods using (vod_id)
        where state in ('pending', 'leased', 'running') and not_before <= now() and not is_open and lane not in (
            select distinct lane from control.attempts join control.chunks using (chunk_key)
            where finished_at > now() - make_interval(secs => %(seconds)s) and runner <> 'import'
        )
        group by lane
        having min(greatest(not_before, case when lane = 'live' then grown_at end))
            < now() - make_interval(secs => %(seconds)s)
        order by lane
    """
    stalled = {row["lane"]: row["due"] for row in control.execute(query, {"seconds": seconds})}
    is_resting = steering.is_paused(control) or steering.seconds_since_steered(control) < seconds
    return {lane: due for lane, due in stalled.items() if lane == "live" or not is_resting}


def seconds_unpublished(control: Connection) -> float:
    """How long the oldest change has waited. A VOD that a failed test holds back has an incident of its own."""
    query = "select extract(epoch from now() - min(since)) from control.unpublished where held_by is null"
    return float(scalar(control, query) or 0)


def latest_source(control: Connection, platform: str) -> str | None:
    query = "select source from control.active_vods where platform = %s order by started_at desc limit 1"
    return cast(str | None, scalar(control, query, [platform]))
