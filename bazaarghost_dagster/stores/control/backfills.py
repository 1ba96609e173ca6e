"""`control.backfills`: the videos that the operator asked for in the console, and how each went."""

from dataclasses import dataclass
from datetime import datetime

from bazaarghost_dagster.stores.control.database import records
from bazaarghost_dagster.stores.postgres.connection import Connection


@dataclass(frozen=True)
class Request:
    source: str
    vod_id: str
    requested_at: datetime

    @property
    def run_key(self) -> str:
        return f"{self.vod_id}@{self.requested_at.timestamp()}"


@dataclass(frozen=True)
class Progress(Request):
    state: str  # waiting, cataloged or failed
    problem: str | None
    chunks: int
    done: int
    failing: int
    matchups: int
    error_message: str | None
    parked_reason: str | None


def request(control: Connection, source: str, vod_id: str) -> None:
    query = """
        insert into control.backfills (source, vod_id) values (%s, %s)
        on conflict (source) do update set requested_at = now(), state = 'waiting', problem = null
    """
    control.execute(query, [source, vod_id])


def waiting(control: Connection) -> list[Request]:
    return records(control, Request, "select * from control.backfills where state = 'waiting' order by requested_at")


def settle(control: Connection, asked: Request, problem: str | None) -> None:
    """A request that has been repeated meanwhile stays waiting."""
    query = "update control.backfills set state = %s, problem = %s where source = %s and requested_at = %s"
    control.execute(query, ["failed" if problem else "cataloged", problem, asked.source, asked.requested_at])


def recent(control: Connection) -> list[Progress]:
    query = """
        select * from control.backfills, lateral (
            select count(*) as chunks, count(*) filter (where state = 'done') as done,
                count(*) filter (where is_failing) as failing, coalesce(sum(matchups), 0) as matchups,
                max(error_message) filter (where is_failing) as error_message, max(parked_reason) as parked_reason
            from ops.chunks where chunks.vod_id = backfills.vod_id
        ) as progress
        order by requested_at desc limit 10
    """
    return records(control, Progress, query)
