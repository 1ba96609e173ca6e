"""A home's `dagster.yaml`. Dagster itself is not imported, so that the supervisor stays small."""

from pathlib import Path
from typing import Any

import yaml

from bazaarghost_dagster.base.bundle import bundled
from bazaarghost_dagster.base.files import atomically
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.settings import SchedulingSettings

_THRIFT = {
    # glibc would give each thread a heap of its own, and every one keeps what it has freed.
    "MALLOC_ARENA_MAX": "2",
    # The freshness policies count in hours.
    "FRESHNESS_DAEMON_INTERVAL_SECONDS": "300",
}


def dagster_environment(home: Home) -> dict[str, str]:
    """The environment in which Dagster's own programs use this home."""
    return _THRIFT | home.child_environment() | {"DAGSTER_HOME": str(write_config(home))}


def instance_config(home: Home) -> Any:
    config = yaml.safe_load(bundled("dagster.yaml").read_text())
    runs, slots = config["concurrency"]["runs"], home.settings(SchedulingSettings).backlog_slots
    for limit in runs["tag_concurrency_limits"]:
        if limit.get("value") == "backlog" or limit["key"] == "dagster/backfill":
            runs["max_concurrent_runs"] += slots - limit["limit"]
            limit["limit"] = slots
    return config


def write_config(home: Home) -> Path:
    path = home.folder("dagster") / "dagster.yaml"
    text = f"# Written by bazaarghost at every start; edits are lost.\n{yaml.safe_dump(instance_config(home))}"
    if not path.is_file() or path.read_text() != text:
        with atomically(path) as temporary:
            temporary.write_text(text)
    return path.parent
