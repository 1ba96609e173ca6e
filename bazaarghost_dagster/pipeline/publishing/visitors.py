"""Drain the visitors' inbox. Nothing is believed: a flag prompts our own check, a report awaits the operator."""

from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control.changes import request_checks
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.search.database import open_search_database

_PAGE = 500
MAX_OPEN_REPORTS = 5_000


def drain_reports(stores: Stores) -> int:
    """Move one page of the inbox into our own stores, and return its size."""
    with open_search_database(stores.home) as search:
        reports = search.rpc("read_reports", {"page_size": _PAGE})
        if not reports:
            return 0
        with stores.control.transaction(), stores.control.cursor() as cursor:
            # However often visitors ask, a VOD is checked on their account once an hour at most.
            stale = column(
                stores.control,
                """
                update control.vods set flagged_at = now()
                where vod_id = any(%s) and coalesce(flagged_at, '-infinity') < now() - interval '1 hour'
                returning vod_id
                """,
                [[report["vod_id"] for report in reports if report["kind"] == "stale"]],
            )
            request_checks(stores.control, stale)
            cursor.executemany(
                """
                insert into control.reports (vod_id, slot, suggested_name, reported_at)
                select vod_id, %(slot)s, %(suggested_name)s, %(created_at)s
                from control.vods
                where vod_id = %(vod_id)s and (select count(*) from control.reports where state = 'open') < %(cap)s
                on conflict do nothing
                """,
                [{**report, "cap": MAX_OPEN_REPORTS} for report in reports if report["kind"] == "wrong_name"],
            )
        search.rpc("acknowledge_reports", {"ids": ",".join(str(report["id"]) for report in reports)})
    return len(reports)
