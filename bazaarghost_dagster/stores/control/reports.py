"""`control.reports`: visitors' reports of wrong names and results, and their requests, until the operator decides.

A report's subject is a matchup, and its note is the suggestion. Only reports have a `vod_id`.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from bazaarghost_dagster.stores.control.database import records, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection

REPORTS = ["wrong_name", "wrong_result"]
REQUESTS = ["remove_name", "remove_channel", "add_channel", "missing_fight"]
MAX_REPORTS, MAX_REQUESTS_OF_A_KIND = 5_000, 1_000
_OPEN = "from control.reports where state = 'open' and kind = any(%s)"


@dataclass(frozen=True)
class Report:
    report_id: int
    kind: str
    subject: str
    note: str | None
    vod_id: str | None
    reported_at: datetime


def add(control: Connection, kind: str, reported_at: str, subject: str, note: str | None = None) -> None:
    """A repeat of an open one, one about an unknown VOD and one past the limit are dropped."""
    query = f"""
        insert into control.reports (kind, subject, note, reported_at, vod_id)
        select %s, %s, %s, %s, vod_id from (values (%s::text)) as given (vod_id)
        where (vod_id is null or vod_id in (select vod_id from control.vods)) and (select count(*) {_OPEN}) < %s
        on conflict do nothing
    """
    vod_id, kinds, limit = None, [kind], MAX_REQUESTS_OF_A_KIND
    if kind in REPORTS:
        vod_id, kinds, limit = subject.rpartition("-")[0], REPORTS, MAX_REPORTS
    control.execute(query, [kind, subject, note, reported_at, vod_id, kinds, limit])


def oldest(control: Connection, kinds: list[str], limit: int, report_id: int | None = None) -> list[Report]:
    """Of those that are open. Removals come first."""
    query = f"select * {_OPEN} and report_id = coalesce(%s, report_id)"
    order = "order by not starts_with(kind, 'remove'), report_id limit %s"
    return records(control, Report, f"{query} {order}", [kinds, report_id, limit])


def count(control: Connection, kinds: list[str]) -> int:
    return int(scalar(control, f"select count(*) {_OPEN}", [kinds]))


def close(control: Connection, report_id: int | None, state: Literal["accepted", "dismissed"]) -> list[Report]:
    """Close one open report, or with None all of them."""
    query = "update control.reports set state = %s where report_id = coalesce(%s, report_id) and state = 'open'"
    return records(control, Report, f"{query} and kind = any(%s) returning *", [state, report_id, REPORTS])


def delete_requests(control: Connection, kind: str, subject: str | None = None) -> int:
    """All that ask the same. They name people, so they are not kept once decided."""
    query = "delete from control.reports where vod_id is null and kind = %s and subject = coalesce(%s, subject)"
    return control.execute(query, [kind, subject]).rowcount


def trim(control: Connection, age: timedelta) -> int:
    """A request waits however long it takes."""
    query = "delete from control.reports where kind = any(%s) and reported_at < now() - %s"
    return control.execute(query, [REPORTS, age]).rowcount
