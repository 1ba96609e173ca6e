"""Keep a sensor or schedule from piling runs of one job on each other, or on a service that is down."""

import time
from itertools import takewhile

import dagster as dg

from bazaarghost_dagster.base.backoff import backoff

_FIRST_WAIT_SECONDS = 4
_RUNS_CONSIDERED = 9


def may_start(instance: dg.DagsterInstance, job: str, longest_wait_seconds: int = 300) -> bool:
    """Not while the job's last run is going, and after failures only with exponential backoff."""
    recent = instance.get_run_records(dg.RunsFilter(job_name=job), limit=_RUNS_CONSIDERED)
    if not all(record.dagster_run.is_finished for record in recent):
        return False
    failures = len(list(takewhile(lambda record: record.dagster_run.is_failure, recent)))
    wait = backoff(failures, _FIRST_WAIT_SECONDS, longest_wait_seconds)
    return not recent or time.time() - recent[0].update_timestamp.timestamp() >= wait
