"""Open and close the incidents that no single run can see.

Each opens at one threshold and closes at a safer one, so that a figure near the limit does not make it flap.
"""

from datetime import timedelta

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted, duration, number, percent
from bazaarghost_dagster.pipeline.health import kinds
from bazaarghost_dagster.pipeline.health.disk import disk_shortage
from bazaarghost_dagster.pipeline.health.problems import DAEMON_HEARTBEAT, DAEMON_SILENCE_SECONDS
from bazaarghost_dagster.pipeline.health.settings import OpsSettings
from bazaarghost_dagster.pipeline.publishing.settings import PublishingSettings
from bazaarghost_dagster.stores.control import key_values, ops_views, symptoms, waiting_work
from bazaarghost_dagster.stores.control.incidents import (
    PUBLISHING_FAILED,
    SKIPPING_MISSED,
    close_after,
    close_incident,
    open_incident,
    open_keys,
)
from bazaarghost_dagster.stores.postgres.connection import Connection

LAST_WATCH = "last_watch"
WATCHING_SINCE = "watching_since"
YIELD_JUDGED = "yield_judged"

_LONGEST_BREAK_SECONDS = 120
_YIELD_EVERY_SECONDS = 300
_DISK_MARGIN = 1.25
_ATTEMPTS_JUDGED = 50
_FEWEST_FAILURES, _FEWEST_CHUNKS = 5, 3
_FAILING_SHARE, _RECOVERED_SHARE = 0.3, 0.1
_COLLAPSED_SHARE = 0.25
_RESULTS_DROPPED_SHARE = 0.6
_FEWEST_FOR_A_PATCH = 3
_UNSEEN_PER_MATCHUP = 0.25
_MEASURE_JOB = "measure_accuracy"


def evaluate(home: Home, control: Connection) -> None:
    if key_values.age(control, LAST_WATCH) > _LONGEST_BREAK_SECONDS:
        key_values.note(control, WATCHING_SINCE)
    key_values.note(control, LAST_WATCH)
    watched_seconds = key_values.age(control, WATCHING_SINCE)
    _judge(control, kinds.DISK_NEARLY_FULL, disk_shortage(home), has_recovered=not disk_shortage(home, _DISK_MARGIN))
    # Silence while everything was switched off is no fault, so it counts only from when watching resumed.
    silence = key_values.age(control, DAEMON_HEARTBEAT)
    if silence <= DAEMON_SILENCE_SECONDS:
        close_incident(control, kinds.DAEMON_SILENT)
        _judge_progress(home, control, watched_seconds)
    elif watched_seconds > DAEMON_SILENCE_SECONDS:
        message = f"Its sensors have not run for {duration(min(silence, watched_seconds))}, so nothing is scanned."
        open_incident(control, kinds.DAEMON_SILENT, message)
    _judge_failures(control)
    if key_values.age(control, YIELD_JUDGED) > _YIELD_EVERY_SECONDS:
        _measure_early(control)
        _judge_yield(control)
        _judge_results(control)
        close_after(control, SKIPPING_MISSED, timedelta(days=1))
        key_values.note(control, YIELD_JUDGED)


def _judge(control: Connection, key: str, problem: str | None, *, has_recovered: bool) -> None:
    if has_recovered:
        close_incident(control, key)
    elif problem:
        open_incident(control, key, problem)


def _judge_progress(home: Home, control: Connection, watched_seconds: float) -> None:
    """A worker that hangs still reports, so only a finished attempt counts as progress."""
    limit = home.settings(OpsSettings).stall_minutes * 60
    stalls = [
        f"No {lane} chunk has finished for over {duration(limit)}, with {due:,} due."
        for lane, due in symptoms.stalled_lanes(control, limit).items()
    ]
    waited, delay = symptoms.seconds_unpublished(control), home.settings(PublishingSettings).publish_delay_seconds
    if waited > limit + delay and PUBLISHING_FAILED not in open_keys(control):
        stalls.append(f"Results have waited {duration(waited)} to be published.")
    _judge(control, kinds.NO_PROGRESS, " ".join(stalls) if watched_seconds > limit else None, has_recovered=not stalls)


def _judge_failures(control: Connection) -> None:
    if not (attempts := symptoms.recent_attempts(control, _ATTEMPTS_JUDGED)):
        # Retries wait up to an hour, so an hour with no attempt does not prove that they work.
        _judge(control, kinds.RISING_FAILURES, None, has_recovered=not symptoms.has_retries_waiting(control))
        return
    # Streamers delete VODs every day, and all of a VOD's chunks then fail together. That counts as one failure.
    lost = {each.vod_id: each for each in reversed(attempts) if each.error_kind == "unavailable"}
    counting = [each for each in attempts if each.error_kind != "unavailable" or each is lost[each.vod_id]]
    failures = [each for each in counting if not each.is_complete]
    share, unmended, problem = len(failures) / len(counting), [each for each in failures if not each.is_past], None
    chunks = {each.chunk_key for each in unmended}
    if share >= _FAILING_SHARE and len(failures) >= _FEWEST_FAILURES and len(chunks) >= _FEWEST_CHUNKS:
        latest = f"{unmended[0].error_kind}: {unmended[0].error_message}"
        problem = f"{len(failures)} of the last {len(counting)} attempts failed or left gaps. The latest, {latest}"
    has_recovered = share < _RECOVERED_SHARE or not unmended
    _judge(control, kinds.RISING_FAILURES, problem, has_recovered=has_recovered)


def _measure_early(control: Connection) -> None:
    """The share of found fights is measured hourly. Its alert need not wait that long to open, or to close."""
    since = symptoms.scanned_since(control, ops_views.CLOCK_SHOWS)
    is_open = any(key.startswith(kinds.FIGHTS_UNSEEN) for key in open_keys(control))
    may_have_fallen = since.unseen >= _FEWEST_FAILURES and since.unseen > _UNSEEN_PER_MATCHUP * since.matchups
    if since.has_rescanned_unseen if is_open else may_have_fallen:
        waiting_work.ask(control, "job", _MEASURE_JOB)


def _judge_yield(control: Connection) -> None:
    judged = [each for each in ops_views.streamer_health(control) if each.has_baseline]
    dropped = [each for each in judged if each.yield_dropped]
    collapsed = {
        s.streamer_id: (
            s.streamer,
            f"{counted(s.recent_matchups, 'matchup')} in the latest {number(s.recent_hours)} h of video, "
            f"where {s.expected_matchups:.0f} are usual",
        )
        for s in dropped
        if s.recent_matchups < _COLLAPSED_SHARE * s.expected_matchups
    }
    _judge_streamers(control, kinds.YIELD_COLLAPSE, "Yield", len(judged), {s.streamer_id for s in dropped}, collapsed)


def _judge_results(control: Connection) -> None:
    judged = [each for each in ops_views.known_results(control) if each.has_baseline]
    dropped = {each.streamer_id for each in judged if each.is_under(_RESULTS_DROPPED_SHARE)}
    collapsed = {
        s.streamer_id: (
            s.streamer,
            f"{percent(s.recent_share)} of the latest {s.recent_fights} fights have a result, "
            f"where {percent(s.usual_share)} is usual",
        )
        for s in judged
        if s.is_under(_COLLAPSED_SHARE)
    }
    _judge_streamers(control, kinds.RESULTS_COLLAPSE, "The share of known results", len(judged), dropped, collapsed)


def _judge_streamers(
    control: Connection, kind: str, figure: str, judged: int, dropped: set[str], collapsed: dict[str, tuple[str, str]]
) -> None:
    """An incident for each streamer, but one for all when most are hit, as by a game patch.

    `collapsed` gives a name and a finding by streamer id. An incident lasts until its streamer has left `dropped`.
    """
    problem = None
    if len(collapsed) >= max(_FEWEST_FOR_A_PATCH, judged / 2):
        names = ", ".join(sorted(name for name, _ in collapsed.values()))
        problem = f"{figure} has collapsed for {len(collapsed)} of {judged} streamers, as after a patch: {names}."
    _judge(control, kind, problem, has_recovered=len(dropped) < _FEWEST_FOR_A_PATCH)

    already_open, prefix = open_keys(control), f"{kind}:"
    close_incident(control, *(k for k in already_open if k.startswith(prefix) and k[len(prefix) :] not in dropped))
    for streamer_id, (name, finding) in collapsed.items() if kind not in already_open else ():
        open_incident(control, prefix + streamer_id, f"{name}: {finding}.")
