"""The button beside each problem. One that needs the machine itself, such as a stopped daemon, has none."""

from collections.abc import Callable
from dataclasses import dataclass

from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.pipeline.health import kinds, problems
from bazaarghost_dagster.pipeline.notifying.delivery import resend
from bazaarghost_dagster.pipeline.scanning.backlog import retry
from bazaarghost_dagster.pipeline.scanning.outages import TURNING_AWAY, end_rest
from bazaarghost_dagster.stores.control import (
    check_requests,
    chunks,
    incidents,
    key_values,
    ops_views,
    outages,
    waiting_work,
)
from bazaarghost_dagster.stores.postgres.connection import Connection


@dataclass(frozen=True)
class Remedy:
    """It either acts, given the problem's key, or leads to the page where the operator can."""

    label: str
    act: Callable[[Connection, str], object] | None = None
    page: str | None = None


def _running(label: str, *names: str) -> Remedy:
    def ask(control: Connection, _: str) -> None:
        for name in names:
            waiting_work.ask(control, "job", name)

    return Remedy(label, ask)


def retry_failing(control: Connection, _: str = "") -> int:
    """Those that the console lists as failing, which a video that is gone is not."""
    return len(retry(control, chunks.Selection(chunk_keys=ops_views.failing_chunk_keys(control))))


def _wake_worker(control: Connection, key: str) -> None:
    key_values.forget(control, key)
    outages.set_rest(control, key.partition(":")[2], 0)  # where it names a platform, and not a runner
    retry_failing(control)


def _end_rest(control: Connection, key: str) -> None:
    end_rest(control, key)
    waiting_work.ask(control, "job", jobs.CATALOG)


def _check_again(control: Connection, _: str) -> None:
    check_requests.ask_now(control)
    waiting_work.ask(control, "job", jobs.SWEEP)


_CATALOG = _running("Catalog now", jobs.CATALOG)
_ASK_TWITCH = _running("Ask Twitch again", jobs.DISCOVER, jobs.POLL, jobs.CATALOG, jobs.SUBSCRIBE)
_RETRY, _CHECK = Remedy("Retry them now", retry_failing), Remedy("Check now", _check_again)
_REMEDIES = {
    problems.UNCATALOGED: _CATALOG,
    problems.CHUNKS_FAILING: _RETRY,
    problems.UNCONFIRMED: _CHECK,
    problems.REQUESTS_FAILING: Remedy("See them", page="/chunks"),
    incidents.LOOKUPS_FAILING: _CATALOG,
    incidents.CATALOG_FAILING: _ASK_TWITCH,
    incidents.TWITCH_AUTH: _ASK_TWITCH,
    incidents.SUBSCRIPTION_REVOKED: _running("Subscribe again", jobs.SUBSCRIBE),
    incidents.CHECKS_UNANSWERED: _CHECK,
    incidents.SWEEP_STOPPED: _running("They really are gone", jobs.FORCE_SWEEP),
    incidents.PUBLISHING_FAILED: _running("Publish now", jobs.REPUBLISH),
    incidents.TEST_FAILED: _running("Test again", jobs.REPUBLISH),
    incidents.DATABASE_NEAR_CAP: _running("Trim and measure again", jobs.PUBLISH),
    incidents.NOTIFYING_FAILED: Remedy("Send them now", lambda control, _: resend(control)),
    incidents.LAKE_DAMAGED: _running("Repair", jobs.REPAIR),
    incidents.BACKUP_OLD: _running("Back up now", jobs.BACK_UP),
    incidents.WORKER_UNUSABLE: Remedy("Try it again", _wake_worker),
    incidents.UNDECODABLE: _RETRY,
    **{key: Remedy(f"Ask {each.service_name} now", _end_rest) for key, each in TURNING_AWAY.items()},
    incidents.SKIPPING_MISSED: Remedy("Noted", incidents.close_incident),
    kinds.RISING_FAILURES: _RETRY,
    kinds.NO_PROGRESS: Remedy("See the runs", page="/open/dagster"),
    kinds.DISK_NEARLY_FULL: _running("Clear what can go", jobs.TIDY_LAKE, jobs.TIDY_HISTORY),
}


def remedy_for(key: str) -> Remedy | None:
    kind, _, subject = key.partition(":")
    if kind == kinds.FIGHTS_UNSEEN:
        return Remedy("See the unseen fights", page=f"/patch?streamer={subject}" if subject else "/patch")
    if kind in (kinds.YIELD_COLLAPSE, kinds.RESULTS_COLLAPSE):
        return Remedy("Preview", page=f"/streamers/{subject}".rstrip("/"))
    return _running("Run it again", subject) if kind == kinds.JOB_FAILING else _REMEDIES.get(kind)
