"""`control.reviews`: the plates that the operator has looked at, each with a copy of its reading and its crop."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bazaarghost_dagster.stores.control.database import column, records
from bazaarghost_dagster.stores.postgres.connection import Connection

Queue = Literal["doubtful", "random"]


@dataclass(frozen=True)
class Review:
    vod_id: str
    slot: int
    read_name: str | None
    read_state: str
    rank: str | None
    jpeg: bytes
    # The correction that the matchup had before the review.
    earlier_name: str | None
    was_removed: bool


def add(control: Connection, queue: Queue, review: Review) -> bool:
    """False if it was reviewed in that queue already."""
    query = """
        insert into control.reviews values (
            %(vod_id)s, %(slot)s, %(queue)s, %(read_name)s, %(read_state)s, %(rank)s, %(jpeg)s,
            %(earlier_name)s, %(was_removed)s
        )
        on conflict do nothing
    """
    return bool(control.execute(query, vars(review) | {"queue": queue}).rowcount)


def is_overtaken(control: Connection, queue: Queue, vod_id: str, slot: int) -> bool:
    """Whether the matchup has been corrected or removed since."""
    query = """
        select true from control.reviews join control.corrections using (vod_id, slot)
        where (vod_id, slot, queue) = (%s, %s, %s) and decided_at > reviewed_at
    """
    return bool(column(control, query, [vod_id, slot, queue]))


def latest_vod_ids(control: Connection, limit: int | None) -> set[str]:
    """Those of the latest so many reviews, or of all."""
    return set(column(control, "select vod_id from control.reviews order by reviewed_at desc limit %s", [limit]))


def delete(control: Connection, queue: Queue, vod_id: str, slot: int) -> Review | None:
    query = "delete from control.reviews where (vod_id, slot, queue) = (%s, %s, %s) returning *"
    return next(iter(records(control, Review, query, [vod_id, slot, queue])), None)


def jpegs(control: Connection, keys: Sequence[tuple[str, int, Queue]]) -> list[bytes | None]:
    """For each VOD id, slot and queue. None for a review that has been undone."""
    query = """
        select jpeg
        from unnest(%s::text[], %s::integer[], %s::text[]) with ordinality as keys (vod_id, slot, queue, place)
        left join control.reviews using (vod_id, slot, queue) order by place
    """
    return column(control, query, [[key[place] for key in keys] for place in range(3)])
