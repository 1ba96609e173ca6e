"""Backfill a video, or streamers' past VODs: catalog them, and queue what has not been scanned."""

from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from bazaarghost_dagster.base.errors import BadInput, GhostError, TransientError
from bazaarghost_dagster.base.records import Span
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.pipeline.catalog import added, unfinished
from bazaarghost_dagster.pipeline.catalog.chunks import plan_chunks
from bazaarghost_dagster.pipeline.catalog.segments import find_segments, look_up_more
from bazaarghost_dagster.pipeline.catalog.vods import list_vods
from bazaarghost_dagster.pipeline.scanning import backlog
from bazaarghost_dagster.pipeline.scanning.undecodable import resume_for_newer_worker
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import chunks, streamers, vods, waiting_work
from sfot.errors import SfotError
from sfot.media.address import parse_source
from sfot.records import VideoInfo

# Longer than any broadcast, so a playlist that never ends is let go.
GIVE_UP_AFTER = timedelta(days=3)
_PROBES_AT_ONCE = 8
_CATALOG = ("vods", "segments", "chunks")


@dataclass(frozen=True)
class Backfill:
    covered: list[chunks.Chunk]  # done or not
    queued: list[chunks.Chunk]
    problem: str | None = None  # why some VODs may be missing


def backfill_video(
    stores: Stores, source: str, start: int = 0, end: int | None = None, info: VideoInfo | None = None
) -> Backfill:
    vod = added.add_video(stores, source, start, end, info).vod
    span, control = Span(start, min(end or vod.duration, vod.duration)), stores.control
    covered = [c for c in chunks.select(control, chunks.Selection(vod_ids=[vod.vod_id])) if c.span.overlaps(span)]
    waiting_work.announce(control, f"Video {vod.vod_id} was added.", *_CATALOG)
    backlog.requeue(control, chunks.keys_of(queued := [chunk for chunk in covered if chunk.state != "done"]))
    return Backfill(covered, queued)


def ask_for_video(stores: Stores, url: str) -> str:
    """Leave the backfill to the daemon, which outlasts outages. Returns the address as it is listed."""
    address = parse_source(url)
    waiting_work.ask(stores.control, "video", address.location, vod_id=added.vod_id_of(stores, address), start_second=0)
    return address.location


def backfill_waiting_videos(stores: Stores) -> None:
    """They are probed side by side, so that an address that hangs holds up no other."""
    control = stores.control
    with ThreadPoolExecutor(_PROBES_AT_ONCE) as pool:
        due = waiting_work.due(control, "video")[: 2 * _PROBES_AT_ONCE]
        probes = {pool.submit(added.inspect, stores.home, each.subject, briefly=True): each for each in due}
        for probe in as_completed(probes):
            work = probes[probe]
            may_go_on = datetime.now(UTC) - work.requested_at < GIVE_UP_AFTER
            try:
                info, start = probe.result(), work.details["start_second"]
                if not work.details.get("has_worked"):
                    backfill_video(stores, work.subject, start, info=info)
                # It has only grown, which is no reason to give its failing chunks fresh attempts.
                elif added.add_video(stores, work.subject, start, info=info).new_chunks:
                    waiting_work.announce(control, f"Video {work.details['vod_id']} has grown.", *_CATALOG)
            except (GhostError, SfotError) as error:
                is_passing = isinstance(error, TransientError) and may_go_on
                (waiting_work.postpone if is_passing else waiting_work.settle)(control, work, str(error))
            except Exception:
                waiting_work.settle(control, work, "It failed unexpectedly: the Dagster UI has the run's log.")
                raise
            else:
                waiting_work.settle(control, work, recurs=may_go_on and not info.finished)


def vetted_among(stores: Stores, selection: chunks.Selection) -> list[str]:
    """The selection's streamers, who must be vetted, or else all who are."""
    vetted = streamers.vetted_ids(stores.control)
    if not vetted or not set(selection.streamer_ids or ()) <= set(vetted):
        raise BadInput("Only vetted streamers are scanned: see `bazaarghost streamers vet`.")
    return selection.streamer_ids or vetted


def backfill_streamers(stores: Stores, selection: chunks.Selection) -> Backfill:
    """Without a first day, their age limits hold. What was given up is left to `retry`."""
    control, streamer_ids = stores.control, vetted_among(stores, selection)
    _unpark_unplanned(stores, selection)
    resume_for_newer_worker(control)
    outage = _catalog(stores, streamer_ids)
    while look_up_more(stores, streamer_ids, selection.since):
        plan_chunks(stores, streamer_ids)
    found = chunks.select(control, selection)
    covered = [chunk for chunk in found if not backlog.obstacle(chunk) and (selection.since or not chunk.is_too_old)]
    backlog.requeue(control, chunks.keys_of(queued := backlog.unscanned(covered)))
    if failures := [each.refresh_error for each in streamers.find(control, ids=streamer_ids) if each.refresh_error]:
        outage = f"{counted(len(failures), 'channel')} could not be listed: {failures[0]}"
    return Backfill(covered, queued, outage)


def catalog_again(stores: Stores, selection: chunks.Selection) -> list[chunks.Chunk]:
    """Catalog what could not be, if there is any. Returns the chunks that this adds."""
    control = stores.control
    if not _unpark_unplanned(stores, selection) and (selection.vod_ids or not unfinished.failures(control)):
        return []
    before = set(chunks.keys_of(chunks.select(control, selection)))
    _catalog(stores, selection.streamer_ids)
    return [chunk for chunk in chunks.select(control, selection) if not (chunk.chunk_key in before or chunk.is_too_old)]


def _catalog(stores: Stores, streamer_ids: list[str] | None) -> str | None:
    """An outage is returned and not raised, as what was planned before can be scanned all the same."""
    if (listing := list_vods(stores, streamer_ids)).is_unanswered:
        return listing.problem
    outage = find_segments(stores, streamer_ids).outage
    planned = plan_chunks(stores, streamer_ids)
    unfinished.note_planned(stores.control)
    waiting_work.announce(stores.control, f"The operator had {counted(len(planned), 'chunk')} planned.", *_CATALOG)
    return outage and f"The chapters of no VOD could be read: {outage}"


def _unpark_unplanned(stores: Stores, selection: chunks.Selection) -> bool:
    parked = vods.parked_unplanned(stores.control, selection.streamer_ids, selection.vod_ids)
    vods.unpark(stores.control, parked)
    return bool(parked)
