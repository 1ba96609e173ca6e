import dagster as dg

from bazaarghost_dagster.defs.conventions import RUNNING
from bazaarghost_dagster.defs.resources import StoresParam
from bazaarghost_dagster.orchestration.reaping import reap
from bazaarghost_dagster.orchestration.run_health import review_runs
from bazaarghost_dagster.pipeline.health.alerts import note_daemon_alive
from bazaarghost_dagster.pipeline.scanning.undecodable import resume_for_newer_worker
from bazaarghost_dagster.pipeline.upkeep.daily_backups import watch_backups


@dg.sensor(minimum_interval_seconds=15, default_status=RUNNING)
def housekeeping(context: dg.SensorEvaluationContext, stores: StoresParam) -> dg.SkipReason:
    """Takes work back from dead runs, notes failing jobs and old backups, and shows that the daemon lives."""
    reap(stores, context.instance)
    resume_for_newer_worker(stores.control)
    review_runs(stores.control, context.instance)
    watch_backups(stores)
    note_daemon_alive(stores)
    return dg.SkipReason("It starts no runs.")
