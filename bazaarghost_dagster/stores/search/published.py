"""Read back what the search database holds."""

from collections.abc import Iterator

from bazaarghost_dagster.stores.postgres.connection import Row
from bazaarghost_dagster.stores.search.database import SearchDatabase

PAGE = 1_000


def all_rows(search: SearchDatabase, function: str, arguments: Row, *, cursor: str = "cursor") -> Iterator[Row]:
    """Page after page, each asked for when it is reached. `cursor` is the column that the argument `after` takes."""
    while page := search.rpc(function, arguments):
        yield from page
        arguments = arguments | {"after": page[-1][cursor]}


def published_ids(search: SearchDatabase) -> list[str]:
    return [row["id"] for row in all_rows(search, "published_vods", {"after": "", "page_size": PAGE}, cursor="id")]


def published_vod(search: SearchDatabase, vod_id: str) -> Row | None:
    return next(iter(search.rpc("get_vod", {"id": vod_id})), None)


def published_matchups(search: SearchDatabase, vod_id: str) -> list[Row]:
    """Each with its `slot`."""
    rows = all_rows(search, "vod_matchups", {"id": vod_id, "page_size": PAGE})
    return [{**row, "slot": int(row["id"].rpartition("-")[2])} for row in rows]
