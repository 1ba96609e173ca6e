"""Work that is stuck without being an incident. It raises no alert, but all is not well."""

from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.pipeline.catalog import unfinished
from bazaarghost_dagster.pipeline.health.problems import Problem
from bazaarghost_dagster.stores.control import backfills, check_requests, ops_views
from bazaarghost_dagster.stores.postgres.connection import Connection

CHUNKS_FAILING, UNCATALOGED, UNCONFIRMED, REQUESTS_FAILING = (
    "chunks_failing",
    "uncataloged",
    "unconfirmed",
    "requests_failing",
)


def loose_ends(control: Connection) -> list[Problem]:
    failures = unfinished.failures(control)
    found = [
        (UNCATALOGED, len(failures), "failed lookup", "Not cataloged", "".join(failures[:1])),
        (CHUNKS_FAILING, len(ops_views.failing_chunk_keys(control)), "chunk", "Failing or given up", ""),
        (UNCONFIRMED, check_requests.count_unanswered(control), "video", "Out of search until known to play", ""),
        (REQUESTS_FAILING, backfills.count_troubled(control), "video", "Asked for but not added", ""),
    ]
    return [
        Problem(key, f"{title}: {counted(amount, noun)}", cause, "", None)
        for key, amount, noun, title, cause in found
        if amount
    ]
