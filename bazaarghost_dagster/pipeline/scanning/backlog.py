"""Which chunks deserve another scan, and putting them back in line."""

from collections.abc import Collection
from dataclasses import replace
from datetime import UTC, date, datetime

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.base.worker import worker_settings
from bazaarghost_dagster.pipeline.catalog import profiles, shared_profile
from bazaarghost_dagster.pipeline.scanning import stretches
from bazaarghost_dagster.pipeline.scanning.undecodable import resume_for_newer_worker
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import chunks, vods
from bazaarghost_dagster.stores.control.chunks import Chunk
from bazaarghost_dagster.stores.control.waiting_work import announce
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot import WORKER_VERSION
from sfot.profiles import in_force, utc_day
from sfot.records import profile_digest
from sfot.settings import load_settings
from sfot.weights import weights_digest


def requeue(control: Connection, chunk_keys: Collection[str]) -> int:
    """Make chunks due now with fresh attempts, unparking their VODs. Their results stay until a scan replaces them."""
    with control.transaction():
        vod_ids = chunks.requeue(control, chunk_keys)
        vods.unpark(control, set(vod_ids))
    return len(vod_ids)


def requeue_scannable(control: Connection, chunk_keys: Collection[str], asked_at: datetime | None) -> None:
    """Not those that the backlog has scanned since they were asked for."""
    listed = [chunk for chunk in chunks.named(control, chunk_keys) if not obstacle(chunk)]
    now = datetime.now(UTC)  # A scan dated later is from before the clock was put back.
    done_since = {c.chunk_key for c in listed if asked_at and c.scanned_at and asked_at < c.scanned_at <= now}
    requeue(control, [c.chunk_key for c in listed if c.chunk_key not in done_since])


def retry(control: Connection, selection: chunks.Selection, *, dry_run: bool = False) -> list[Chunk]:
    """Queue those that were given up, as a scan or as a rescan, or that wait out a failure."""
    if not dry_run:
        resume_for_newer_worker(control)
    failing = [c for c in chunks.select(control, replace(selection, only_failing=True)) if c.is_permitted]
    return failing if dry_run else _queue(control, failing, "to be retried")


def rescan(
    stores: Stores, selection: chunks.Selection, *, everything: bool = False, dry_run: bool = False
) -> list[Chunk]:
    """Queue the outdated, or with `everything` all that have been scanned."""
    scanned = _scanned(stores, selection)
    chosen = scanned if everything else outdated(stores, scanned)
    return chosen if dry_run else _queue(stores.control, chosen, "to be rescanned")


def rescan_for_cards(stores: Stores, selection: chunks.Selection, *, dry_run: bool = False) -> list[Chunk]:
    """Queue only those whose boards today's catalogue could improve."""
    if not (digest := _cards_digest(stores.home)):
        raise BadInput("There is no catalogue of cards: see `bazaarghost cards update`.")
    chosen = [chunk for chunk in _scanned(stores, selection) if _lacks_cards(chunk, digest)]
    return chosen if dry_run else _queue(stores.control, chosen, "to have their boards read")


def rescan_unseen(stores: Stores, selection: chunks.Selection, *, dry_run: bool = False) -> list[Chunk]:
    """Queue just the stretches in which the clock showed a fight and no plate was found."""
    control = stores.control
    with_unseen = chunks.select(control, replace(selection, only_with_unseen_fights=True))
    chosen = list(filter(stretches.can_take_stretches, with_unseen))
    of_their_vods = chunks.select(control, chunks.Selection(vod_ids=list({chunk.vod_id for chunk in chosen})))
    wanted = stretches.of_chunks(chosen, of_their_vods)
    if keys := [] if dry_run else chunks.requeue_stretches(control, wanted):
        announce(control, f"The unseen stretches of {counted(len(keys), 'chunk')} are queued.", "chunks")
    return [replace(c, stretches=wanted[c.chunk_key]) for c in of_their_vods if c.chunk_key in wanted]


def outdated(stores: Stores, listed: list[Chunk]) -> list[Chunk]:
    """Those that an older worker read, or other weights, another profile, or cards that left a board unknown."""
    home, shared = stores.home, shared_profile.stored(stores.control)
    default, cards = profiles.default_profile(home), _cards_digest(home)
    weights = weights_digest(load_settings({}, worker_settings(home)).weights)
    digests: dict[tuple[str | None, date], str | None] = {}

    def digest_in_force(chunk: Chunk) -> str | None:
        if (key := (chunk.streamer_id, day := utc_day(chunk.vod_started_at))) not in digests:
            own = in_force(chunk.streamer_profile, day) or default
            digests[key] = profile_digest(shared_profile.combine(own, in_force(shared, day)))
        return digests[key]

    return [
        c
        for c in listed
        if c.scanned_at
        and (
            (c.worker_version or 0) < WORKER_VERSION
            or (profiles.digest_read_with(c), c.weights_digest) != (digest_in_force(c), weights)
            or _lacks_cards(c, cards)
        )
    ]


def _scanned(stores: Stores, selection: chunks.Selection) -> list[Chunk]:
    return [chunk for chunk in chunks.select(stores.control, selection) if chunk.scanned_at and chunk.is_active]


def _cards_digest(home: Home) -> str | None:
    from sfot.cards.index import index_digest  # slow to import

    index = load_settings({}, worker_settings(home)).cards
    return index_digest(index) if index else None


def _lacks_cards(chunk: Chunk, digest: str | None) -> bool:
    return digest not in (None, chunk.cards_digest) and (chunk.matchups or 0) > (chunk.whole_boards or 0)


def rerun(control: Connection, chunk_key: str) -> None:
    """Queue one chunk, whatever its state."""
    if not (found := chunks.named(control, [chunk_key])):
        raise BadInput(f"There is no chunk {chunk_key[:80]!r}.")
    if not found[0].is_permitted:
        raise BadInput(f"{chunk_key} would never run: its streamer is unvetted or hidden.")
    if found[0].state in ("leased", "running"):
        raise BadInput(f"A run holds {chunk_key} already.")
    _queue(control, found, "to be run again")


def _queue(control: Connection, chosen: list[Chunk], purpose: str) -> list[Chunk]:
    """Not a chunk that is being followed live, which nothing else can take before it closes."""
    chosen = [replace(c, stretches=None) for c in chosen if c.lane != "live" or c.state not in ("leased", "running")]
    if queued := requeue(control, chunks.keys_of(chosen)):
        announce(control, f"{counted(queued, 'chunk')} queued {purpose}, from {chosen[0].chunk_key}.", "chunks")
    return chosen


def unscanned(listed: list[Chunk]) -> list[Chunk]:
    return [chunk for chunk in listed if chunk.is_active and chunk.state not in ("done", "failed")]


def obstacle(chunk: Chunk) -> str | None:
    """Why no scan of the chunk should even be tried."""
    if not chunk.is_permitted:
        return "Its streamer is unvetted or hidden, or the video is hidden or fails the title filter."
    return chunk.parked_reason if (chunk.parked_reason or "").startswith(vods.UNAVAILABLE) else None
