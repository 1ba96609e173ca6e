"""Bring the search database up to date, one whole VOD at a time."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from bazaarghost_dagster.base.batches import in_batches
from bazaarghost_dagster.base.errors import GhostError, LakeDamaged
from bazaarghost_dagster.pipeline.publishing.crops import send_crops, unsent_crops
from bazaarghost_dagster.pipeline.publishing.documents import Document, wanted_vods
from bazaarghost_dagster.pipeline.publishing.modeling import build_models
from bazaarghost_dagster.pipeline.publishing.settings import PUBLISHER_LOCK, PublishingSettings
from bazaarghost_dagster.pipeline.publishing.site_facts import publish_site_facts
from bazaarghost_dagster.pipeline.publishing.size_cap import enforce_size_cap, room_for_crops
from bazaarghost_dagster.pipeline.publishing.unknown_vods import find_unknown_vods
from bazaarghost_dagster.pipeline.publishing.withdrawing import with_withdrawals_only
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import chunks, key_values, news, unpublished, vods
from bazaarghost_dagster.stores.control.incidents import PUBLISHING_FAILED, close_incident, open_incident
from bazaarghost_dagster.stores.control.unpublished import RESTORED_FACT
from bazaarghost_dagster.stores.lake import completeness
from bazaarghost_dagster.stores.lake.models import use_stored_matchups
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse
from bazaarghost_dagster.stores.search.database import SearchDatabase, kept_search_database, open_search_database
from bazaarghost_dagster.stores.search.failures import Refused
from bazaarghost_dagster.stores.search.published import published_summaries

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
    vods_held: int = 0
    vods_untested: int = 0  # changed since the models were built, so left for the next publication
    # VODs on which the two sides still disagree after writing.
    mismatched: list[str] = field(default_factory=list)


def model_and_publish(stores: Stores, *, everything: bool = False, among: list[str] | None = None) -> Publication:
    """`among` narrows the changes to those of these VODs."""
    build_models(stores, everything=everything, among=among)
    return publish(stores, everything=everything, among=among)


def publish(stores: Stores, *, everything: bool = False, among: list[str] | None = None) -> Publication:
    """Publish the changed VODs that have passed the tests, and the removals and hides of the other changed ones.

    With `everything`, compare the unchanged ones too, and so restore an empty database. After a restore, compare
    all that search no longer holds as it did when the backup was made.
    """
    try:
        with (kept_search_database if stores.keeps_connections else open_search_database)(stores.home) as search:
            publisher = _Publisher(stores, search)
            publisher.run(everything, among)
    except LakeDamaged:
        raise  # It has an incident of its own.
    except GhostError as error:
        open_incident(stores.control, PUBLISHING_FAILED, str(error))
        raise
    close_incident(stores.control, PUBLISHING_FAILED)
    return publisher.outcome


class _Publisher:
    def __init__(self, stores: Stores, search: SearchDatabase) -> None:
        self._stores, self._control, self._search = stores, stores.control, search
        self.outcome = Publication()

    def run(self, everything: bool, among: list[str] | None) -> None:
        vod_ids = [change.vod_id for change in unpublished.changes(self._control, among)]
        follows_restore = among is None and key_values.recall(self._control, RESTORED_FACT)
        if everything or follows_restore:
            there = published_summaries(self._search)
            self._remove(find_unknown_vods(self._control, there))
            # No summary says which crops are there.
            compares_all = everything or self._stores.home.settings(PublishingSettings).publish_crops
            unchanged = [] if compares_all else news.resume_unchanged(self._control, there)
            # Neighbouring ids share the lake's files.
            vod_ids = list(dict.fromkeys(vod_ids + sorted(set(vods.all_ids(self._control)).difference(unchanged))))
        for some in in_batches(vod_ids, VODS_PER_PASS):
            # Held a pass at a time, so that live results need not wait for the end of a full comparison.
            with self._stores.home.lock(PUBLISHER_LOCK):
                if self._publish_pass(some) and some[-1] != vod_ids[-1]:
                    enforce_size_cap(self._stores, self._search)
        enforce_size_cap(self._stores, self._search)
        publish_site_facts(self._control, self._search)
        if everything or follows_restore:
            key_values.forget(self._control, RESTORED_FACT)

    def _publish_pass(self, vod_ids: list[str]) -> bool:
        """Returns whether it sent crops."""
        home, control, began_at = self._stores.home, self._control, datetime.now(UTC)
        changes, there = unpublished.changes(control, vod_ids), published_summaries(self._search, vod_ids)
        room = room_for_crops(self._stores, self._search) if home.settings(PublishingSettings).publish_crops else None
        with open_warehouse(self._stores, vod_ids) as session:
            # What the lake has lost would be erased from search too.
            completeness.require_complete_session(self._stores, session, vod_ids)
            use_stored_matchups(self._stores, session, vod_ids)
            public = wanted_vods(home, session)
            # A scan may have landed since `changes` was read. Its writer holds this lock until it has marked its VOD.
            with self._stores.lake.locked():
                latest = unpublished.changes(control, vod_ids)
            untested = {change.vod_id for change in (*changes, *latest) if not change.has_passed_tests}
            crops = [] if room is None else unsent_crops(self._stores, session, vod_ids, there, room)
            still_shown = [public[vod_id].video for vod_id in sorted(untested & there.keys() & public.keys())]
            writes = [trimmed for vod in still_shown if (trimmed := with_withdrawals_only(self._search, session, vod))]
        cleared = [vod_id for vod_id in vod_ids if vod_id not in untested]
        wanted = {key: public[key].summary for key in cleared if key in public}
        writes += [public[key].document() for key in wanted if there.get(key) != wanted[key]]
        if (removals := sorted(there.keys() - public.keys())) or writes:
            self._remove(removals)
            for batch in in_batches(writes, VODS_PER_PASS, lambda vod: 1 + len(vod["matchups"]), ROWS_PER_CALL):
                self._write(batch)
            there = published_summaries(self._search, vod_ids)
        agreed = {vod_id for vod_id in cleared if there.get(vod_id) == wanted.get(vod_id)}
        self.outcome.mismatched += [vod_id for vod_id in cleared if vod_id not in agreed]
        self.outcome.vods_held += sum(change.held_by is not None for change in changes)
        self.outcome.vods_untested += len(untested - {change.vod_id for change in changes if change.held_by})
        close_incident(control, *map(_refusal_key, agreed))
        chunks.mark_published(control, agreed & wanted.keys(), began_at)
        news.note_published(control, {key: public[key].source.readings for key in agreed & wanted.keys()})
        news.note_summaries(control, {key: wanted.get(key) if key in agreed else None for key in vod_ids})
        crops = [chunk for chunk in crops if chunk.vod_id in agreed]
        self.outcome.crops_written += send_crops(control, self._search, crops)
        unpublished.tick_off(control, changes)
        return bool(crops)

    def _write(self, batch: list[Document]) -> None:
        """One VOD that the database will not take must not hold back the rest for ever."""
        try:
            self._search.rpc("publish_vods", {"batch": {"vods": batch, "remove": []}})
        except Refused as refusal:
            if not refusal.code.startswith(_BAD_DATA):
                raise
            if len(batch) > 1:
                self._write(batch[: len(batch) // 2])
                self._write(batch[len(batch) // 2 :])
            else:
                message = f"The search database would not take VOD {batch[0]['id']}: {refusal.reason}"
                open_incident(self._control, _refusal_key(batch[0]["id"]), message)
                # Its earlier version may show a name that has since been hidden.
                self._search.rpc("publish_vods", {"batch": {"vods": [], "remove": [batch[0]["id"]]}})
        else:
            self.outcome.vods_written += len(batch)
            self.outcome.matchups_written += sum(len(vod["matchups"]) for vod in batch)

    def _remove(self, vod_ids: Sequence[str]) -> None:
        for some in in_batches(vod_ids, _REMOVALS_PER_CALL):
            self._search.rpc("publish_vods", {"batch": {"vods": [], "remove": some}})
        self.outcome.vods_removed += len(vod_ids)


def _refusal_key(vod_id: str) -> str:
    return f"{PUBLISHING_FAILED}:{vod_id}"
