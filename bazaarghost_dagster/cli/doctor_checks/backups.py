"""Checks that backups are made, and that they leave this machine."""

import secrets
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import ago, counted, size
from bazaarghost_dagster.cli.doctor_checks.findings import Doubtful, Finding, check, needed
from bazaarghost_dagster.pipeline.upkeep.backup_names import maker, newest_first
from bazaarghost_dagster.pipeline.upkeep.daily_backups import OLD_SECONDS, daily_sizes, why_none_leaves
from bazaarghost_dagster.pipeline.upkeep.remote import Remote
from bazaarghost_dagster.pipeline.upkeep.settings import UpkeepSettings


def backup_findings(home: Home) -> Iterator[Finding]:
    yield _daily(home)
    yield _off_site(home)


@check("Daily backups", "The newest is from the last 36 hours.", "Run `bazaarghost backup --daily`.")
def _daily(home: Home) -> str:
    settings = home.settings(UpkeepSettings)
    needed(settings.backup_keep, "BAZAARGHOST_BACKUP_KEEP is 0.")
    folder = settings.backups(home)
    sizes = needed(daily_sizes(folder), f"There is none in {folder} yet.")
    made_at = datetime.fromtimestamp((folder / newest_first(sizes)[0]).stat().st_mtime, UTC)
    found = f"{len(sizes)} in {folder}, {size(sum(sizes.values()))} in all. The newest was made {ago(made_at)}."
    if (datetime.now(UTC) - made_at).total_seconds() > OLD_SECONDS:
        raise Doubtful(found)
    return found


@check(
    "Off-site backups",
    "rclone can list, write and delete in BAZAARGHOST_BACKUP_REMOTE.",
    "Check the store's address and keys, and that the bucket exists.",
)
def _off_site(home: Home) -> str:
    reason, remote = why_none_leaves(home), Remote.of(home)
    if reason or not remote:
        raise Doubtful(str(reason), "On a VM, run `sudo deploy/install.sh backups`. Elsewhere, see docs/backups.md.")
    names, trial = newest_first(remote.sizes()), f"bazaarghost-doctor-{secrets.token_hex(4)}"
    with tempfile.NamedTemporaryFile() as file:
        remote.put(Path(file.name), trial)
    remote.delete(trial)
    newest = f" The newest is {names[0]}." if names else ""
    found = f"{remote.label} takes files, and holds {counted(len(names), 'daily backup')}.{newest}"
    here = newest_first(daily_sizes(home.settings(UpkeepSettings).backups(home)))
    if names and here and maker(here[0]) in map(maker, names) and here[0] not in names:
        raise Doubtful(f"{found} It lacks {here[0]}.", "Run `bazaarghost backup --daily`.")
    return found
