"""What each kind of incident is called, and what to do about it. A key is its kind, or `<kind>:<subject>`."""

from dataclasses import dataclass

from bazaarghost_dagster.pipeline.scanning.outages import TURNING_AWAY
from bazaarghost_dagster.stores.control import incidents
from bazaarghost_dagster.stores.control.held_names import NAME_HELD

DAEMON_SILENT = "daemon_silent"
NO_PROGRESS = "no_progress"
RISING_FAILURES = "rising_failures"
FIGHTS_UNSEEN = "fights_unseen"
YIELD_COLLAPSE = "yield_collapse"
RESULTS_COLLAPSE = "results_collapse"
JOB_FAILING = "job_failing"
DISK_NEARLY_FULL = "disk_nearly_full"
POSTGRES_UNREACHABLE = "postgres_unreachable"
ALERTS_UNDELIVERED = "alerts_undelivered"


@dataclass(frozen=True)
class Kind:
    title: str
    advice: str
    patience_seconds: float = 0  # no alert is sent before it has lasted so long, as it often ends by itself


_KINDS = {
    DAEMON_SILENT: Kind(
        "The daemon is not running",
        "`bazaarghost up` starts it. If that is running, read logs/daemon.log and logs/code-server.log.",
    ),
    NO_PROGRESS: Kind("No progress", "Look for a stuck run or a stopped sensor in the Dagster UI.", 120),
    RISING_FAILURES: Kind("Scans are failing", "Run `bazaarghost doctor`. Failed chunks are retried by themselves."),
    FIGHTS_UNSEEN: Kind(
        "Fights are not being found",
        "A game patch or an overlay may have changed the plate. The console's page /patch shows their frames, "
        "and mends them.",
    ),
    YIELD_COLLAPSE: Kind(
        "Matchups are being missed", "Preview the streamer: a game patch or a moved webcam may hide the plate."
    ),
    RESULTS_COLLAPSE: Kind(
        "Results are no longer read", "Try `sfot clock` on a screenshot: a game patch or an overlay may hide the clock."
    ),
    NAME_HELD: Kind(
        "A repeating name is held back",
        "Something may be drawn over the plate. The console shows the crops. "
        "`bazaarghost held release NAME` or `held keep NAME` decides, as the console can.",
    ),
    incidents.SKIPPING_MISSED: Kind(
        "Skipping would have missed a matchup",
        "It is now off for this channel, and what was skipped is being scanned again. Nothing else is needed.",
    ),
    incidents.RESCAN_HELD: Kind(
        "A rescan is held",
        "Search keeps the earlier results. `bazaarghost rescan --accept` or `--discard` decides, as the console can.",
    ),
    incidents.CATALOG_FAILING: Kind("Calls to Twitch keep failing", "`bazaarghost doctor` shows which call broke."),
    JOB_FAILING: Kind("A scheduled job keeps failing", "The Dagster UI has its logs, and can run it again."),
    incidents.CHECKS_UNANSWERED: Kind(
        "Availability checks go unanswered",
        "Lost videos stay in search meanwhile, and new ones stay out. Run `bazaarghost doctor`.",
    ),
    DISK_NEARLY_FULL: Kind(
        "The disk is nearly full", "Free some space, or run `bazaarghost prune --to FOLDER` with one on another disk."
    ),
    POSTGRES_UNREACHABLE: Kind("Postgres is unreachable", "Read logs/postgres.log, or check the database's host.", 50),
    ALERTS_UNDELIVERED: Kind("Alerts are not getting through", "Check BAZAARGHOST_ALERT_WEBHOOK_URL. Alerts are kept."),
    incidents.TWITCH_AUTH: Kind("Twitch refuses our credentials", "`bazaarghost doctor` tries them again."),
    incidents.SUBSCRIPTION_REVOKED: Kind(
        "Twitch revoked a subscription", "If this repeats, `bazaarghost doctor` tests the callback."
    ),
    incidents.LOOKUPS_FAILING: Kind(
        "New VODs cannot be cataloged", "`bazaarghost doctor` shows which call to Twitch broke.", 5400
    ),
    incidents.SWEEP_STOPPED: Kind(
        "The availability sweep stopped", "If the videos really are gone, run `bazaarghost sweep --force`."
    ),
    incidents.DATABASE_NEAR_CAP: Kind(
        "The search database is near its cap", "Turn off crops, or raise BAZAARGHOST_SEARCH_CAP_MB on a larger plan."
    ),
    incidents.PUBLISHING_FAILED: Kind("Publishing is failing", "Results are kept, and published once it works.", 120),
    incidents.NOTIFYING_FAILED: Kind(
        "Notifications are not getting through",
        "They are retried for three days. `bazaarghost doctor` tries Discord.",
        300,
    ),
    **{
        key: Kind(f"{each.service_name} is turning us away", str(each.turned_away_advice), 1800)
        for key, each in TURNING_AWAY.items()
    },
    incidents.UNDECODABLE: Kind(
        "Videos cannot be decoded",
        "The platform's format may have changed: upgrade, or report it. The videos are not parked, and are retried.",
    ),
    incidents.TEST_FAILED: Kind(
        "A SQL test holds VODs back from search", "`bazaarghost check` shows the rows. The VODs go out once it passes."
    ),
    incidents.LAKE_DAMAGED: Kind(
        "The lake is damaged", "Search keeps what it has. `bazaarghost repair --dry-run` shows what can be mended."
    ),
    incidents.BACKUP_OLD: Kind("The newest backup is old", "The Dagster UI has the logs of `back_up`, and can run it."),
    incidents.WORKER_UNUSABLE: Kind("The worker cannot start", "`bazaarghost doctor` names what is missing."),
}


def kind_of(key: str) -> Kind:
    name = key.partition(":")[0]
    return _KINDS.get(name) or Kind(name.replace("_", " ").capitalize(), "")
