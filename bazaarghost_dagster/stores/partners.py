"""The lake and the pipeline's Postgres belong together. Each carries the home's id, so that a lost one is noticed."""

import tempfile
from datetime import UTC, datetime
from pathlib import Path

from bazaarghost_dagster.base.errors import LakeDamaged, PermanentError
from bazaarghost_dagster.base.home import Home

HOME_ID = "home_id"  # in Postgres
# In the lake it ends the name of an empty file, which has no byte to go wrong.
_MARK = "HOME_ID-"
# Lies in the home while a restore swaps the lake and the database, which cannot be done in one step.
RESTORE_MARKER = "RESTORING"
# Where a repair or a restore puts what it takes out of the lake.
SET_ASIDE_FOLDER = "set-aside"


class DatabaseLost(PermanentError):
    """The lake's database is gone. A new one would know nothing of who is hidden."""

    @classmethod
    def of(cls, home: Home) -> "DatabaseLost":
        return cls(
            f"The lake in {home.path} has lost its database, which holds the operator's decisions: "
            "run `bazaarghost restore BACKUP`, or check BAZAARGHOST_DATABASE_URL."
        )


class WrongDatabase(PermanentError):
    """It holds the work of another lake."""

    @classmethod
    def of(cls, home: Home) -> "WrongDatabase":
        return cls(
            f"The lake in {home.path} belongs with another database: check BAZAARGHOST_HOME and "
            "BAZAARGHOST_DATABASE_URL, or replace both with `bazaarghost restore BACKUP --overwrite`."
        )


def refuse_unfinished_restore(home: Home) -> None:
    if (home.path / RESTORE_MARKER).exists():
        raise LakeDamaged(f"A restore into {home.path} was cut short.", "Run `bazaarghost restore` again.")


def id_in_lake(home: Home) -> str | None:
    """None in a lake from before there were ids."""
    return next((path.name.removeprefix(_MARK) for path in home.path.glob(f"lake/{_MARK}*")), None)


def mark_lake(home: Home, home_id: str) -> None:
    mark = home.path / "lake" / f"{_MARK}{home_id}"
    for stale in set(mark.parent.glob(f"{_MARK}*")) - {mark}:
        stale.unlink(missing_ok=True)
    mark.touch()


def lake_has_rows(home: Home) -> bool:
    # Files of format 1 that are named 0 hold no rows.
    return any(path.stem.strip("0") for path in home.path.glob("lake/*/*.parquet"))


def new_set_aside_folder(home: Home) -> Path:
    return Path(tempfile.mkdtemp(prefix=f"{datetime.now(UTC):%Y%m%d-%H%M%S}-", dir=home.folder(SET_ASIDE_FOLDER)))
