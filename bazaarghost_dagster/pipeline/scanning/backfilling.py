"""Plan the chunks of one video, or of one streamer between two days, for a backfill."""

from datetime import date

from bazaarghost_dagster.base.errors import BadInput, NothingAnswered
from bazaarghost_dagster.pipeline.catalog import added
from bazaarghost_dagster.pipeline.catalog.chunks import plan_chunks
from bazaarghost_dagster.pipeline.catalog.segments import find_segments
from bazaarghost_dagster.pipeline.catalog.vetting import known_streamer
from bazaarghost_dagster.pipeline.catalog.vods import list_vods
from bazaarghost_dagster.pipeline.scanning.backlog import obstacle
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import chunks, vods
from sfot.media.address import parse_source


def plan_video(stores: Stores, source: str) -> list[chunks.Chunk]:
    """A vetted streamer's VOD keeps the plan that its chapters gave. Any other video is added whole."""
    control, vod_id = stores.control, added.vod_id_of(stores, parse_source(source))
    selection, known = chunks.Selection(vod_ids=[vod_id]), vods.find(control, vod_id)
    if not known or known.added_by_operator or not any(c.is_active for c in chunks.select(control, selection)):
        added.add_video(stores, source)
    return chunks.select(control, selection)


def plan_streamer(stores: Stores, channel: str, since: date | None, until: date | None) -> list[chunks.Chunk]:
    streamer = known_streamer(stores.control, channel)
    if not streamer.vetted_at:
        raise BadInput(f"{streamer.login} is not vetted: see `bazaarghost streamers vet`.")
    ids = [streamer.streamer_id]
    selection = chunks.Selection.between(since, until, streamer_ids=ids)
    if problem := list_vods(stores, ids).problem or find_segments(stores, ids, selection.since).outage:
        raise NothingAnswered(problem)
    plan_chunks(stores, ids)
    return [chunk for chunk in chunks.select(stores.control, selection) if not obstacle(chunk)]
