"""`control.requests`: what visitors have asked for. One is deleted once it is decided, and may then be made again."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from bazaarghost_dagster.stores.control.database import records, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection

Kind = Literal["remove_name", "remove_channel", "add_channel", "missing_fight"]
MAX_OF_A_KIND = 1_000


@dataclass(frozen=True)
class Request:
    request_id: int
    kind: Kind
    subject: str
    note: str | None
    asked_at: datetime


def add(control: Connection, kind: Kind, asked_at: str, *, subject: str, note: str | None) -> None:
    query = """
        insert into control.requests (kind, subject, note, asked_at)
        select %s, %s, %s, %s where (select count(*) from control.requests where kind = %s) < %s on conflict do nothing
    """
    control.execute(query, [kind, subject, note, asked_at, kind, MAX_OF_A_KIND])


def oldest(control: Connection, limit: int) -> list[Request]:
    """Removals come first."""
    query = "select * from control.requests order by not starts_with(kind, 'remove'), request_id limit %s"
    return records(control, Request, query, [limit])


def find(control: Connection, request_id: int) -> Request | None:
    return next(
        iter(records(control, Request, "select * from control.requests where request_id = %s", [request_id])), None
    )


def count(control: Connection) -> int:
    return int(scalar(control, "select count(*) from control.requests"))


def close(control: Connection, request: Request) -> None:
    """With any that ask the same."""
    control.execute("delete from control.requests where kind = %s and subject = %s", [request.kind, request.subject])


def close_all(control: Connection, kind: str) -> int:
    return control.execute("delete from control.requests where kind = %s", [kind]).rowcount
