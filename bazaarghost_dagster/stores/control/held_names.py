"""`control.held_names`: names that keep repeating in a streamer's fights, and what the operator made of each."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from bazaarghost_dagster.stores.control.database import column, records
from bazaarghost_dagster.stores.postgres.connection import Connection

NAME_HELD = "name_held"  # the kind of its incident
Decision = Literal["released", "kept_out"]

_SECONDS_A_FIGHT = 240  # about how often one comes, to guess how many an unscanned chunk holds

# The nearest VODs on one side of `own`, as many as it takes to hold so many fights.
_NEAREST = """array(
    select vod_id from (
        select *, sum(fights) over (order by started_at {order}, vod_id {order}) - fights as fights_between
        from (
            select vod_id, started_at, fights
            from control.vods, lateral (
                select sum(coalesce(matchups, ceil((end_second - start_second) / %(apart)s::float))) as fights
                from control.chunks where vod_id = vods.vod_id
            ) as found
            where coalesce(streamer_id, vod_id) = coalesce(own.streamer_id, own.vod_id) and fights > 0
                and (started_at, vod_id) {side} (own.started_at, own.vod_id)
            order by started_at {order}, vod_id {order} limit %(fights)s
        ) as nearest
    ) as counted
    where fights_between < %(fights)s order by started_at, vod_id
)"""


@dataclass(frozen=True)
class HeldName:
    subject: str  # the streamer's id, or that of a video which has none
    name: str
    streamer_id: str | None
    streamer: str  # or the video's id
    decision: Decision | None
    vod_ids: list[str]  # while there is no decision: where it holds matchups back, newest first


@dataclass(frozen=True)
class Neighbours:
    vod_id: str
    subject: str
    before: list[str]  # both oldest first
    after: list[str]


def neighbours(control: Connection, vod_ids: Collection[str], fights: int) -> list[Neighbours]:
    """For each VOD, the streamer's others that hold the `fights` fights before it, and those after."""
    query = f"""
        select vod_id, coalesce(streamer_id, vod_id) as subject,
            {_NEAREST.format(side="<", order="desc")} as before, {_NEAREST.format(side=">", order="asc")} as after
        from control.vods as own where vod_id = any(%(ids)s)
    """
    return records(control, Neighbours, query, {"ids": list(vod_ids), "fights": fights, "apart": _SECONDS_A_FIGHT})


def unscanned_fights(control: Connection, vod_ids: Collection[str]) -> list[tuple[str, int]]:
    """A VOD and a second for each fight that their unscanned chunks are likely to hold."""
    query = """
        select vod_id, generate_series(start_second, end_second - 1, %s::integer) as second
        from control.chunks where vod_id = any(%s) and matchups is null
    """
    return [(row["vod_id"], row["second"]) for row in control.execute(query, [_SECONDS_A_FIGHT, list(vod_ids)])]


def add(control: Connection, subject: str, name: str, decision: Decision | None = None) -> bool:
    """False if it, or a look-alike, is held already or has been released."""
    query = "insert into control.held_names (subject, name, decision) values (%s, %s, %s) on conflict do nothing"
    return bool(control.execute(query, [subject, name, decision]).rowcount)


def drop_confirmations(control: Connection, subject: str, name: str) -> None:
    """A review that found the name read rightly did not say that it is a player's, as a correction does."""
    query = """
        update control.corrections set name = null from control.reviews join control.vods using (vod_id)
        where (corrections.vod_id, corrections.slot) = (reviews.vod_id, reviews.slot)
            and coalesce(streamer_id, vods.vod_id) = %s and corrections.name = read_name and earlier_name is null
            and control.hide_takes(read_name, read_state, 0, %s, false)
    """
    control.execute(query, [subject, name])


def of_subject(control: Connection, subject: str) -> dict[str, Decision | None]:
    rows = control.execute("select name, decision from control.held_names where subject = %s order by name", [subject])
    return {row["name"]: row["decision"] for row in rows}


def listed(control: Connection, *, undecided_only: bool = False) -> list[HeldName]:
    """Leaves out the undecided that hold nothing back any more, as after a rescan."""
    query = """
        select subject, name, decision, streamer_id, coalesce(display_name, subject) as streamer,
            array(select vod_id from control.vods where vod_id = any(vod_ids) order by started_at desc) as vod_ids
        from control.held_names left join control.streamers on streamer_id = subject
        where vod_ids <> '{}' or decision is not null and not %s
        order by decision nulls first, streamer, name
    """
    return records(control, HeldName, query, [undecided_only])


def decide(control: Connection, held: HeldName, decision: Decision) -> None:
    query = "update control.held_names set decision = %s, vod_ids = '{}' where (subject, name) = (%s, %s)"
    control.execute(query, [decision, held.subject, held.name])


def scanned_vods(control: Connection, subject: str) -> list[str]:
    query = """
        select distinct vod_id from control.vods join control.chunks using (vod_id)
        where coalesce(streamer_id, vod_id) = %s and matchups > 0
    """
    return column(control, query, [subject])


def vods_awaiting_a_decision(control: Connection, among: Collection[str] | None) -> list[str]:
    query = """
        select distinct vod_id from control.held_names join control.vods on coalesce(streamer_id, vod_id) = subject
        where decision is null and (%(ids)s::text[] is null or vod_id = any(%(ids)s))
    """
    return column(control, query, {"ids": None if among is None else list(among)})


def note_holding(control: Connection, examined: list[str], holding: Collection[tuple[str, str, str]]) -> None:
    """`holding` gives a subject, a name and a VOD for each name that holds matchups back in the examined VODs."""
    query = """
        update control.held_names set vod_ids = array(
            (select unnest(vod_ids) except select unnest(%s::text[]))
            union select found.vod_id from unnest(%s::text[], %s::text[], %s::text[]) as found (subject, name, vod_id)
            where (found.subject, found.name) = (held_names.subject, held_names.name)
        )
        where decision is null
    """
    control.execute(query, [examined, *([row[place] for row in holding] for place in range(3))])
