"""`control.reports`: visitors' suggestions for wrong names and results, until the operator decides on them."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from bazaarghost_dagster.stores.control.database import records
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.records import Winner

MAX_OPEN = 5_000
_FIELDS = "*, vod_id || '-' || slot as matchup_id, null as name, null as winner"


@dataclass(frozen=True)
class Report:
    """Its fields are those of `reports list --json`."""

    report_id: int
    vod_id: str
    matchup_id: str
    suggested_name: str | None
    reported_at: datetime
    name: str | None  # the one shown now, which the lake knows
    suggested_winner: Winner | None
    winner: Winner | None


def add(
    control: Connection,
    vod_id: str,
    slot: int,
    suggestion: str,
    reported_at: str,
    field: Literal["name", "winner"] = "name",
) -> None:
    """A repeat of an open one, one for an unknown VOD and one past `MAX_OPEN` are dropped."""
    query = f"""
        insert into control.reports (vod_id, slot, suggested_{field}, reported_at)
        select vod_id, %s, %s, %s from control.vods
        where vod_id = %s and (select count(*) from control.reports where state = 'open') < %s
        on conflict do nothing
    """
    control.execute(query, [slot, suggestion, reported_at, vod_id, MAX_OPEN])


def oldest_open(control: Connection, limit: int) -> list[Report]:
    query = f"select {_FIELDS} from control.reports where state = 'open' order by report_id limit %s"
    return records(control, Report, query, [limit])


def close(control: Connection, report_id: int | None, state: Literal["accepted", "dismissed"]) -> list[Report]:
    """Close one open report, or with None all of them."""
    query = f"""
        update control.reports set state = %s where report_id = coalesce(%s, report_id) and state = 'open'
        returning {_FIELDS}
    """
    return records(control, Report, query, [state, report_id])


def trim(control: Connection, age: timedelta) -> int:
    return control.execute("delete from control.reports where reported_at < now() - %s", [age]).rowcount
