import time
from dataclasses import asdict
from datetime import timedelta

import dagster as dg

from bazaarghost_dagster.base.leftovers import clear_leftovers
from bazaarghost_dagster.defs.conventions import op_job
from bazaarghost_dagster.defs.resources import StoresParam
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.orchestration.events import report_forgotten_chunks
from bazaarghost_dagster.orchestration.history import trim_runs
from bazaarghost_dagster.orchestration.housekeeping import are_sensors_running, housekeeping, is_house_kept
from bazaarghost_dagster.orchestration.partitions import retire_keys
from bazaarghost_dagster.pipeline.health.alerts.watching import alerting
from bazaarghost_dagster.pipeline.scanning import unseen_frames
from bazaarghost_dagster.pipeline.upkeep.daily_backups import back_up_daily
from bazaarghost_dagster.pipeline.upkeep.settings import UpkeepSettings
from bazaarghost_dagster.stores.control import attempts, dagster_checks, incidents, reports

# Longer than any of the console's charts looks back.
LOG_AGE = timedelta(days=90)
# The next run then takes over, with the code as it is by then.
_HOUSEKEEPING_SECONDS = 3600


@op_job(jobs.BACK_UP)
def write_backup(context: dg.OpExecutionContext, stores: StoresParam) -> None:
    """Write a verified backup to BAZAARGHOST_BACKUP_FOLDER, and delete the oldest."""
    path = back_up_daily(stores)
    context.add_output_metadata({"path": str(path)} if path else {"skipped": "BAZAARGHOST_BACKUP_FOLDER is not set."})


@op_job(jobs.CAP_ARCHIVE)
def prune_archive(context: dg.OpExecutionContext, stores: StoresParam) -> None:
    """Past the archive's soft cap, export some of it and purge that."""
    from bazaarghost_dagster.pipeline.upkeep.pruning import prune_past_cap

    context.add_output_metadata(asdict(prune_past_cap(stores)))


@op_job(jobs.COMPACT_LAKE)
def merge_small_files(context: dg.OpExecutionContext, stores: StoresParam) -> None:
    """Merge the files of the lake's tables that have many. Scans do so by themselves."""
    context.add_output_metadata({"files_removed": stores.lake.compact(crowded_only=True)})


@op_job(jobs.TIDY_LAKE)
def merge_and_vacuum(context: dg.OpExecutionContext, stores: StoresParam) -> None:
    """Merge all the lake's files, and free the space of replaced rows."""
    clear_leftovers(stores.home)
    unseen_frames.tidy(stores)
    context.add_output_metadata({"files_removed": stores.lake.compact()})


@op_job(jobs.TIDY_HISTORY)
def trim_history(context: dg.OpExecutionContext, stores: StoresParam) -> None:
    """Delete old runs and logs, and retire the partition keys of settled VODs."""
    control, settings = stores.control, stores.home.settings(UpkeepSettings)
    runs = trim_runs(context.instance, settings.history_days, settings.history_runs)
    keys = retire_keys(control, context.instance, settings.history_days)
    report_forgotten_chunks(control, context.instance)
    rows = dagster_checks.delete_orphaned(control) + sum(
        log.trim(control, LOG_AGE) for log in (attempts, incidents, reports)
    )
    context.add_output_metadata({"runs": runs, "partition_keys": keys, "log_rows": rows})


@op_job(jobs.REPAIR)
def mend_lake(context: dg.OpExecutionContext, stores: StoresParam) -> None:
    """Set damaged files aside, and queue their chunks again."""
    from bazaarghost_dagster.pipeline.upkeep.repair import repair  # which loads Polars

    outcome = repair(stores)
    context.add_output_metadata({"damaged_files": len(outcome.damage), "lost_chunks": len(outcome.lost)})


@op_job(jobs.KEEP_HOUSE)
def do_housekeeping(context: dg.OpExecutionContext, stores: StoresParam) -> None:
    """Where `bazaarghost up` does not: notice dead runs, collect visitors' reports, and send alerts."""
    if not is_house_kept(stores.home):
        ends_at = time.monotonic() + _HOUSEKEEPING_SECONDS
        with housekeeping(stores.home, context.instance), alerting(stores.home):
            while time.monotonic() < ends_at and are_sensors_running(context.instance):
                time.sleep(5)
