"""Bring the search database up to date, one whole VOD at a time."""

from collections.abc import Iterator, Sequence, Set
from contextlib import contextmanager
from dataclasses import dataclass, field

from bazaarghost_dagster.control.changes import read_list, tick_off
from bazaarghost_dagster.control.database import column, scalar
from bazaarghost_dagster.control.incidents import PUBLISHING_FAILED, close_incident, open_incident
from bazaarghost_dagster.errors import GhostError, PermanentError
from bazaarghost_dagster.lake.store import Row
from bazaarghost_dagster.lake.warehouse import open_warehouse
from bazaarghost_dagster.publishing.documents import crop_documents, vod_documents
from bazaarghost_dagster.publishing.settings import PublishingSettings
from bazaarghost_dagster.publishing.size_cap import enforce_size_cap
from bazaarghost_dagster.search.database import SearchDatabase, open_search_database
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.twitch.settings import TwitchSettings

# Each call must finish inside Supabase's 8 s, and each reply stay under its 1,000 rows.
_VODS_PER_PASS = 200
_ROWS_PER_CALL = 2_000
_CROPS_PER_CALL = 100
_REMOVALS_PER_CALL = 20
_PAGE = 1_000


@dataclass
class Publication:
    vods_written: int = 0
    matchups_written: int = 0
    vods_removed: int = 0
    # VODs on which the two sides still disagree after writing.
    mismatched: list[str] = field(default_factory=list)


def publish(stores: Stores, *, everything: bool = False) -> Publication:
    """Publish the VODs that have changed. With `everything`, compare all of them, and so restore an empty database."""
    publication = Publication()
    with _reported(stores), open_search_database(stores.home) as search:
        if everything:
            _remove_strays(stores, search, publication)
        waiting = read_list(stores.control, "unpublished")
        vod_ids = list(waiting)
        if everything:
            known = column(stores.control, "select vod_id from control.vods order by started_at desc")
            vod_ids += [vod_id for vod_id in known if vod_id not in waiting]
        for first in range(0, len(vod_ids), _VODS_PER_PASS):
            some = vod_ids[first : first + _VODS_PER_PASS]
            # Held a pass at a time, so that live results need not wait for the end of a full comparison.
            with stores.home.lock("publisher"):
                _publish_pass(stores, search, some, waiting.keys(), publication)
            tick_off(stores.control, "unpublished", {vod_id: waiting[vod_id] for vod_id in some if vod_id in waiting})
        enforce_size_cap(stores, search)
    return publication


@contextmanager
def _reported(stores: Stores) -> Iterator[None]:
    try:
        yield
    except GhostError as error:
        open_incident(stores.control, PUBLISHING_FAILED, str(error))
        raise
    close_incident(stores.control, PUBLISHING_FAILED)


def _publish_pass(
    stores: Stores, search: SearchDatabase, vod_ids: list[str], waiting: Set[str], publication: Publication
) -> None:
    began_at = scalar(stores.control, "select now()")
    there = _digests(search, vod_ids)
    with open_warehouse(stores, vod_ids) as session:
        documents = {vod["id"]: vod for vod in vod_documents(session, stores.home.settings(TwitchSettings))}
        stale = [vod for vod in documents.values() if there.get(vod["id"]) != _summary(vod)]
        # Waiting VODs too, in case the last run died between their matchups and their crops.
        cropped = {vod["id"] for vod in stale} | waiting
        crops = crop_documents(session, cropped) if stores.home.settings(PublishingSettings).publish_crops else []
    if gone := sorted(there.keys() - documents.keys()):
        _remove(search, gone, publication)
    for batch in _batches(stale):
        search.rpc("publish_vods", {"batch": {"vods": batch, "remove": []}})
        publication.vods_written += len(batch)
        publication.matchups_written += sum(len(vod["matchups"]) for vod in batch)
    for first in range(0, len(crops), _CROPS_PER_CALL):
        search.rpc("publish_crops", {"batch": {"crops": crops[first : first + _CROPS_PER_CALL]}})
    if stale or gone:
        there = _digests(search, vod_ids)
    wanted = {vod_id: _summary(vod) for vod_id, vod in documents.items()}
    publication.mismatched += [vod_id for vod_id in vod_ids if there.get(vod_id) != wanted.get(vod_id)]
    stores.control.execute(
        """
        update control.chunks set published_at = now()
        where vod_id = any(%s) and published_at is null and scanned_at <= %s
        """,
        [list(documents), began_at],
    )


def _summary(vod: Row) -> tuple[str, int]:
    return vod["digest"], len(vod["matchups"])


def _digests(search: SearchDatabase, vod_ids: Sequence[str]) -> dict[str, tuple[str, int]]:
    rows = search.rpc("published_vods", {"ids": ",".join(vod_ids), "page_size": _PAGE})
    return {row["id"]: (row["digest"], row["matchups"]) for row in rows}


def _batches(vods: Sequence[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    rows = 0
    for vod in vods:
        if batch and rows + len(vod["matchups"]) > _ROWS_PER_CALL:
            yield batch
            batch, rows = [], 0
        batch.append(vod)
        rows += len(vod["matchups"]) + 1
    if batch:
        yield batch


def _remove(search: SearchDatabase, vod_ids: Sequence[str], publication: Publication) -> None:
    for first in range(0, len(vod_ids), _REMOVALS_PER_CALL):
        search.rpc("publish_vods", {"batch": {"vods": [], "remove": vod_ids[first : first + _REMOVALS_PER_CALL]}})
    publication.vods_removed += len(vod_ids)


def _remove_strays(stores: Stores, search: SearchDatabase, publication: Publication) -> None:
    """Remove published VODs that our stores have never heard of."""
    published, after = [], ""
    while page := search.rpc("published_vods", {"after": after, "page_size": _PAGE}):
        published += [row["id"] for row in page]
        after = page[-1]["id"]
    known = set(column(stores.control, "select vod_id from control.vods"))
    strays = [vod_id for vod_id in published if vod_id not in known]
    if strays and not known:
        raise PermanentError(
            "The search database holds VODs, but this home holds none. Publishing would erase them: "
            "restore this home from a backup, or empty the search database first."
        )
    _remove(search, strays, publication)
