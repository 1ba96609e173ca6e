"""Read the archive out of the stores, and purge it."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import datetime

from bazaarghost_dagster.base.records import Scan, StoredDetection
from bazaarghost_dagster.pipeline.upkeep.records import ArchivedVideo, MatchupLine, VideoLine
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import decisions, held_names, streamers, unpublished, vods
from bazaarghost_dagster.stores.lake import completeness
from bazaarghost_dagster.stores.lake.archive import archived
from bazaarghost_dagster.stores.lake.models import materialize_matchups
from bazaarghost_dagster.stores.lake.standing import standings
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse
from sfot.records import Gap

# When each of a video's chunks was scanned, by key. A rescan changes it.
Edition = dict[str, datetime]


def collect(stores: Stores, vod_ids: Sequence[str]) -> Iterable[ArchivedVideo]:
    """Those of the videos that are archived."""
    lake, control = stores.lake, stores.control
    completeness.require_complete(stores, vod_ids)
    with open_warehouse(stores, vod_ids) as session:
        found = archived(session)
    # With writers out, no scan is caught between two of its tables.
    with lake.locked():
        scans = _by_vod(lake.scans.read(vod_ids, crops=True))
    listed, segments, checks = vods.read(control, vod_ids), vods.segments(control, vod_ids), defaultdict(list)
    channels = streamers.read(control, {vod.streamer_id for vod in listed.values() if vod.streamer_id})
    hidden = set(streamers.hidden_ids(control))
    players, withheld = decisions.hidden_players(control), decisions.withheld_videos(control)
    addresses = decisions.public_addresses(control)
    corrections = {(each.vod_id, each.slot): each for each in decisions.corrections(control)}
    for check in lake.checks.read(vod_ids):
        checks[check.vod_id].append(vars(check))
    for video in found:
        vod, state, stretches = listed[video.vod_id], vods.find(control, video.vod_id), segments.get(video.vod_id)
        channel = channels.get(vod.streamer_id or "")
        matchups = [
            MatchupLine.of(scan, detection, corrections.get((vod.vod_id, detection.slot)))
            for scan in scans[vod.vod_id]
            for detection in scan.matchups
        ]
        line = {
            "matchups": len(matchups),
            "added_by_operator": bool(state and state.added_by_operator),
            "streamer": channel and vars(channel) | {"is_hidden": channel.streamer_id in hidden},
            "segments": stretches and vars(stretches) | {"spans": [_seconds(*span) for span in stretches.spans]},
            "scans": [_scan_fields(scan) for scan in scans[vod.vod_id]],
            "checks": checks[vod.vod_id],
            "exact_players": [name for name in video.hidden_players if players.get(name)],
            "held_names": held_names.of_subject(control, vod.streamer_id or vod.vod_id),
            "is_hidden": withheld.get(vod.vod_id) == "hidden",
            "public_url": addresses.get(vod.vod_id),
        }
        yield ArchivedVideo(VideoLine.model_validate(vars(vod) | vars(video) | line), matchups)


def purge(stores: Stores, exported: Mapping[str, Edition], export_name: str) -> list[Scan]:
    """Purge the videos that are still archived and still as they were exported. Returns the scans as they were."""
    lake = stores.lake
    with lake.locked():
        gone = [vod.vod_id for vod in standings(stores, exported) if vod.availability == "unavailable"]
        purged = [
            scan
            for vod_id, scans in _by_vod(lake.scans.read(gone)).items()
            if {str(scan.key): scan.scanned_at for scan in scans} == exported[vod_id]
            for scan in scans
            if scan.matchups
        ]
        vod_ids = {scan.key.vod_id for scan in purged}
        # If we are killed below, the next publication takes the names out of `matchups`.
        unpublished.mark(stores.control, vod_ids, urgent=False)
        lake.scans.purge([_tombstone(scan, export_name) for scan in purged])
        materialize_matchups(stores, vod_ids)
    return purged


def _tombstone(scan: Scan, export_name: str) -> Scan:
    """One gap from end to end, so that no later scan takes any of it for already seen."""
    slots = tuple(StoredDetection.place(found.slot, found.time) for found in scan.detections)
    gap = Gap(start=scan.key.start, end=scan.key.end, reason=f"pruned to {export_name}")
    return replace(scan, gaps=(gap,), detections=slots, crops={})


def _scan_fields(scan: Scan) -> dict[str, object]:
    place = _seconds(scan.key.start, scan.key.end)
    parts = {"gaps": list(map(asdict, scan.gaps)), "unseen_fights": list(map(asdict, scan.unseen_fights))}
    return vars(scan) | place | parts | {"chunk_key": str(scan.key)}


def _seconds(start: int, end: int) -> dict[str, int]:
    return {"start_second": start, "end_second": end}


def _by_vod(scans: Iterable[Scan]) -> defaultdict[str, list[Scan]]:
    grouped = defaultdict(list)
    for scan in scans:
        grouped[scan.key.vod_id].append(scan)
    return grouped
