"""Read back what the search database holds."""

from typing import Any

from bazaarghost_dagster.stores.search.database import SearchDatabase

PAGE = 1_000


def published_ids(search: SearchDatabase) -> list[str]:
    ids: list[str] = []
    while page := search.rpc("published_vods", {"after": ids[-1] if ids else "", "page_size": PAGE}):
        ids += [row["id"] for row in page]
    return ids


def published_vod(search: SearchDatabase, vod_id: str) -> dict[str, Any] | None:
    return next(iter(search.rpc("get_vod", {"id": vod_id})), None)


def published_matchups(search: SearchDatabase, vod_id: str) -> list[dict[str, Any]]:
    """Each with its `slot`."""
    rows: list[dict[str, Any]] = []
    arguments = {"id": vod_id, "page_size": PAGE}
    while page := search.rpc("vod_matchups", {**arguments, "after": rows[-1]["cursor"] if rows else None}):
        rows += [{**row, "slot": int(row["id"].rpartition("-")[2])} for row in page]
    return rows
