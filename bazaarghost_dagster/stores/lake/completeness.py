"""Whether the lake holds all that the ledger of chunks says it does."""

from collections.abc import Collection, Iterator

from bazaarghost_dagster.base.batches import in_batches
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import chunks, vods
from bazaarghost_dagster.stores.control.earlier_catalog import is_pending
from bazaarghost_dagster.stores.lake.warehouse import Session, open_warehouse

_VODS_AT_A_TIME = 2_000
READS = ("stg_scans", "stg_availability")
_HELD = "select chunk_key, detections + pruned_detections, gap_seconds from stg_scans"


def require_complete(stores: Stores, vod_ids: Collection[str] | None = None) -> None:
    """Whole files may still be too few, or too old, as when part of the lake was copied back from elsewhere."""
    for some in _batches(stores, vod_ids):
        with stores.lake.locked(), open_warehouse(stores, some, only=READS) as session:
            lacking = _shortfall(stores, session, some)
        if lacking:
            raise stores.lake.damaged(f"The lake lacks {lacking}.")


def require_complete_session(stores: Stores, session: Session, vod_ids: Collection[str]) -> None:
    """The same for the VODs of an open session. It waits for the lake's writers only if something seems to lack."""
    if _shortfall(stores, session, vod_ids):
        require_complete(stores, vod_ids)


def _shortfall(stores: Stores, session: Session, vod_ids: Collection[str]) -> str | None:
    """Unless the lake's writers are locked out, a chunk that has just been scanned is a false alarm."""
    expected = chunks.results(stores.control, vod_ids)
    if lost := _short(session, expected, unsettled_too=False):
        return f"results of {counted(len(lost), 'scanned chunk')}, such as {lost[0].chunk_key}"
    checked = {vod_id for (vod_id,) in session.execute("select vod_id from stg_availability").fetchall()}
    if unchecked := [each.vod_id for each in expected if each.was_checked and each.vod_id not in checked]:
        return f"the availability checks of {unchecked[0]}"
    return "some of the videos or streamers that the last release kept in it" if is_pending(stores.control) else None


def short_chunks(stores: Stores, *, unsettled_too: bool) -> Iterator[chunks.Results]:
    """The caller has locked out the lake's writers."""
    for some in _batches(stores, None):
        with open_warehouse(stores, some, only=READS) as session:
            yield from _short(session, chunks.results(stores.control, some), unsettled_too=unsettled_too)


def _batches(stores: Stores, vod_ids: Collection[str] | None) -> Iterator[list[str]]:
    return in_batches(sorted(vods.all_ids(stores.control) if vod_ids is None else vod_ids), _VODS_AT_A_TIME)


def _short(session: Session, expected: list[chunks.Results], *, unsettled_too: bool) -> list[chunks.Results]:
    """A rescan that was killed leaves the lake ahead of the ledger, so only a chunk that is done is surely short."""
    held = {key: figures for key, *figures in session.execute(_HELD).fetchall()}

    def is_short(chunk: chunks.Results) -> bool:
        if chunk.chunk_key not in held:
            return True
        detections, gap_seconds = held[chunk.chunk_key]
        if unsettled_too:
            return bool(detections < chunk.matchups or gap_seconds < chunk.gap_seconds - 1)
        return bool(chunk.state == "done" and detections < chunk.matchups)

    return list(filter(is_short, expected))
