"""Prune the archive: export, verify the export, and only then purge."""

import hashlib
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from bazaarghost_dagster.base.batches import in_batches
from bazaarghost_dagster.base.errors import BadInput, LakeDamaged, PermanentError
from bazaarghost_dagster.base.leftovers import clear_leftovers, without_leftovers
from bazaarghost_dagster.pipeline.scanning import unseen_frames
from bazaarghost_dagster.pipeline.upkeep import archive, ndjson, spreadsheet
from bazaarghost_dagster.pipeline.upkeep.selection import Rule, choose
from bazaarghost_dagster.pipeline.upkeep.settings import UpkeepSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import prunes
from bazaarghost_dagster.stores.control.waiting_work import announce
from bazaarghost_dagster.stores.lake.archive import candidates

Format = Literal["ndjson", "csv"]

ARCHIVE_LOCK = "archive"
VIDEOS_PER_BATCH = 200
# A purge reads no crops, but may rewrite every file of them, so it takes more at once.
_VIDEOS_PER_PURGE = 1_000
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
        if not dry_run:
            clear_up_after_a_kill(stores)
        everything = candidates(stores)
        chosen = choose(everything, rule)
        in_all, matchups = sum(video.matchups for video in everything), sum(video.matchups for video in chosen)
        if dry_run or not chosen:
            return Pruning(len(chosen), matchups, len(everything) - len(chosen), in_all - matchups)
        path = _new_path(stores, folder, kind)
        editions = _export(stores, [video.vod_id for video in chosen], path, kind)
        outcome = Pruning(0, 0, len(everything), in_all, str(path), path.stat().st_size)
        prune_id = prunes.begin(stores.control, str(path), outcome.export_bytes, len(everything), in_all)
        sizes = {video.vod_id: video.matchups for video in chosen}
        purged: list[str] = []
        for some in in_batches(editions, _VIDEOS_PER_PURGE):
            prunes.note_purging(stores.control, prune_id, {vod_id: sizes[vod_id] for vod_id in some})
            scans = archive.purge(stores, {vod_id: editions[vod_id] for vod_id in some}, path.name)
            videos, matchups = len({scan.key.vod_id for scan in scans}), sum(len(scan.matchups) for scan in scans)
            prunes.note_purged(stores.control, prune_id, videos, matchups)
            outcome.videos += videos
            outcome.matchups += matchups
            purged += [str(scan.key) for scan in scans]
        unseen_frames.tidy(stores)
        announce(stores.control, f"Pruned to {path}.", chunk_keys=purged)
        outcome.videos_left -= outcome.videos
        outcome.matchups_left -= outcome.matchups
    return outcome


def history(stores: Stores) -> list[prunes.PastPrune]:
    with suppress(BlockingIOError, LakeDamaged), stores.home.lock(ARCHIVE_LOCK, wait=False):
        clear_up_after_a_kill(stores)
    return prunes.history(stores.control)


def clear_up_after_a_kill(stores: Stores) -> None:
    """Count what an interrupted prune did purge. The caller holds the archive's lock."""
    clear_leftovers(stores.home)
    for prune_id, sizes in prunes.uncounted(stores.control).items():
        purged = sizes.keys() - {scan.key.vod_id for scan in stores.lake.scans.read(sizes) if scan.matchups}
        prunes.note_purged(stores.control, prune_id, len(purged), sum(sizes[vod_id] for vod_id in purged))


def prune_past_cap(stores: Stores) -> Pruning:
    """Does nothing while the archive is within its soft cap."""
    settings = stores.home.settings(UpkeepSettings)
    standing = prune(stores, Rule())  # which takes nothing
    if standing.matchups_left <= settings.archive_cap:
        return standing
    return prune(stores, Rule(keep=int(_SHARE_KEPT * settings.archive_cap), order=settings.prune_by))


def _new_path(stores: Stores, folder: Path | None, kind: Format) -> Path:
    folder = folder or stores.home.settings(UpkeepSettings).exports(stores.home)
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
        for some in in_batches(vod_ids, VIDEOS_PER_BATCH):
            for archived in archive.collect(stores, some):
                editions[archived.video.vod_id] = {scan.chunk_key: scan.scanned_at for scan in archived.video.scans}
                for line in codec.lines_of(archived):
                    written.update(line.encode())
                    yield line

    try:
        with without_leftovers(stores.home, path, mode=0o600) as temporary:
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
