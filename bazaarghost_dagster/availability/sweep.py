"""Check whether videos can still be watched, and record the answers."""

from dataclasses import dataclass, fields
from datetime import UTC, datetime, timedelta
from typing import Literal

from bazaarghost_dagster.availability.policy import VodState, due, is_implausible
from bazaarghost_dagster.availability.probes import Verdict, VideoRef, check_videos
from bazaarghost_dagster.control import facts
from bazaarghost_dagster.control.changes import mark_unpublished, read_list, retry_checks, tick_off
from bazaarghost_dagster.control.database import column
from bazaarghost_dagster.control.incidents import SWEEP_STOPPED, TWITCH_AUTH, close_incident, open_incident
from bazaarghost_dagster.control.vods import park, unpark
from bazaarghost_dagster.lake.store import fetch
from bazaarghost_dagster.lake.tables import AVAILABILITY_CHECKS
from bazaarghost_dagster.lake.warehouse import open_warehouse
from bazaarghost_dagster.stores import Stores

# `requested`: after a chunk or a visitor's flag. `due`: those too, and whatever the calendar calls for.
Reach = Literal["requested", "due", "all"]

_DUE_PER_RUN = 2_000
_LOSSES_ACCEPTED = "sweep_losses_accepted"
_WITHHELD = "reported gone in a sweep that was stopped"
_UNAVAILABLE = "The video is unavailable: "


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
    requests = read_list(stores.control, "check_requests")
    vods = {vod.vod_id: vod for vod in _choose(stores, reach, requests)}
    verdicts = check_videos(stores.home, [VideoRef(vod.vod_id, vod.platform, vod.source) for vod in vods.values()])
    outcome = _record(stores, vods, verdicts, asked_at, force=force)
    # A new video stays out of search until it is confirmed, so it cannot wait for the next sweep.
    unconfirmed = {v.vod_id for v in verdicts if v.state == "unknown" and vods[v.vod_id].availability == "unknown"}
    retry_checks(stores.control, unconfirmed)
    tick_off(stores.control, "check_requests", {key: requests[key] for key in requests.keys() - unconfirmed})
    if any(verdict.auth_failed for verdict in verdicts):
        open_incident(stores.control, TWITCH_AUTH, "Twitch refused our credentials during an availability check.")
    if outcome.stopped:
        open_incident(stores.control, SWEEP_STOPPED, outcome.stopped)
    elif not _has_withheld(stores):
        close_incident(stores.control, SWEEP_STOPPED)
    return outcome


def _states(stores: Stores, vod_ids: list[str] | None) -> list[VodState]:
    columns = ", ".join(field.name for field in fields(VodState))
    with open_warehouse(stores, vod_ids) as session:
        return [VodState(**row) for row in fetch(session, f"select {columns} from vod_status where platform <> 'file'")]


def _choose(stores: Stores, reach: Reach, requests: dict[str, int]) -> list[VodState]:
    if reach == "requested":
        return _states(stores, list(requests)) if requests else []
    # VODs of other games are cataloged but never shown, so there is nothing to check them for.
    relevant = set(column(stores.control, "select vod_id from control.vods where eligible or parked_at is not null"))
    vods = [vod for vod in _states(stores, None) if vod.vod_id in relevant or vod.vod_id in requests]
    if reach == "all":
        return vods
    return [vod for vod in vods if vod.vod_id in requests] + due(vods, datetime.now(UTC), _DUE_PER_RUN)


def _record(stores: Stores, vods: dict[str, VodState], verdicts: list[Verdict], now: datetime, *, force: bool) -> Sweep:
    checks = {
        verdict.vod_id: {"vod_id": verdict.vod_id, "checked_at": now, "state": verdict.state, "reason": verdict.reason}
        for verdict in verdicts
    }

    def turning(before: str, after: str) -> list[str]:
        return [key for key, check in checks.items() if (vods[key].availability, check["state"]) == (before, after)]

    outcome = Sweep(checked=len(checks))
    unexpected = [vod_id for vod_id in turning("available", "unavailable") if not vods[vod_id].is_expiring(now)]
    if unexpected and not force and (reason := _doubt(stores, len(unexpected), now)):
        outcome.stopped = reason
        for vod_id in unexpected:
            checks[vod_id] |= {"state": "unknown", "reason": _WITHHELD}
        facts.note(stores.control, SWEEP_STOPPED, unexpected)
    hidden = turning("available", "unavailable") + turning("unknown", "unavailable")
    returned = turning("unavailable", "available")
    confirmed = turning("unknown", "available") + turning("available", "available")

    # Marked before the write, in case we die after it; and after, in case a publisher ran in between.
    mark_unpublished(stores.control, hidden + returned + confirmed, urgent=False)
    stores.lake.write(AVAILABILITY_CHECKS, list(checks.values()))
    with stores.control.transaction():
        mark_unpublished(stores.control, confirmed, urgent=False)
        mark_unpublished(stores.control, hidden + returned, urgent=True)
        for vod_id, check in checks.items():
            if check["state"] == "unavailable":
                park(stores.control, vod_id, f"{_UNAVAILABLE}{check['reason']}")
        unpark(stores.control, _parked_as_unavailable(stores, returned + confirmed))
        if force:
            facts.note(stores.control, _LOSSES_ACCEPTED)
    outcome.hidden, outcome.returned = len(hidden), len(returned)
    outcome.unanswered = sum(verdict.state == "unknown" for verdict in verdicts)
    return outcome


def _parked_as_unavailable(stores: Stores, vod_ids: list[str]) -> list[str]:
    """A VOD parked for another reason, such as video that does not decode, stays parked."""
    return column(
        stores.control,
        "select vod_id from control.vods where vod_id = any(%s) and starts_with(parked_reason, %s)",
        [vod_ids, _UNAVAILABLE],
    )


def _doubt(stores: Stores, lost: int, now: datetime) -> str | None:
    since = now - timedelta(seconds=min(facts.age(stores.control, _LOSSES_ACCEPTED), 86_400))
    vods = _states(stores, None)
    available = sum(vod.availability == "available" for vod in vods)
    earlier = sum(
        vod.unavailable_since is not None and vod.unavailable_since > since and not vod.is_expiring(now) for vod in vods
    )
    if not is_implausible(lost, earlier, available):
        return None
    return (
        f"A sweep was stopped: it would have hidden {lost} of {available} available videos, after {earlier} in the "
        "last day. If they really are gone, run `bazaarghost sweep --force`."
    )


def _has_withheld(stores: Stores) -> bool:
    """Whether a video spared by a stopped sweep still awaits a definite answer."""
    spared = facts.recall(stores.control, SWEEP_STOPPED)
    if spared and any(vod.last_check_failed for vod in _states(stores, spared)):
        return True
    facts.forget(stores.control, SWEEP_STOPPED)
    return False
