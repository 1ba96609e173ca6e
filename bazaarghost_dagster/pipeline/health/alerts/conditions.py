"""Open and close the incidents that no single run can see.

Each opens at one level and closes at a better one. In between, it stays as it is.
"""

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted, duration, number
from bazaarghost_dagster.pipeline.health import kinds
from bazaarghost_dagster.pipeline.health.disk import disk_shortage
from bazaarghost_dagster.pipeline.health.problems import DAEMON_HEARTBEAT, DAEMON_SILENCE_SECONDS
from bazaarghost_dagster.pipeline.health.settings import OpsSettings
from bazaarghost_dagster.pipeline.publishing.settings import PublishingSettings
from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.control.database import column, scalar
from bazaarghost_dagster.stores.control.incidents import PUBLISHING_FAILED, close_incident, open_incident
from bazaarghost_dagster.stores.postgres.connection import Connection, Row

LAST_WATCH = "last_watch"
WATCHING_SINCE = "watching_since"
YIELD_JUDGED = "yield_judged"

_LONGEST_BREAK_SECONDS = 120
_YIELD_EVERY_SECONDS = 300
_DISK_MARGIN = 1.25
_ATTEMPTS_JUDGED = 50
_FEWEST_FAILURES, _FEWEST_CHUNKS = 5, 3
_FAILING_SHARE, _MENDED_SHARE = 0.3, 0.1
_COLLAPSED_SHARE = 0.25
_FEWEST_FOR_A_PATCH = 3


def evaluate(home: Home, control: Connection) -> None:
    watched_seconds = _note_watch(control)
    _judge(control, kinds.DISK_NEARLY_FULL, disk_shortage(home), is_mended=not disk_shortage(home, _DISK_MARGIN))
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
        _judge_yield(control)
        key_values.note(control, YIELD_JUDGED)


def _note_watch(control: Connection) -> float:
    """Returns for how long there has been no break in the watching."""
    if key_values.age(control, LAST_WATCH) > _LONGEST_BREAK_SECONDS:
        key_values.note(control, WATCHING_SINCE)
    key_values.note(control, LAST_WATCH)
    return key_values.age(control, WATCHING_SINCE)


def _judge(control: Connection, key: str, problem: str | None, *, is_mended: bool) -> None:
    if is_mended:
        close_incident(control, key)
    elif problem:
        open_incident(control, key, problem)


def _open_keys(control: Connection) -> set[str]:
    return set(column(control, "select key from control.incidents where closed_at is null"))


def _judge_progress(home: Home, control: Connection, watched_seconds: float) -> None:
    """A worker that hangs still reports, so only a finished attempt counts as progress."""
    limit = home.settings(OpsSettings).stall_minutes * 60
    lanes = control.execute(
        """
        select lane, count(*) as chunks, extract(epoch from now() - min(not_before))::float as waited
        from control.chunks join control.active_vods using (vod_id)
        where state in ('pending', 'leased', 'running') and not_before <= now()
            and lane not in (
                select distinct lane from control.attempts join control.chunks using (chunk_key)
                where finished_at > now() - make_interval(secs => %s) and runner <> 'import'
            )
        group by lane order by lane
        """,
        [limit],
    )
    stalls = [
        f"No {lane['lane']} chunk has finished for over {duration(limit)}, with {lane['chunks']:,} due."
        for lane in lanes
        if lane["waited"] > limit
    ]
    unpublished = scalar(control, "select extract(epoch from now() - min(since))::float from control.unpublished")
    allowed = limit + home.settings(PublishingSettings).publish_delay_seconds
    if unpublished and unpublished > allowed and PUBLISHING_FAILED not in _open_keys(control):
        stalls.append(f"Results have waited {duration(unpublished)} to be published.")
    _judge(control, kinds.NO_PROGRESS, " ".join(stalls) if watched_seconds > limit else None, is_mended=not stalls)


def _judge_failures(control: Connection) -> None:
    attempts = control.execute(
        """
        select chunk_key, vod_id, outcome, state, attempts.error_kind, attempts.error_message
        from control.attempts join control.chunks using (chunk_key)
        where finished_at > now() - interval '1 hour' and runner <> 'import'
            and attempts.error_kind is distinct from 'dependency'
        order by attempt_id desc limit %s
        """,
        [_ATTEMPTS_JUDGED],
    ).fetchall()
    if not attempts:
        # Retries wait up to an hour, and that quiet is no recovery.
        retrying = scalar(control, "select sum(retrying) from ops.backlog")
        _judge(control, kinds.RISING_FAILURES, None, is_mended=not retrying)
        return
    failures = _counting_each_lost_vod_once([each for each in attempts if each["outcome"] != "complete"])
    judged = len(failures) + sum(each["outcome"] == "complete" for each in attempts)
    share, problem = len(failures) / judged, None
    chunks = {each["chunk_key"] for each in failures}
    if share >= _FAILING_SHARE and len(failures) >= _FEWEST_FAILURES and len(chunks) >= _FEWEST_CHUNKS:
        latest = f"{failures[0]['error_kind']}: {failures[0]['error_message']}"
        problem = f"{len(failures)} of the last {judged} attempts failed or left gaps. The latest, {latest}"
    is_mended = share < _MENDED_SHARE or all(each["state"] == "done" for each in failures)
    _judge(control, kinds.RISING_FAILURES, problem, is_mended=is_mended)


def _counting_each_lost_vod_once(failures: list[Row]) -> list[Row]:
    """Streamers delete VODs every day, and all of a VOD's chunks then fail together."""
    latest = {each["vod_id"]: each for each in reversed(failures) if each["error_kind"] == "unavailable"}
    return [each for each in failures if each["error_kind"] != "unavailable" or each is latest[each["vod_id"]]]


def _judge_yield(control: Connection) -> None:
    """An incident for each streamer, but one for all when most are hit, as by a game patch."""
    streamers = control.execute("select * from ops.streamer_health where has_baseline order by streamer").fetchall()
    dropped = {f"{kinds.YIELD_COLLAPSE}:{each['streamer_id']}": each for each in streamers if each["yield_dropped"]}
    collapsed = {
        key: each
        for key, each in dropped.items()
        if each["recent_matchups"] < _COLLAPSED_SHARE * each["expected_matchups"]
    }
    problem = None
    if len(collapsed) >= max(_FEWEST_FOR_A_PATCH, len(streamers) / 2):
        names = ", ".join(each["streamer"] for each in collapsed.values())
        problem = f"Yield has collapsed for {len(collapsed)} of {len(streamers)} streamers, as after a patch: {names}."
    _judge(control, kinds.YIELD_COLLAPSE, problem, is_mended=len(dropped) < _FEWEST_FOR_A_PATCH)
    open_keys = _open_keys(control)
    for key in open_keys - dropped.keys():
        if key.startswith(f"{kinds.YIELD_COLLAPSE}:"):
            close_incident(control, key)
    for key, each in collapsed.items() if kinds.YIELD_COLLAPSE not in open_keys else ():
        found = f"{counted(each['recent_matchups'], 'matchup')} in the latest {number(each['recent_hours'])} h of video"
        open_incident(control, key, f"{each['streamer']}: {found}, where {each['expected_matchups']:.0f} are usual.")
