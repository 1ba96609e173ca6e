"""How much room is left on the home's disk."""

import shutil

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import size
from bazaarghost_dagster.pipeline.health.settings import OpsSettings


def disk_usage(home: Home) -> dict[str, int]:
    """A home that does not exist yet is measured where it would be."""
    usage = shutil.disk_usage(next(path for path in (home.path, *home.path.parents) if path.exists()))
    return {"free_bytes": usage.free, "total_bytes": usage.total}


def disk_shortage(home: Home, margin: float = 1) -> str | None:
    free, floor = disk_usage(home)["free_bytes"], home.settings(OpsSettings).min_free_disk_mb * 1e6
    if free >= floor * margin:
        return None
    return f"The disk of {home.path} has {size(free)} free; BAZAARGHOST_MIN_FREE_DISK_MB asks for {size(floor)}."
