"""Dagster has no API that removes the results of a deleted run's asset checks.

Every publication adds a row for each check, which is thousands a day while streams are live.
"""

from bazaarghost_dagster.stores.postgres.connection import Connection


def delete_orphaned(control: Connection) -> int:
    query = """
        delete from dagster.asset_check_executions as checks
        where not exists (select from dagster.runs where runs.run_id = checks.run_id)
    """
    return control.execute(query).rowcount
