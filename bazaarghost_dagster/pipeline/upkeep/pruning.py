"""Prune the archive: export, verify the export, and only then purge."""

import hashlib
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from bazaarghost_dagster.base.errors import BadInput, PermanentError
from bazaarghost_dagster.base.files import atomically
from bazaarghost_dagster.pipeline.upkeep import archive, ndjson, spreadsheet
from bazaarghost_dagster.pipeline.upkeep.selection import Rule, choose
from bazaarghost_dagster.pipeline.upkeep.settings import UpkeepSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control.database import scalar
from bazaarghost_dagster.stores.postgres.connection import Connection, Row

Format = Literal["ndjson", "csv"]

ARCHIVE_LOCK = "archive"
VIDEOS_PER_BATCH = 200
# Going well under the cap gives an export now and then, instead of a small one every night.
_SHARE_KEPT = 0.8
_FORMATS = {"ndjson": ndjson, "csv": spreadsheet}


@dataclass
class Pruning:
    videos: int
    matchups: int
    videos_left: int
    matchups_left: int
    export: str | None = None
    export_bytes: int = 0


def prune(
    stores: Stores, rule: Rule, *, kind: Format = "ndjson", folder: Path | None = None, dry_run: bool = False
) -> Pruning:
    """A video that returns or is rescanned meanwhile is exported but not purged."""
    with stores.home.lock(ARCHIVE_LOCK):
        everything = archive.candidates(stores)
        chosen = choose(everything, rule)
        in_all, matchups = sum(video.matchups for video in everything), sum(video.matchups for video in chosen)
        if dry_run or not chosen:
            return Pruning(len(chosen), matchups, len(everything) - len(chosen), in_all - matchups)
        path = _new_path(stores, folder, kind)
        editions = _export(stores, [video.vod_id for video in chosen], path, kind)
        outcome = Pruning(0, 0, len(everything), in_all, str(path), path.stat().st_size)
        prune_id = _note(stores.control, outcome, None)
        for some in _batches(list(editions)):
            purged = archive.purge(stores, {vod_id: editions[vod_id] for vod_id in some}, path.name)
            outcome.videos += len(purged)
            outcome.matchups += sum(purged.values())
            outcome.videos_left, outcome.matchups_left = len(everything) - outcome.videos, in_all - outcome.matchups
            _note(stores.control, outcome, prune_id)
    return outcome


def prune_past_cap(stores: Stores) -> Pruning:
    """Does nothing while the archive is within its soft cap."""
    settings = stores.home.settings(UpkeepSettings)
    standing = prune(stores, Rule(), dry_run=True)
    if standing.matchups_left <= settings.archive_cap:
        return standing
    return prune(stores, Rule(keep=int(_SHARE_KEPT * settings.archive_cap), order=settings.prune_by))


def past_prunes(control: Connection) -> list[Row]:
    columns = "pruned_at, videos, matchups, videos_left, matchups_left, export_bytes, export"
    return control.execute(f"select {columns} from control.prunes order by prune_id").fetchall()


def _new_path(stores: Stores, folder: Path | None, kind: Format) -> Path:
    folder = folder or stores.home.settings(UpkeepSettings).export_folder
    # A relative setting must mean the same to the daemon as to a command.
    folder = stores.home.path / (folder.expanduser() if folder else "exports")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"Cannot export to {folder}: {error.strerror}. Nothing was purged.") from None
    return folder / f"archive-{datetime.now(UTC):%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:6]}.{kind}"


def _export(stores: Stores, vod_ids: list[str], path: Path, kind: Format) -> dict[str, archive.Edition]:
    """The file gets its name only once it has been read back and found to say what the lake does."""
    codec, editions = _FORMATS[kind], {}
    written, read = hashlib.sha256(), hashlib.sha256()

    def lines() -> Iterator[str]:
        for some in _batches(vod_ids):
            for archived in archive.collect(stores, some):
                editions[archived.video.vod_id] = archive.edition_of(archived.video)
                for line in codec.lines_of(archived):
                    written.update(line.encode())
                    yield line

    try:
        with atomically(path, mode=0o600) as temporary:
            codec.write(temporary, lines())
            for line in codec.read_back(temporary):
                read.update(line.encode())
            if read.digest() != written.digest():
                raise BadInput("it reads back differently")
    except OSError as error:
        raise PermanentError(f"Cannot write {path}: {error.strerror}. Nothing was purged.") from None
    except ValidationError as error:
        problem = error.errors()[0]
        cause = f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}"
        raise PermanentError(f"The archive holds what an export cannot ({cause}). Nothing was purged.") from None
    except BadInput as error:
        raise PermanentError(f"The export failed verification, so nothing was purged: {error}") from None
    return editions


def _note(control: Connection, outcome: Pruning, prune_id: int | None) -> int:
    values = vars(outcome) | {"id": prune_id}
    if prune_id is None:
        query = """
            insert into control.prunes (export, export_bytes, videos_left, matchups_left)
            values (%(export)s, %(export_bytes)s, %(videos_left)s, %(matchups_left)s)
        """
    else:
        query = """
            update control.prunes
            set videos = %(videos)s, matchups = %(matchups)s, videos_left = %(videos_left)s,
                matchups_left = %(matchups_left)s
            where prune_id = %(id)s
        """
    return int(scalar(control, f"{query} returning prune_id", values))


def _batches(vod_ids: Sequence[str]) -> Iterator[Sequence[str]]:
    return (vod_ids[first : first + VIDEOS_PER_BATCH] for first in range(0, len(vod_ids), VIDEOS_PER_BATCH))
