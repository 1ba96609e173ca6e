"""Check whether videos can still be watched, and record the answers."""

from collections.abc import Collection, Sequence, Set
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Literal

from bazaarghost_dagster.base.records import PRUNED, AvailabilityCheck
from bazaarghost_dagster.pipeline.availability.policy import due, is_expiring, is_implausible
from bazaarghost_dagster.pipeline.catalog import edits
from bazaarghost_dagster.pipeline.catalog.clients import auth_key
from bazaarghost_dagster.pipeline.scanning.backlog import requeue
from bazaarghost_dagster.platforms.base import Verdict
from bazaarghost_dagster.platforms.registry import platform_named
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import check_requests, decisions, key_values, unpublished, vods
from bazaarghost_dagster.stores.control.incidents import CHECKS_UNANSWERED, SWEEP_STOPPED, close_incident, open_incident
from bazaarghost_dagster.stores.lake.standing import Standing, standings
from bazaarghost_dagster.stores.postgres.connection import Connection

# `requested`: after a chunk or a visitor's flag. `due`: those too, and whatever the calendar calls for.
Reach = Literal["requested", "due", "all"]

_PATIENCE_HOURS = 3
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


def sweep(stores: Stores, reach: Reach, *, force: bool = False, among: Collection[str] | None = None) -> Sweep:
    """`force` believes the answers however many videos they hide. `among` narrows the requests to these videos."""
    # Answers are dated from before they were asked, so a slow sweep cannot overrule a later, quicker one.
    control, asked_at = stores.control, datetime.now(UTC)
    requests = check_requests.waiting(control, backing_off_too=reach == "all")
    requests = {vod_id: revision for vod_id, revision in requests.items() if among is None or vod_id in among}
    chosen = {vod.vod_id: vod for vod in _choose(stores, reach, requests.keys())}
    verdicts = ask_platforms(stores, list(chosen.values()))
    outcome = _record(stores, verdicts, asked_at, requests.keys(), force=force) if verdicts else Sweep()
    # A new video stays out of search until it is confirmed, so it cannot wait for the next sweep.
    unconfirmed = {v.vod_id for v in verdicts if v.state == chosen[v.vod_id].availability == "unknown"}
    check_requests.back_off(control, unconfirmed)
    check_requests.tick_off(control, [requests[vod_id] for vod_id in requests.keys() - unconfirmed])
    if reach != "requested":
        edits.measure_unlisted(stores, [verdict.vod_id for verdict in verdicts if verdict.state == "available"])
    if outcome.stopped:
        open_incident(control, SWEEP_STOPPED, outcome.stopped)
    elif not any(vod.last_check_failed for vod in _linked(stores, key_values.recall(control, SWEEP_STOPPED) or ())):
        # Every video that a stopped sweep spared has had a definite answer since.
        key_values.forget(control, SWEEP_STOPPED)
        close_incident(control, SWEEP_STOPPED)
    return outcome


def _linked(stores: Stores, vod_ids: Collection[str] | None) -> list[Standing]:
    """Those of the videos, or of all, that have a public link."""
    found = standings(stores, vod_ids) if vod_ids is None or vod_ids else []
    return [vod for vod in found if vod.platform != "file"]


def _choose(stores: Stores, reach: Reach, requested: Set[str]) -> list[Standing]:
    if reach == "requested":
        return _linked(stores, requested)
    wanted = {*requested, *vods.ids_worth_checking(stores.control)}
    videos = [vod for vod in _linked(stores, None) if vod.vod_id in wanted]
    if reach == "all":
        return videos
    return [vod for vod in videos if vod.vod_id in requested] + due(videos, datetime.now(UTC), _DUE_PER_RUN)


def _record(stores: Stores, verdicts: list[Verdict], now: datetime, requested: Set[str], *, force: bool) -> Sweep:
    control = stores.control
    outcome = Sweep(checked=len(verdicts), unanswered=sum(verdict.state == "unknown" for verdict in verdicts))
    # Asking took time, so the states are read again, and neither another sweep nor a prune can act on them meanwhile.
    with stores.lake.locked():
        before = {vod.vod_id: vod for vod in _linked(stores, [verdict.vod_id for verdict in verdicts])}
        dates = {vod_id: _date_of_answer(vod, now) for vod_id, vod in before.items()}
        checks = {
            each.vod_id: AvailabilityCheck(each.vod_id, dates[each.vod_id], each.state, each.reason)
            for each in verdicts
            if before[each.vod_id].last_check_failed or (before[each.vod_id].checked_at or now) <= dates[each.vod_id]
        }

        def turning(old: str, new: str) -> list[str]:
            return [key for key, check in checks.items() if (before[key].availability, check.state) == (old, new)]

        unexpected = [key for key in turning("available", "unavailable") if not is_expiring(before[key], now)]
        if unexpected and not force and (reason := _doubt(stores, len(unexpected), now)):
            outcome.stopped = reason
            checks |= {key: replace(checks[key], state="unknown", reason=_WITHHELD) for key in unexpected}
            spared = {*unexpected, *(key_values.recall(control, SWEEP_STOPPED) or ())}
            key_values.note(control, SWEEP_STOPPED, sorted(spared))
        hidden = turning("available", "unavailable") + turning("unknown", "unavailable")
        returned = turning("unavailable", "available")
        changed = hidden + returned + turning("unknown", "available")

        # Postgres goes first, with a request to look again: if we die before the end, the next run does it all over.
        with control.transaction():
            _act_on(stores, [checks[key] for key in sorted(checks)], returned)
            reminders = check_requests.add(control, set(changed) - requested)
        stores.lake.checks.append(list(checks.values()))
    answered = [key for key, check in checks.items() if check.state == "available" or key in requested]
    unpublished.mark(control, answered, urgent=False)
    unpublished.mark(control, hidden + returned, urgent=True)
    check_requests.tick_off(control, reminders)
    if force:
        key_values.note(control, _LOSSES_ACCEPTED, now.timestamp())
    outcome.hidden, outcome.returned = len(hidden), len(returned)
    return outcome


def _date_of_answer(vod: Standing, asked_at: datetime) -> datetime:
    """The latest answer counts, so a new one must follow those from before the clock was put back."""
    if vod.checked_at and vod.checked_at > datetime.now(UTC):
        return vod.checked_at + timedelta(microseconds=1)
    return asked_at


def _act_on(stores: Stores, checks: list[AvailabilityCheck], returned: list[str]) -> None:
    """Stop scanning what is gone, and take up what is back, reading again whatever was pruned meanwhile."""
    for check in checks:
        if check.state == "unavailable":
            vods.park(stores.control, check.vod_id, f"{vods.UNAVAILABLE}{check.reason}")
    # A VOD parked for another reason, such as video that does not decode, stays parked.
    playing = [check.vod_id for check in checks if check.state == "available"]
    vods.unpark(stores.control, playing, reason_prefix=vods.UNAVAILABLE)
    scans = stores.lake.scans.read(returned) if returned else []
    pruned = [scan for scan in scans if scan.gaps and any(each.state == PRUNED for each in scan.detections)]
    requeue(stores.control, [str(scan.key) for scan in pruned])


def _doubt(stores: Stores, lost: int, now: datetime) -> str | None:
    accepted_at = datetime.fromtimestamp(key_values.recall(stores.control, _LOSSES_ACCEPTED) or 0, UTC)
    since = max(now - timedelta(days=1), accepted_at + timedelta(milliseconds=1))
    videos = _linked(stores, None)
    available = sum(vod.availability == "available" for vod in videos)
    # Only what was once confirmed can be lost: an imported archive, say, was gone all along.
    lost_at = [(vod, vod.unavailable_since) for vod in videos if vod.unavailable_since and vod.confirmed_at]
    earlier = sum(moment > since and not is_expiring(vod, moment) for vod, moment in lost_at)
    if not is_implausible(lost, earlier, available):
        return None
    return (
        f"A sweep was stopped: it would have hidden {lost} of {available} available videos, after {earlier} in the "
        "last day. If they really are gone, run `bazaarghost sweep --force`."
    )


def ask_platforms(stores: Stores, videos: Sequence[Standing]) -> list[Verdict]:
    verdicts: list[Verdict] = []
    # What must play is the link that visitors are given.
    public = decisions.public_addresses(stores.control)
    for name in sorted({video.platform for video in videos}):
        platform = platform_named(stores.home, name)
        links = {video.vod_id: public.get(video.vod_id, video.source) for video in videos if video.platform == name}
        answers = list(platform.check(links))
        if any(verdict.auth_failed for verdict in answers):
            open_incident(
                stores.control,
                auth_key(name),
                f"{platform.service_name} refused our credentials during an availability check.",
            )
        elif platform.service_name:
            _note_answers(stores.control, f"{CHECKS_UNANSWERED}:{name}", platform.service_name, answers)
        verdicts += answers
    return verdicts


def _note_answers(control: Connection, key: str, service: str, answers: list[Verdict]) -> None:
    """Unanswered checks leave a run green, and dead links in search."""
    if any(verdict.state != "unknown" for verdict in answers):
        key_values.forget(control, key)
        close_incident(control, key)
    elif not key_values.recall(control, key):
        key_values.note(control, key)
    elif (hours := key_values.age(control, key) / 3600) >= _PATIENCE_HOURS:
        open_incident(control, key, f"{service} has answered no check for {hours:.0f} hours: {answers[0].reason}")
