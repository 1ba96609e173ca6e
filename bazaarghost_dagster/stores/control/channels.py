"""The listing of `control.streamers`' videos: which of their lists are followed, and whose turn it is."""

from collections.abc import Collection
from datetime import timedelta

from bazaarghost_dagster.base.records import Channel
from bazaarghost_dagster.stores.control.database import column, records, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection

_VETTED = "select * from control.streamers where vetted_at is not null and platform = %(platform)s"


def of(control: Connection, streamer_id: str) -> Channel:
    return records(control, Channel, "select * from control.streamers where streamer_id = %s", [streamer_id])[0]


def vetted(control: Connection, platform: str, streamer_ids: Collection[str]) -> list[Channel]:
    query = f"{_VETTED} and streamer_id = any(%(ids)s) order by array_position(%(ids)s, streamer_id)"
    return records(control, Channel, query, {"platform": platform, "ids": list(streamer_ids)})


def due(
    control: Connection, platform: str, all_every: timedelta, newest_every: timedelta | None
) -> list[tuple[Channel, bool]]:
    """Each with whether it is due in full. The longest waiting come first, and those that failed stay due, last."""
    in_full = "coalesce(refreshed_at < now() - %(all)s, true)"
    query = f"""
        {_VETTED} and (
            {in_full} or refresh_error is not null or listed_at < date_bin(%(newest)s::interval, now(), 'epoch')
        )
        order by refresh_error is not null, refreshed_at nulls first
    """
    parameters = {"platform": platform, "all": all_every, "newest": newest_every}
    whole = set(column(control, f"{_VETTED} and {in_full}", parameters))
    return [(each, each.streamer_id in whole) for each in records(control, Channel, query, parameters)]


def is_any_overdue(control: Connection, platform: str, newest_every: timedelta) -> bool:
    """Whether one has missed its turn. The first minutes of a turn are left to the scheduled run."""
    query = f"select exists ({_VETTED} and listed_at < date_bin(%(newest)s, now() - interval '5 minutes', 'epoch'))"
    return bool(scalar(control, query, {"platform": platform, "newest": newest_every}))


def one_without_trouble(control: Connection, platform: str) -> list[Channel]:
    query = f"{_VETTED} and refresh_error is null order by refreshed_at nulls first limit 1"
    return records(control, Channel, query, {"platform": platform})


def call_for_listing(control: Connection, streamer_id: str) -> None:
    control.execute("update control.streamers set refreshed_at = null where streamer_id = %s", [streamer_id])


def begin_listing(control: Connection, streamer_id: str) -> None:
    control.execute("update control.streamers set listed_at = now() where streamer_id = %s", [streamer_id])


def fail_listing(control: Connection, streamer_id: str, problem: str) -> None:
    control.execute("update control.streamers set refresh_error = %s where streamer_id = %s", [problem, streamer_id])


def end_listing(control: Connection, streamer_id: str, all_every: timedelta, *, in_full: bool) -> None:
    """A listing of the latest videos does not make up for a full listing that failed."""
    query = """
        update control.streamers
        set refresh_error = null, refreshed_at = case when %(in_full)s then now() else refreshed_at end
        where streamer_id = %(id)s and (%(in_full)s or refreshed_at > now() - %(all)s)
    """
    control.execute(query, {"id": streamer_id, "all": all_every, "in_full": in_full})


def follow(control: Connection, streamer_id: str, url: str, *, alone: bool = False) -> None:
    query = """
        update control.streamers
        set followed_lists = case when not %(alone)s then array_remove(followed_lists, %(url)s) end
                || array[%(url)s::text],
            refreshed_at = null
        where streamer_id = %(id)s
    """
    control.execute(query, {"id": streamer_id, "url": url, "alone": alone})


def ids_at(control: Connection, id_prefix: str, link: str) -> list[str]:
    """Of the channel that a link to a handle, to a channel or to a followed list names."""
    query = """
        select streamer_id from control.streamers where starts_with(streamer_id, %(prefix)s)
            and (%(link)s = any(followed_lists) or handle = %(last)s or streamer_id = %(prefix)s || %(last)s)
    """
    return column(control, query, {"prefix": f"{id_prefix}-", "link": link, "last": link.rpartition("/")[2]})
