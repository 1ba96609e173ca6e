import dagster as dg

from bazaarghost_dagster.orchestration.resources import StoresParam


@dg.sensor(minimum_interval_seconds=15, default_status=dg.DefaultSensorStatus.RUNNING)
def watchman(context: dg.SensorEvaluationContext, stores: StoresParam) -> dg.SkipReason:
    """Shows that the daemon lives, tells the console how runs went, and sends alerts where `up` is not there to."""
    from bazaarghost_dagster.orchestration.run_health import keep_watch

    keep_watch(stores, context.instance)
    return dg.SkipReason("It starts no runs.")
