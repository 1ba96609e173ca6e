"""Delete what Dagster has no API for: the asset checks of deleted runs, and the runless events of retired keys."""

from bazaarghost_dagster.stores.postgres.connection import Connection


def delete_orphaned(control: Connection) -> int:
    checks = """
        delete from dagster.asset_check_executions as checks
        where not exists (select from dagster.runs where runs.run_id = checks.run_id)
    """
    events = """
        delete from dagster.event_logs where run_id = '' and partition is not null
            and not exists (select from dagster.dynamic_partitions as keys where keys.partition = event_logs.partition)
    """
    return control.execute(checks).rowcount + control.execute(events).rowcount
