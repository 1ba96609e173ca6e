"""The backups that the daemon makes by itself, in BAZAARGHOST_BACKUP_FOLDER."""

import shutil
import time
from pathlib import Path

from bazaarghost_dagster.base.errors import GhostError, PermanentError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import duration, size
from bazaarghost_dagster.pipeline.upkeep.backup_names import maker, new_name, newest_first, surplus
from bazaarghost_dagster.pipeline.upkeep.off_site import BACKUP_COPIED, copy_off_site
from bazaarghost_dagster.pipeline.upkeep.remote import Remote
from bazaarghost_dagster.pipeline.upkeep.settings import UpkeepSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import dump, incidents, key_values
from bazaarghost_dagster.stores.partners import HOME_ID

# One may be late or fail, but not two.
OLD_SECONDS = 36 * 3600
_WANTED = "backups_wanted"
_LOCK = "backups"
_SHARE_OF_DISK = 0.25
# Postgres stops on a full disk, so a backup must leave it this much.
_SPARE_BYTES = 100_000_000


def back_up_daily(stores: Stores) -> Path | None:
    """The oldest go only once a new one is verified. Only this home's daily ones are ever deleted."""
    from bazaarghost_dagster.pipeline.upkeep.backup import back_up

    settings = stores.home.settings(UpkeepSettings)
    if not settings.backup_keep:
        return None
    folder = settings.backups(stores.home)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise PermanentError(f"Cannot use {folder} as BAZAARGHOST_BACKUP_FOLDER: {error.strerror}.") from None
    with stores.home.lock(_LOCK):
        disk, last = shutil.disk_usage(folder), _newest(stores)
        like_it = [last] if last else stores.home.path.glob("lake/*/*.parquet")
        if disk.free < (needed := sum(path.stat().st_size for path in like_it) + _SPARE_BYTES):
            raise PermanentError(f"A backup needs {size(needed)}, and the disk of {folder} has {size(disk.free)} free.")
        path = folder / new_name(key_values.recall(stores.control, HOME_ID))
        back_up(stores, path)
        cap_bytes = min(settings.backup_cap_mb * 1e6, _SHARE_OF_DISK * disk.total)
        for name in surplus(daily_sizes(folder), path.name, settings.backup_keep, cap_bytes):
            (folder / name).unlink()
        if remote := _remote(stores):
            copy_off_site(stores, remote, path)
    watch_backups(stores)
    return path


def watch_backups(stores: Stores) -> None:
    """Send what the remote lacks, and alert while the newest backup, here or there, is old."""
    with stores.home.lock(_LOCK):
        incidents.set_incident(stores.control, incidents.BACKUP_OLD, _problem(stores))


def why_none_leaves(home: Home) -> str | None:
    """From the settings alone."""
    settings = home.settings(UpkeepSettings)
    if not settings.backup_keep:
        return "No daily backup is made, since BAZAARGHOST_BACKUP_KEEP is 0."
    return None if settings.backup_remote else "No backup leaves this machine: set BAZAARGHOST_BACKUP_REMOTE."


def daily_sizes(folder: Path) -> dict[str, int]:
    """Of every home's daily backups, by name."""
    return {path.name: path.stat().st_size for path in folder.glob("*.zip") if maker(path.name)}


def _problem(stores: Stores) -> str | None:
    control, settings = stores.control, stores.home.settings(UpkeepSettings)
    folder, newest = settings.backups(stores.home), _newest(stores)
    if settings.backup_keep and not newest:
        # The wait counts from when one was first wanted.
        key_values.note_once(control, _WANTED, True)
        return f"There is no backup in {folder}." if key_values.age(control, _WANTED) > OLD_SECONDS else None
    key_values.forget(control, _WANTED)
    if not (settings.backup_keep and newest):
        return None
    if remote := _remote(stores):
        try:
            copy_off_site(stores, remote, newest)
        except GhostError as error:
            if key_values.age(control, BACKUP_COPIED) > OLD_SECONDS:
                return f"No recent backup has left this machine. {error}"
    age = time.time() - newest.stat().st_mtime
    return f"The newest backup in {folder} is {duration(age)} old." if age > OLD_SECONDS else None


def _newest(stores: Stores) -> Path | None:
    folder = stores.home.settings(UpkeepSettings).backups(stores.home)
    home_id = key_values.recall(stores.control, HOME_ID)[:8]
    return next((folder / name for name in newest_first(daily_sizes(folder)) if maker(name) == home_id), None)


def _remote(stores: Stores) -> Remote | None:
    """An empty home sends nothing. It may be a lost one's successor, which should find only that one's backups."""
    return Remote.of(stores.home) if dump.holds_work(stores.control) else None
