"""Mend a damaged lake: set aside what is damaged, rebuild what Postgres knows, and queue the rest to be scanned."""

import os
import shutil
import tempfile
from collections import defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import TypeVar

from bazaarghost_dagster.base.files import write_atomically
from bazaarghost_dagster.base.leftovers import clear_leftovers
from bazaarghost_dagster.base.records import LOST, AvailabilityCheck, ChunkKey, Scan, StoredDetection, Streamer, Vod
from bazaarghost_dagster.pipeline.publishing.settings import PUBLISHER_LOCK
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import (
    check_requests,
    chunks,
    decisions,
    earlier_catalog,
    incidents,
    streamers,
    unpublished,
    vods,
)
from bazaarghost_dagster.stores.control.waiting_work import announce
from bazaarghost_dagster.stores.lake import completeness, integrity, tables
from bazaarghost_dagster.stores.lake.checksums import Damage
from bazaarghost_dagster.stores.lake.integrity import set_aside_damage
from bazaarghost_dagster.stores.lake.models import materialize_matchups
from bazaarghost_dagster.stores.lake.opening import REPAIR_MARKER
from bazaarghost_dagster.stores.lake.standing import standings
from bazaarghost_dagster.stores.lake.store import Lake
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse
from bazaarghost_dagster.stores.partners import new_set_aside_folder, refuse_unfinished_restore
from bazaarghost_dagster.stores.search.database import SearchDatabase, open_search_database
from bazaarghost_dagster.stores.search.published import published_matchups, published_summaries, published_vod
from sfot.records import Gap

_VODS_AT_A_TIME = 200
OfVod = TypeVar("OfVod", chunks.Results, chunks.Chunk)


@dataclass
class Repair:
    damage: list[Damage]
    tables: set[str]  # those that have lost files
    set_aside: Path | None = None
    recataloged: list[str] = field(default_factory=list)  # videos
    lost: list[chunks.Chunk] = field(default_factory=list)  # these lack matchups
    without_crops: list[chunks.Chunk] = field(default_factory=list)


def repair(stores: Stores, *, dry_run: bool = False) -> Repair:
    """It can be killed and run again. Nothing else opens the lake until it has finished."""
    home, marker = stores.home, stores.home.path / REPAIR_MARKER
    refuse_unfinished_restore(home)
    lake = Lake(home, home.path / "lake")
    with home.lock(PUBLISHER_LOCK), lake.locked(), open_search_database(home) as search:
        damage = integrity.damaged_files(stores)
        names = {name for each in damage for name in _tables_at(lake, each.path)}
        outcome = Repair(damage, names | set(marker.read_text().split() if marker.exists() else ()))
        # If search is away, this says so before the lake is closed to others.
        shown = set(published_summaries(search))
        if dry_run:
            _rehearse(stores, lake, search, shown, outcome)
            return outcome
        clear_leftovers(home)
        write_atomically(marker, " ".join(outcome.tables))
        outcome.set_aside = new_set_aside_folder(home)
        mending = stores.with_lake(lake)
        _mend_lake(mending, search, shown, outcome, outcome.set_aside)
        _queue(mending, outcome)
        announce(stores.control, "Lost from the lake.", chunk_keys=[chunk.chunk_key for chunk in outcome.lost])
        materialize_matchups(mending, None)
        marker.unlink()
    if not any(outcome.set_aside.iterdir()):
        outcome.set_aside.rmdir()
        outcome.set_aside = None
    incidents.close_incident(stores.control, incidents.LAKE_DAMAGED)
    return outcome


def _tables_at(lake: Lake, path: Path) -> tuple[str, ...]:
    return path.relative_to(lake.path).parts[:1] or tuple(table.name for table in tables.TABLES)


def _rehearse(stores: Stores, lake: Lake, search: SearchDatabase, shown: set[str], outcome: Repair) -> None:
    """On a copy made of links, which is safe because no file of a lake is ever changed in place."""
    with (
        tempfile.TemporaryDirectory(dir=stores.home.folder("tmp")) as scratch,
        stores.control.transaction(force_rollback=True),
    ):
        copy = Lake(stores.home, Path(scratch, "lake"))
        if lake.path.is_dir():
            shutil.copytree(lake.path, copy.path, copy_function=os.symlink)
        _mend_lake(stores.with_lake(copy), search, shown, outcome, Path(scratch, "aside"))


def _mend_lake(stores: Stores, search: SearchDatabase, shown: set[str], outcome: Repair, aside: Path) -> None:
    set_aside_damage(stores, stores.lake, aside)
    if earlier_catalog.is_pending(stores.control):
        outcome.recataloged = _finish_moving_the_catalog(stores, search, shown)
    outcome.recataloged += _catalog_unknown_videos(stores)
    unchecked = [vod.vod_id for vod in standings(stores, None) if vod.checked_at is None]
    if any(each.was_checked for each in chunks.results(stores.control, unchecked)):
        outcome.tables.add(tables.AVAILABILITY_CHECKS.name)
    if tables.AVAILABILITY_CHECKS.name in outcome.tables:
        _rebuild_checks(stores, search, shown)
    # The ledger has all that a scan's own row holds, so a chunk that lost only that needs no new scan.
    for some in _by_vod(list(completeness.short_chunks(stores, unsettled_too=False))):
        present = {str(scan.key) for scan in stores.lake.scans.read({each.vod_id for each in some})}
        stores.lake.scans.replace_heads([_head(each) for each in some if each.chunk_key not in present])
    for some in _by_vod(list(completeness.short_chunks(stores, unsettled_too=bool(outcome.tables)))):
        _mark_lost(stores, search, some)
    with open_warehouse(stores) as session:
        lost = session.execute("select chunk_key from lake.gaps where reason = ? order by 1", [LOST]).fetchall()
        query = "select chunk_key from stg_scans anti join stg_crops using (chunk_key) where detections > 0 order by 1"
        bare = session.execute(query).fetchall() if tables.CROPS.name in outcome.tables else []
    outcome.lost = chunks.named(stores.control, [key for (key,) in lost])
    outcome.without_crops = chunks.named(stores.control, sorted(key for (key,) in set(bare) - set(lost)))


def _finish_moving_the_catalog(stores: Stores, search: SearchDatabase, shown: set[str]) -> list[str]:
    """Search has what the lake lost before Postgres took the catalog over. Returns the videos that needed it."""
    short = earlier_catalog.move_to_postgres(stores.control, stores.lake.earlier_rows)
    for vod in filter(None, (published_vod(search, vod_id) for vod_id in short if vod_id in shown)):
        earlier_catalog.fill(stores.control, "streamers", [vod | {"retention_days": None}])
        earlier_catalog.fill(stores.control, "vods", [vod | {"vod_id": vod["id"], "expires": bool(vod["expires_at"])}])
    earlier_catalog.finish(stores.control)
    return short


def _catalog_unknown_videos(stores: Stores) -> list[str]:
    """Those that only the lake knows of, as after an older database was put back."""
    control, read = stores.control, stores.lake.earlier_rows
    unknown = stores.lake.folder(tables.SCANS).ids() - set(vods.all_ids(control))
    if not (found := [Vod(**row) for row in read("vods") if row["vod_id"] in unknown]):
        return []
    platforms = {vod.streamer_id: vod.platform for vod in found}
    theirs = [row for row in read("streamers") if row["streamer_id"] in platforms]
    with control.transaction():
        channels = [Streamer(**row, platform=platforms[row["streamer_id"]]) for row in theirs]
        streamers.register(control, channels, only_new=True)
        vods.add_scanned(control, found, [])
        earlier_catalog.fill(control, "segments", (row for row in read("segments") if row["vod_id"] in unknown))
        unpublished.mark(control, vod_ids := [vod.vod_id for vod in found], urgent=False)
    return vod_ids


def _rebuild_checks(stores: Stores, search: SearchDatabase, shown: set[str]) -> None:
    """So that no video leaves search, or comes back to it, only because its latest check was lost."""
    gone, checks = vods.parked_as_unavailable(stores.control), []
    for standing in standings(stores, None):
        check = gone.get(vod_id := standing.vod_id)
        if not check and vod_id in shown and (vod := published_vod(search, vod_id)) and vod["checked_at"]:
            check = AvailabilityCheck(
                vod_id, datetime.fromisoformat(vod["checked_at"]), "available", "It was in search."
            )
        if check and check.state != standing.availability:
            after_the_last = (standing.checked_at or check.checked_at) + timedelta(milliseconds=1)
            checks.append(replace(check, checked_at=max(check.checked_at, after_the_last)))
    stores.lake.checks.append(checks)


def _head(results: chunks.Results) -> Scan:
    key = ChunkKey.parse(results.chunk_key)
    return Scan(key, results.scanned_at, results.worker_version, results.profile_digest)


def _mark_lost(stores: Stores, search: SearchDatabase, short: list[chunks.Results]) -> None:
    """Each keeps a place for every matchup that search or a decision knows of, so a rescan gives back the same ids."""
    vod_ids = {each.vod_id for each in short}
    times: defaultdict[str, dict[int, float]] = defaultdict(dict)
    for correction in decisions.corrections(stores.control):
        times[correction.vod_id][correction.slot] = correction.slot
    for vod_id in vod_ids:
        times[vod_id] |= {row["slot"]: row["time"] for row in published_matchups(search, vod_id)}
    stored = {str(scan.key): scan for scan in stores.lake.scans.read(vod_ids, crops=True)}
    for scan in stored.values():
        for detection in scan.detections:
            times[scan.key.vod_id].pop(detection.slot, None)
    marked = []
    for results in short:
        scan = stored[results.chunk_key]
        vod_id, start, end = scan.key
        places = [StoredDetection.place(slot, time) for slot, time in times[vod_id].items() if start <= time < end]
        gap = Gap(start=start, end=end, reason=LOST)
        marked.append(replace(scan, gaps=(gap,), detections=(*scan.detections, *places)))
    stores.lake.scans.replace(marked)


def _queue(stores: Stores, outcome: Repair) -> None:
    control, lost = stores.control, {chunk.chunk_key for chunk in outcome.lost}
    keys = [*lost, *(chunk.chunk_key for chunk in outcome.without_crops if chunk.is_active)]
    with control.transaction():
        for some in _by_vod(outcome.lost):
            for scan in stores.lake.scans.read({chunk.vod_id for chunk in some}):
                if str(scan.key) in lost:
                    chunks.note_results(control, [scan])
        for key in keys:
            chunks.note_error(control, key, "lost", f"Its results were {LOST}.")
        unpublished.mark(control, {*chunks.requeue(control, keys), *outcome.recataloged}, urgent=False)
        if tables.AVAILABILITY_CHECKS.name in outcome.tables:
            check_requests.add(control, vods.ids_worth_checking(control))


def _by_vod(listed: list[OfVod]) -> list[list[OfVod]]:
    """In batches that hold whole videos, which bounds the memory that their pictures take."""
    places = {vod_id: place for place, vod_id in enumerate(sorted({each.vod_id for each in listed}))}
    batches = defaultdict(list)
    for each in listed:
        batches[places[each.vod_id] // _VODS_AT_A_TIME].append(each)
    return list(batches.values())
