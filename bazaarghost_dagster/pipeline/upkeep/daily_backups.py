"""The backups that the daemon makes by itself, in BAZAARGHOST_BACKUP_FOLDER."""

import time
from datetime import UTC, datetime
from pathlib import Path

from bazaarghost_dagster.base.errors import PermanentError
from bazaarghost_dagster.base.wording import duration
from bazaarghost_dagster.pipeline.upkeep.settings import UpkeepSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import incidents, key_values
from bazaarghost_dagster.stores.partners import HOME_ID

# One may be late or fail, but not two.
_OLD_SECONDS = 36 * 3600
_WANTED = "backups_wanted"


def back_up_daily(stores: Stores) -> Path | None:
    """The oldest go only once a new one is verified. Only this home's daily ones are ever deleted."""
    from bazaarghost_dagster.pipeline.upkeep.backup import back_up

    if (folder := _folder(stores)) is None:
        return None
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise PermanentError(f"Cannot use {folder} as BAZAARGHOST_BACKUP_FOLDER: {error.strerror}.") from None
    path = folder / f"bazaarghost-{datetime.now(UTC):%Y%m%d-%H%M%S}{_suffix(stores)}"
    back_up(stores, path)
    # Those dated later are from before the clock was put back, and must not push out the new one.
    made = sorted(folder.glob(f"*{_suffix(stores)}"), key=lambda each: (each <= path, each))
    for old in made[: -stores.home.settings(UpkeepSettings).backup_keep]:
        old.unlink()
    watch_backups(stores)
    return path


def watch_backups(stores: Stores) -> None:
    """Alert while this home's newest daily backup is old. With none there, the wait counts from when one was wanted."""
    control, problem = stores.control, None
    if (folder := _folder(stores)) is None:
        key_values.forget(control, _WANTED)
    elif made := [path.stat().st_mtime for path in folder.glob(f"*{_suffix(stores)}")]:
        if (age := time.time() - max(made)) > _OLD_SECONDS:
            problem = f"The newest backup in {folder} is {duration(age)} old."
    elif not key_values.recall(control, _WANTED):
        key_values.note(control, _WANTED)
    elif key_values.age(control, _WANTED) > _OLD_SECONDS:
        problem = f"There is no backup in {folder}."
    incidents.set_incident(control, incidents.BACKUP_OLD, problem)


def _folder(stores: Stores) -> Path | None:
    folder = stores.home.settings(UpkeepSettings).backup_folder
    return folder and stores.home.path / folder.expanduser()


def _suffix(stores: Stores) -> str:
    return f"-daily-{key_values.recall(stores.control, HOME_ID)[:8]}.zip"
