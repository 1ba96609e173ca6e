"""Bring the search database up to date, one whole VOD at a time."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from bazaarghost_dagster.base.errors import GhostError
from bazaarghost_dagster.pipeline.publishing.crops import send_crops, unsent_crops
from bazaarghost_dagster.pipeline.publishing.documents import vod_documents
from bazaarghost_dagster.pipeline.publishing.settings import PublishingSettings
from bazaarghost_dagster.pipeline.publishing.size_cap import enforce_size_cap, room_for_crops
from bazaarghost_dagster.pipeline.publishing.unknown_vods import PAGE, RESTORED_FACT, find_strays
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.control.changes import read_list, tick_off
from bazaarghost_dagster.stores.control.database import column, scalar
from bazaarghost_dagster.stores.control.incidents import PUBLISHING_FAILED, close_incident, open_incident
from bazaarghost_dagster.stores.lake.store import Row
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse
from bazaarghost_dagster.stores.search.database import SearchDatabase, open_search_database
from bazaarghost_dagster.stores.search.failures import Refused

PUBLISHER_LOCK = "publisher"
# Each call must finish inside Supabase's 8 s, and each reply stay under its 1,000 rows.
VODS_PER_PASS = 200
ROWS_PER_CALL = 2_000
_REMOVALS_PER_CALL = 20
# Postgres's classes of error for bad values and broken constraints.
_BAD_DATA = ("22", "23")


@dataclass
class Publication:
    vods_written: int = 0
    matchups_written: int = 0
    crops_written: int = 0
    vods_removed: int = 0
    # VODs on which the two sides still disagree after writing.
    mismatched: list[str] = field(default_factory=list)


def publish(stores: Stores, *, everything: bool = False) -> Publication:
    """Publish the VODs that have changed. With `everything`, compare all of them, and so restore an empty database."""
    everything = everything or bool(key_values.recall(stores.control, RESTORED_FACT))
    try:
        with open_search_database(stores.home) as search:
            publisher = _Publisher(stores, search)
            publisher.run(everything)
    except GhostError as error:
        open_incident(stores.control, PUBLISHING_FAILED, str(error))
        raise
    close_incident(stores.control, PUBLISHING_FAILED)
    return publisher.outcome


class _Publisher:
    def __init__(self, stores: Stores, search: SearchDatabase) -> None:
        self._stores, self._control, self._search = stores, stores.control, search
        self.outcome = Publication()

    def run(self, everything: bool) -> None:
        waiting = read_list(self._control, "unpublished")
        vod_ids = list(waiting)
        if everything:
            self._remove(find_strays(self._control, self._search))
            known = column(self._control, "select vod_id from control.vods order by started_at desc")
            vod_ids += [vod_id for vod_id in known if vod_id not in waiting]
        for first in range(0, len(vod_ids), VODS_PER_PASS):
            some = vod_ids[first : first + VODS_PER_PASS]
            # Held a pass at a time, so that live results need not wait for the end of a full comparison.
            with self._stores.home.lock(PUBLISHER_LOCK):
                if self._publish_pass(some) and first + VODS_PER_PASS < len(vod_ids):
                    enforce_size_cap(self._stores, self._search)
            tick_off(self._control, "unpublished", {vod_id: waiting[vod_id] for vod_id in some if vod_id in waiting})
        enforce_size_cap(self._stores, self._search)
        if everything:
            key_values.forget(self._control, RESTORED_FACT)

    def _publish_pass(self, vod_ids: list[str]) -> bool:
        """Returns whether it sent crops."""
        home, began_at = self._stores.home, scalar(self._control, "select now()")
        there = self._summaries(vod_ids)
        room = room_for_crops(self._stores, self._search) if home.settings(PublishingSettings).publish_crops else None
        with open_warehouse(self._stores, vod_ids) as session:
            documents = {vod["id"]: vod for vod in vod_documents(session, home.settings(TwitchSettings))}
            crops = [] if room is None else unsent_crops(self._control, session, vod_ids, there, room)
        wanted = {vod_id: (vod["digest"], len(vod["matchups"])) for vod_id, vod in documents.items()}
        if there != wanted:
            self._remove(sorted(there.keys() - wanted.keys()))
            for batch in _batches([vod for key, vod in documents.items() if there.get(key) != wanted[key]]):
                self._write(batch)
            there = self._summaries(vod_ids)
        agreed = {vod_id for vod_id in wanted if there.get(vod_id) == wanted[vod_id]}
        self.outcome.mismatched += [vod_id for vod_id in vod_ids if there.get(vod_id) != wanted.get(vod_id)]
        self._control.execute(
            "update control.incidents set closed_at = now() where key = any(%s) and closed_at is null",
            [[_refusal_key(vod_id) for vod_id in vod_ids if there.get(vod_id) == wanted.get(vod_id)]],
        )
        self._control.execute(
            """
            update control.chunks set published_at = now()
            where vod_id = any(%s) and published_at is null and scanned_at <= %s
            """,
            [list(agreed), began_at],
        )
        crops = [chunk for chunk in crops if chunk["vod_id"] in agreed]
        self.outcome.crops_written += send_crops(self._control, self._search, crops)
        return bool(crops)

    def _summaries(self, vod_ids: Sequence[str]) -> dict[str, tuple[str, int]]:
        rows = self._search.rpc("published_vods", {"ids": ",".join(vod_ids), "page_size": PAGE})
        return {row["id"]: (row["digest"], row["matchups"]) for row in rows}

    def _write(self, vods: list[Row]) -> None:
        """One VOD that the database will not take must not hold back the rest for ever."""
        try:
            self._search.rpc("publish_vods", {"batch": {"vods": vods, "remove": []}})
        except Refused as refusal:
            if not refusal.code.startswith(_BAD_DATA):
                raise
            if len(vods) > 1:
                self._write(vods[: len(vods) // 2])
                self._write(vods[len(vods) // 2 :])
            else:
                message = f"The search database would not take VOD {vods[0]['id']}: {refusal.reason}"
                open_incident(self._control, _refusal_key(vods[0]["id"]), message)
                # Its earlier version may show a name that has since been hidden.
                self._search.rpc("publish_vods", {"batch": {"vods": [], "remove": [vods[0]["id"]]}})
        else:
            self.outcome.vods_written += len(vods)
            self.outcome.matchups_written += sum(len(vod["matchups"]) for vod in vods)

    def _remove(self, vod_ids: Sequence[str]) -> None:
        for first in range(0, len(vod_ids), _REMOVALS_PER_CALL):
            some = vod_ids[first : first + _REMOVALS_PER_CALL]
            self._search.rpc("publish_vods", {"batch": {"vods": [], "remove": some}})
        self.outcome.vods_removed += len(vod_ids)


def _refusal_key(vod_id: str) -> str:
    return f"{PUBLISHING_FAILED}:{vod_id}"


def _batches(vods: Sequence[Row]) -> Iterator[list[Row]]:
    batch: list[Row] = []
    rows = 0
    for vod in vods:
        if batch and rows + len(vod["matchups"]) > ROWS_PER_CALL:
            yield batch
            batch, rows = [], 0
        batch.append(vod)
        rows += len(vod["matchups"]) + 1
    if batch:
        yield batch
