"""Read the archive out of the stores, and purge it."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from bazaarghost_dagster.pipeline.upkeep.records import ArchivedVideo, MatchupLine, VideoLine
from bazaarghost_dagster.pipeline.upkeep.selection import Candidate
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.lake.store import Row, fetch
from bazaarghost_dagster.stores.lake.tables import AVAILABILITY_CHECKS, PRUNED, SCANS
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse

# When each of a video's chunks was scanned, by key. A rescan changes it.
Edition = Mapping[str, datetime]

# Removed detections take room too, so they count, and are worth nothing.
_CANDIDATES = """
    with worth as (
        select vod_id, sum(confidence * case state when 'complete' then 1 when 'partial' then 0.5 else 0 end) as total
        from matchups group by vod_id
    ), sizes as (
        select vod_id, sum(detections)::integer as matchups from stg_scans group by vod_id
    )
    select vod_id, unavailable_since as archived_at, sizes.matchups, coalesce(total, 0) / sizes.matchups as value
    from vod_status inner join sizes using (vod_id) left join worth using (vod_id)
    where availability = 'unavailable' and sizes.matchups > 0
"""
_VIDEOS = """
    select
        status.vod_id, platform, source, title, started_at, vods.duration, expires,
        unavailable_since as archived_at, availability_reason as reason,
        if(streamer.streamer_id is null, null, streamer) as streamer,
        if(segments.vod_id is null, null, segments) as segments,
        (
            select list(checks order by checked_at) from lake.availability_checks as checks
            where checks.vod_id = status.vod_id
        ) as checks
    from vod_status as status
    inner join (select vod_id, duration from lake.vods) as vods on vods.vod_id = status.vod_id
    left join stg_streamers as streamer on streamer.streamer_id = status.streamer_id
    left join lake.segments on segments.vod_id = status.vod_id
    where availability = 'unavailable'
    order by status.vod_id
"""
_HIDDEN_PLAYERS = """
    select distinct vod_id, lower_name from matchups
    inner join operator.hidden_players on could_be_player(name, state, lower_name)
    order by all
"""


def candidates(stores: Stores) -> list[Candidate]:
    """The archived videos that still have matchups."""
    with open_warehouse(stores) as session:
        return [Candidate(**row) for row in fetch(session, _CANDIDATES)]


def collect(stores: Stores, vod_ids: Sequence[str]) -> list[ArchivedVideo]:
    """Those of the videos that are archived."""
    with open_warehouse(stores, vod_ids) as session:
        videos, hidden = fetch(session, _VIDEOS), _by_vod(fetch(session, _HIDDEN_PLAYERS))
        decisions = {(row["vod_id"], row["slot"]): row for row in fetch(session, "from operator.corrections")}
    scans = _by_vod(sorted(stores.lake.read(SCANS, vod_ids), key=lambda scan: scan["chunk_key"]))
    query = "select vod_id from control.vods where added_by_operator and vod_id = any(%s)"
    added = set(column(stores.control, query, [list(vod_ids)]))
    archived = []
    for video in videos:
        vod_id = video["vod_id"]
        matchups = [matchup for scan in scans[vod_id] for matchup in _matchups(scan, decisions)]
        video |= {"matchups": len(matchups), "scans": scans[vod_id], "added_by_operator": vod_id in added}
        video["hidden_players"] = [row["lower_name"] for row in hidden[vod_id]]
        archived.append(ArchivedVideo(VideoLine.model_validate(video), matchups))
    return archived


def edition_of(video: VideoLine) -> Edition:
    return {scan.chunk_key: scan.scanned_at for scan in video.scans}


def purge(stores: Stores, exported: Mapping[str, Edition], export_name: str) -> dict[str, int]:
    """Purge the videos that are still archived and still as they were exported. Returns their matchups' counts."""
    with stores.lake.sole_writer(AVAILABILITY_CHECKS, SCANS) as write:
        with open_warehouse(stores, exported) as session:
            scans = fetch(
                session,
                "from lake.scans where vod_id in (select vod_id from vod_status where unavailable_since not null)",
            )
        counts, stubs = dict[str, int](), list[Row]()
        for vod_id, of_vod in _by_vod(scans).items():
            if {scan["chunk_key"]: scan["scanned_at"] for scan in of_vod} == exported[vod_id]:
                counts[vod_id] = sum(len(_living(scan)) for scan in of_vod)
                stubs += [_stub(scan, export_name) for scan in of_vod if _living(scan)]
        write(SCANS, stubs)
    return counts


def _stub(scan: Row, export_name: str) -> Row:
    """One gap from end to end, so that no later scan takes any of it for already seen."""
    emptied = {"name": None, "state": PRUNED, "rank": None, "confidence": None}
    return scan | {
        "gaps": [{"start": scan["start_second"], "end": scan["end_second"], "reason": f"pruned to {export_name}"}],
        "detections": [detection | emptied for detection in scan["detections"]],
        "crops": [],
    }


def _living(scan: Row) -> list[Row]:
    return [detection for detection in scan["detections"] if detection["state"] != PRUNED]


def _matchups(scan: Row, decisions: Mapping[tuple[str, int], Row]) -> list[MatchupLine]:
    crops = {crop["slot"]: crop["jpeg"] for crop in scan["crops"]}
    lines = []
    for detection in _living(scan):
        decision = decisions.get((scan["vod_id"], detection["slot"]), {"name": None, "removed": False})
        place = {"vod_id": scan["vod_id"], "chunk_key": scan["chunk_key"], "crop": crops.get(detection["slot"])}
        lines.append(MatchupLine(**detection, **place, corrected_name=decision["name"], removed=decision["removed"]))
    return lines


def _by_vod(rows: Collection[Row]) -> defaultdict[str, list[Row]]:
    grouped = defaultdict(list)
    for row in rows:
        grouped[row["vod_id"]].append(row)
    return grouped
