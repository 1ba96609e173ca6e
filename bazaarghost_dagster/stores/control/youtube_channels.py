"""The YouTube channels among `control.streamers`: their handles, and which of their lists are followed."""

from dataclasses import dataclass

from bazaarghost_dagster.stores.control.database import records, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection


@dataclass(frozen=True)
class Followed:
    streamer_id: str
    followed_lists: list[str]
    title_filter: str | None
    is_due: bool
    is_due_in_full: bool

    @property
    def urls(self) -> list[str]:
        return self.followed_lists or [f"https://www.youtube.com/channel/{self.streamer_id.removeprefix('yt-')}"]


def followed(control: Connection, streamer_ids: list[str] | None) -> list[Followed]:
    """By default, the vetted. The newest videos are due hourly, and all of them weekly."""
    query = """
        select *, coalesce(refreshed_at < now() - interval '7 days', true) as is_due_in_full,
            refreshed_at is null or refresh_error is not null or listed_at < now() - interval '55 minutes' as is_due
        from control.streamers
        where streamer_id like 'yt-%%' and coalesce(streamer_id = any(%s), vetted_at is not null)
        order by listed_at nulls first
    """
    return records(control, Followed, query, [streamer_ids])


def follow(control: Connection, streamer_id: str, url: str, *, alone: bool = False) -> None:
    query = """
        update control.streamers
        set followed_lists = case when not %(alone)s then array_remove(followed_lists, %(url)s) end
                || array[%(url)s::text],
            refreshed_at = null
        where streamer_id = %(id)s
    """
    control.execute(query, {"id": streamer_id, "url": url, "alone": alone})


def id_at(control: Connection, url: str) -> str | None:
    """Of the channel that a canonical link to a handle, a channel or a followed playlist names."""
    query = """
        select streamer_id from control.streamers
        where %(url)s = any(followed_lists) or handle = %(last)s or streamer_id = 'yt-' || %(last)s
    """
    streamer_id: str | None = scalar(control, query, {"url": url, "last": url.rpartition("/")[2]})
    return streamer_id
