"""Read back what the search database holds."""

from collections.abc import Collection, Iterable, Iterator

from bazaarghost_dagster.stores.postgres.connection import Row
from bazaarghost_dagster.stores.search.database import SearchDatabase

PAGE = 1_000


def all_rows(search: SearchDatabase, function: str, arguments: Row, *, cursor: str = "cursor") -> Iterator[Row]:
    """Page after page, each asked for when it is reached. `cursor` is the column that the argument `after` takes."""
    while page := search.rpc(function, arguments):
        yield from page
        arguments = arguments | {"after": page[-1][cursor]}


def summary(digest: str, matchups: int) -> str:
    """Equal for two copies of a VOD only if they hold the same."""
    return f"{digest}:{matchups}"


def published_summaries(search: SearchDatabase, vod_ids: Collection[str] | None = None) -> dict[str, str]:
    """By id: of all VODs, or of these, which must fit a page."""
    rows: Iterable[Row]
    if vod_ids is None:
        rows = all_rows(search, "published_vods", {"after": "", "page_size": PAGE}, cursor="id")
    else:
        rows = search.rpc("published_vods", {"ids": ",".join(vod_ids), "page_size": PAGE})
    return {row["id"]: summary(row["digest"], row["matchups"]) for row in rows}


def published_vod(search: SearchDatabase, vod_id: str) -> Row | None:
    return next(iter(search.rpc("get_vod", {"id": vod_id})), None)


def published_matchups(search: SearchDatabase, vod_id: str) -> list[Row]:
    """Each with its `slot`."""
    rows = all_rows(search, "vod_matchups", {"id": vod_id, "page_size": PAGE})
    return [{**row, "slot": int(row["id"].rpartition("-")[2])} for row in rows]
