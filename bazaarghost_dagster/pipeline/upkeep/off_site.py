"""Keep in the remote all that a new machine needs, and fetch it from there."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path

from pydantic import BaseModel, ValidationError

from bazaarghost_dagster.base.errors import BadInput, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.upkeep.backup_names import maker, newest_first, surplus
from bazaarghost_dagster.pipeline.upkeep.remote import Remote
from bazaarghost_dagster.pipeline.upkeep.settings import UpkeepSettings
from bazaarghost_dagster.stores import Stores, forgotten, hides
from bazaarghost_dagster.stores.control import key_values

BACKUP_COPIED = "backup_copied"
_WITHDRAWALS_COPIED = "withdrawals_copied"


class Withdrawals(BaseModel):
    """Who is hidden, and who stopped following. It is copied as it changes, so it is newer than any backup."""

    hidden: hides.Hides
    forgotten: str


def copy_off_site(stores: Stores, remote: Remote, backup: Path) -> None:
    """Send what has changed. Older backups go only once this one has arrived whole."""
    from bazaarghost_dagster.pipeline.upkeep.backup import open_backup  # which loads the lake's libraries

    control, settings = stores.control, stores.home.settings(UpkeepSettings)
    record = _withdrawals_name(maker(backup.name))
    _copy_withdrawals(stores, remote, record)
    if key_values.recall(control, BACKUP_COPIED) == (copy := [remote.label, backup.name]):
        return
    sizes = remote.sizes()
    if record not in sizes:  # The store has been emptied.
        key_values.forget(control, _WITHDRAWALS_COPIED)
        _copy_withdrawals(stores, remote, record)
    if sizes.get(backup.name) != backup.stat().st_size:
        with open_backup(backup):
            remote.put(backup, backup.name)
    # An export is the only copy of what was pruned, so none is ever deleted.
    for export in settings.exports(stores.home).glob(f"archive-{'[0-9]' * 8}-*"):
        if sizes.get(export.name) != export.stat().st_size:
            remote.put(export, export.name)
    key_values.note(control, BACKUP_COPIED, copy)
    sizes[backup.name] = backup.stat().st_size
    for name in surplus(sizes, backup.name, settings.backup_keep, settings.backup_cap_mb * 1e6):
        remote.delete(name)


def daily_names(home: Home) -> list[str]:
    """Those in the remote, newest first. The newest of all may be a new, nearly empty home's, so all must be one's."""
    remote = _required_remote(home)
    if not (names := newest_first(remote.sizes())):
        raise BadInput(f"There is no daily backup in {remote.label}.")
    if len(newest_by_home := {maker(name): name for name in reversed(names)}) > 1:
        choices = ", ".join(newest_by_home.values())
        raise BadInput(f"{remote.label} has the backups of several homes, so name one. The newest of each: {choices}.")
    return names


@contextmanager
def fetched(home: Home, name: str) -> Iterator[Path]:
    """A backup from the remote, for as long as the block lasts."""
    remote = _required_remote(home)
    if name not in remote.sizes():
        raise BadInput(f"There is no {name} in {remote.label}. `bazaarghost restore --list` shows what there is.")
    with tempfile.TemporaryDirectory(dir=home.folder("tmp")) as scratch:
        remote.get(name, path := Path(scratch, name))
        try:
            yield path
        except BadInput as error:
            error.args = (str(error).replace(str(path), name),)
            raise


def withdrawals_of(home: Home, home_id: str | None) -> Withdrawals | None:
    """What the remote knows of that home. A restore that went without would soon overwrite it with less."""
    if not home_id or not (remote := Remote.of(home)):
        return None
    with tempfile.TemporaryDirectory(dir=home.folder("tmp")) as scratch:
        try:
            if (name := _withdrawals_name(home_id[:8])) not in remote.sizes():
                return None
            remote.get(name, path := Path(scratch, name))
            return Withdrawals.model_validate_json(path.read_bytes())
        except ValidationError:
            raise BadInput(f"{name} in {remote.label} is damaged. Delete it, and check who is hidden.") from None
        except TransientError as error:
            raise TransientError(
                f"{error} It knows who has been hidden since. To restore without it, unset BAZAARGHOST_BACKUP_REMOTE."
            ) from None


def _required_remote(home: Home) -> Remote:
    if (remote := Remote.of(home)) is None:
        raise BadInput("BAZAARGHOST_BACKUP_REMOTE is not set.")
    return remote


def _copy_withdrawals(stores: Stores, remote: Remote, name: str) -> None:
    home = stores.home
    record = Withdrawals(hidden=hides.in_copy(home), forgotten=forgotten.record(home)).model_dump_json().encode()
    if key_values.recall(stores.control, _WITHDRAWALS_COPIED) != (copy := [remote.label, sha256(record).hexdigest()]):
        with tempfile.NamedTemporaryFile(dir=home.folder("tmp")) as file:
            Path(file.name).write_bytes(record)
            remote.put(Path(file.name), name)
        key_values.note(stores.control, _WITHDRAWALS_COPIED, copy)


def _withdrawals_name(short_home_id: str | None) -> str:
    return f"bazaarghost-withdrawals-{short_home_id}.json"
