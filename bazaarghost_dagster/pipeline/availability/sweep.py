"""Check whether videos can still be watched, and record the answers."""

from collections.abc import Collection, Set
from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta
from typing import Literal

from bazaarghost_dagster.pipeline.availability.policy import NEAR_EXPIRY, VodState, due, is_implausible
from bazaarghost_dagster.pipeline.availability.probes import Verdict, VideoRef, check_videos
from bazaarghost_dagster.pipeline.availability.unanswered import note_answers
from bazaarghost_dagster.pipeline.scanning.backlog import requeue
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.control.changes import (
    mark_unpublished,
    read_list,
    request_checks,
    retry_checks,
    tick_off,
)
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.control.incidents import SWEEP_STOPPED, TWITCH_AUTH, close_incident, open_incident
from bazaarghost_dagster.stores.control.vods import UNAVAILABLE, park, unpark
from bazaarghost_dagster.stores.lake.store import Row, fetch
from bazaarghost_dagster.stores.lake.tables import AVAILABILITY_CHECKS
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse

# `requested`: after a chunk or a visitor's flag. `due`: those too, and whatever the calendar calls for.
Reach = Literal["requested", "due", "all"]

_DUE_PER_RUN = 2_000
_LOSSES_ACCEPTED = "sweep_losses_accepted"
_WITHHELD = "reported gone in a sweep that was stopped"


@dataclass
class Sweep:
    checked: int = 0
    unanswered: int = 0
    hidden: int = 0
    returned: int = 0
    stopped: str | None = None


def sweep(stores: Stores, reach: Reach, *, force: bool = False) -> Sweep:
    """`force` believes the answers however many videos they hide."""
    # Answers are dated from before they were asked, so a slow sweep cannot overrule a later, quicker one.
    asked_at = datetime.now(UTC)
    requests = read_list(stores.control, "check_requests") if reach == "all" else _ripe_requests(stores)
    vods = {vod.vod_id: vod for vod in _choose(stores, reach, requests)}
    videos = [VideoRef(vod.vod_id, vod.platform, vod.source) for vod in vods.values()]
    verdicts = check_videos(stores.home, videos)
    outcome = _record(stores, verdicts, asked_at, requests.keys(), force=force) if verdicts else Sweep()
    # A new video stays out of search until it is confirmed, so it cannot wait for the next sweep.
    unconfirmed = {v.vod_id for v in verdicts if v.state == "unknown" and vods[v.vod_id].availability == "unknown"}
    retry_checks(stores.control, unconfirmed)
    tick_off(stores.control, "check_requests", {key: requests[key] for key in requests.keys() - unconfirmed})
    note_answers(stores.control, videos, verdicts)
    if any(verdict.auth_failed for verdict in verdicts):
        open_incident(stores.control, TWITCH_AUTH, "Twitch refused our credentials during an availability check.")
    if outcome.stopped:
        open_incident(stores.control, SWEEP_STOPPED, outcome.stopped)
    elif not _has_withheld(stores):
        close_incident(stores.control, SWEEP_STOPPED)
    return outcome


def _ripe_requests(stores: Stores) -> dict[str, int]:
    """Without those that are backing off after an unanswered check."""
    waiting = set(column(stores.control, "select vod_id from control.check_requests where retry_at > now()"))
    return {
        key: revision for key, revision in read_list(stores.control, "check_requests").items() if key not in waiting
    }


def _states(stores: Stores, vod_ids: Collection[str] | None) -> list[VodState]:
    columns = ", ".join(field.name for field in fields(VodState))
    with open_warehouse(stores, vod_ids) as session:
        return [VodState(**row) for row in fetch(session, f"select {columns} from vod_status where platform <> 'file'")]


def _choose(stores: Stores, reach: Reach, requests: dict[str, int]) -> list[VodState]:
    if reach == "requested":
        return _states(stores, requests) if requests else []
    # VODs of other games are cataloged but never shown, so there is nothing to check them for.
    relevant = column(
        stores.control,
        """
        select vod_id from control.vods
        where eligible or parked_at is not null or vod_id in (select vod_id from control.chunks)
        """,
    )
    wanted = requests.keys() | relevant
    vods = [vod for vod in _states(stores, None) if vod.vod_id in wanted]
    if reach == "all":
        return vods
    return [vod for vod in vods if vod.vod_id in requests] + due(vods, datetime.now(UTC), _DUE_PER_RUN)


def _record(stores: Stores, verdicts: list[Verdict], now: datetime, requested: Set[str], *, force: bool) -> Sweep:
    outcome = Sweep(checked=len(verdicts), unanswered=sum(verdict.state == "unknown" for verdict in verdicts))
    # Asking took time, so the states are read again, and neither another sweep nor a prune can act on them meanwhile.
    with stores.lake.sole_writer(AVAILABILITY_CHECKS) as write:
        vods = {vod.vod_id: vod for vod in _states(stores, [verdict.vod_id for verdict in verdicts])}
        checks: dict[str, Row] = {
            each.vod_id: {"vod_id": each.vod_id, "checked_at": now, "state": each.state, "reason": each.reason}
            for each in verdicts
            if vods[each.vod_id].last_check_failed or (vods[each.vod_id].checked_at or now) <= now
        }

        def turning(before: str, after: str) -> list[str]:
            return [key for key, check in checks.items() if (vods[key].availability, check["state"]) == (before, after)]

        unexpected = [vod_id for vod_id in turning("available", "unavailable") if not vods[vod_id].is_expiring(now)]
        if unexpected and not force and (reason := _doubt(stores, len(unexpected), now)):
            outcome.stopped = reason
            for vod_id in unexpected:
                checks[vod_id] |= {"state": "unknown", "reason": _WITHHELD}
            spared = {*unexpected, *(key_values.recall(stores.control, SWEEP_STOPPED) or ())}
            key_values.note(stores.control, SWEEP_STOPPED, sorted(spared))
        hidden = turning("available", "unavailable") + turning("unknown", "unavailable")
        returned = turning("unavailable", "available")
        changed = hidden + returned + turning("unknown", "available")

        # Postgres goes first, with a request to look again: if we die before the end, the next run does it all over.
        with stores.control.transaction():
            _act_on(stores, checks, returned)
            reminders = request_checks(stores.control, set(changed) - requested)
        write(AVAILABILITY_CHECKS, list(checks.values()))
    answered = [key for key, check in checks.items() if check["state"] == "available" or key in requested]
    mark_unpublished(stores.control, answered, urgent=False)
    mark_unpublished(stores.control, hidden + returned, urgent=True)
    tick_off(stores.control, "check_requests", reminders)
    if force:
        key_values.note(stores.control, _LOSSES_ACCEPTED, now.timestamp())
    outcome.hidden, outcome.returned = len(hidden), len(returned)
    return outcome


def _act_on(stores: Stores, checks: dict[str, Row], returned: list[str]) -> None:
    """Stop scanning what is gone, and take up what is back, reading again whatever was pruned meanwhile."""
    for vod_id in sorted(checks):
        if checks[vod_id]["state"] == "unavailable":
            park(stores.control, vod_id, f"{UNAVAILABLE}{checks[vod_id]['reason']}")
    # A VOD parked for another reason, such as video that does not decode, stays parked.
    playing = column(
        stores.control,
        "select vod_id from control.vods where vod_id = any(%s) and starts_with(parked_reason, %s)",
        [[vod_id for vod_id, check in checks.items() if check["state"] == "available"], UNAVAILABLE],
    )
    unpark(stores.control, playing)
    if returned:
        with open_warehouse(stores, returned) as session:
            pruned = fetch(session, "select chunk_key from stg_scans where pruned_detections > 0")
        requeue(stores.control, [scan["chunk_key"] for scan in pruned])


def _doubt(stores: Stores, lost: int, now: datetime) -> str | None:
    accepted_at = datetime.fromtimestamp(key_values.recall(stores.control, _LOSSES_ACCEPTED) or 0, UTC)
    since = max(now - timedelta(days=1), accepted_at + timedelta(milliseconds=1))
    with open_warehouse(stores) as session:
        # Only what was once confirmed can be lost: an imported archive, say, was gone all along.
        [counts] = fetch(
            session,
            """
            select
                count(*) filter (availability = 'available') as available,
                count(*) filter (
                    unavailable_since > $1 and confirmed_at is not null
                    and coalesce(unavailable_since <= expires_at - $2, true)
                ) as earlier
            from vod_status
            """,
            [since, NEAR_EXPIRY],
        )
    available, earlier = counts["available"], counts["earlier"]
    if not is_implausible(lost, earlier, available):
        return None
    return (
        f"A sweep was stopped: it would have hidden {lost} of {available} available videos, after {earlier} in the "
        "last day. If they really are gone, run `bazaarghost sweep --force`."
    )


def _has_withheld(stores: Stores) -> bool:
    """Whether a video spared by a stopped sweep still awaits a definite answer."""
    spared = key_values.recall(stores.control, SWEEP_STOPPED)
    if spared and any(vod.last_check_failed for vod in _states(stores, spared)):
        return True
    key_values.forget(stores.control, SWEEP_STOPPED)
    return False
