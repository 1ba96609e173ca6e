"""Take hides and removals out of the search database's own rows, for when the lake's cannot be published."""

from typing import Any

from bazaarghost_dagster.base.batches import in_batches
from bazaarghost_dagster.pipeline.publishing.documents import Document
from bazaarghost_dagster.pipeline.publishing.settings import PUBLISHER_LOCK
from bazaarghost_dagster.pipeline.publishing.site_facts import publish_site_facts
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import decisions, streamers, unpublished
from bazaarghost_dagster.stores.lake.public import withdrawn_slots
from bazaarghost_dagster.stores.lake.warehouse import Session, open_decisions
from bazaarghost_dagster.stores.search.database import SearchDatabase, open_search_database
from bazaarghost_dagster.stores.search.published import PAGE, published_matchups, published_summaries, published_vod


def withdraw_without_lake(stores: Stores) -> None:
    """The VODs stay marked as changed, for the publication that follows the repair."""
    control = stores.control
    with stores.home.lock(PUBLISHER_LOCK), open_search_database(stores.home) as search:
        urgent = [change for change in unpublished.changes(control) if change.urgent]
        pages = in_batches([change.vod_id for change in urgent], PAGE)
        shown = {vod_id for some in pages for vod_id in published_summaries(search, some)}
        hidden, withheld = streamers.hidden_ids(control), decisions.withheld_videos(control)
        publish_site_facts(control, search)
        with open_decisions(stores) as session:
            for change in urgent:
                vod = published_vod(search, change.vod_id) if change.vod_id in shown else None
                if vod and (vod["streamer_id"] in hidden or change.vod_id in withheld):
                    search.rpc("publish_vods", {"batch": {"vods": [], "remove": [change.vod_id]}})
                elif vod and (trimmed := with_withdrawals_only(search, session, _document(vod))):
                    search.rpc("publish_vods", {"batch": {"vods": [trimmed], "remove": []}})
                unpublished.end_urgency(control, [change])


def with_withdrawals_only(search: SearchDatabase, session: Session, wanted: Document) -> Document | None:
    """What is published of the VOD, less what was removed or hidden. None if nothing was."""
    shown = published_matchups(search, wanted["id"])
    if not (withdrawn := withdrawn_slots(session, wanted["id"], shown)):
        return None
    return {**wanted, "matchups": [row for row in shown if row["slot"] not in withdrawn], "digest": "held"}


def _document(vod: dict[str, Any]) -> Document:
    names = {"login": vod["streamer_login"], "display_name": vod["streamer"], "avatar_url": vod["avatar_url"]}
    return {**vod, "streamer": {"id": vod["streamer_id"], **names} if vod["streamer_id"] else None}
