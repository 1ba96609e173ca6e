"""What is wrong now: the open incidents, a daemon that has stopped, alerts that do not get through, and loose ends."""

from dataclasses import dataclass
from datetime import datetime

from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.pipeline.catalog import unfinished
from bazaarghost_dagster.pipeline.health.kinds import ALERTS_UNDELIVERED, DAEMON_SILENT, kind_of
from bazaarghost_dagster.stores.control import check_requests, incidents, key_values, ops_views, symptoms, waiting_work
from bazaarghost_dagster.stores.postgres.connection import Connection

DAEMON_HEARTBEAT = "daemon_heartbeat"
DAEMON_SILENCE_SECONDS = 240
CHUNKS_FAILING = "chunks_failing"
UNCATALOGED = "uncataloged"
UNCONFIRMED = "unconfirmed"
REQUESTS_FAILING = "requests_failing"


@dataclass(frozen=True)
class Problem:
    key: str
    title: str
    message: str
    advice: str
    since: datetime | None


def current_problems(control: Connection) -> list[Problem]:
    found: dict[str, tuple[str, datetime | None]]
    found = {each.key: (each.message, each.opened_at) for each in incidents.still_open(control)}
    if key_values.age(control, DAEMON_HEARTBEAT) > DAEMON_SILENCE_SECONDS:
        seen_at = symptoms.noted_at(control, DAEMON_HEARTBEAT)
        found.setdefault(DAEMON_SILENT, ("Nothing is cataloged, scanned or published.", seen_at))
    if failure := key_values.recall(control, ALERTS_UNDELIVERED):
        found[ALERTS_UNDELIVERED] = (failure, None)
    return [Problem(key, kind_of(key).title, text, kind_of(key).advice, since) for key, (text, since) in found.items()]


def loose_ends(control: Connection) -> list[Problem]:
    """Work that is stuck without being an incident. It raises no alert, but all is not well."""
    failures = unfinished.failures(control)
    found = [
        (UNCATALOGED, len(failures), "failed lookup", "Not cataloged", "".join(failures[:1])),
        (CHUNKS_FAILING, len(ops_views.failing_chunk_keys(control)), "chunk", "Failing or given up", ""),
        (UNCONFIRMED, check_requests.count_unanswered(control), "video", "Out of search until known to play", ""),
        (REQUESTS_FAILING, waiting_work.count_troubled_videos(control), "video", "Asked for but not added", ""),
    ]
    return [
        Problem(key, f"{title}: {counted(amount, noun)}", cause, "", None)
        for key, amount, noun, title, cause in found
        if amount
    ]
