"""Carry over a restore what people have decided since the backup was made.

It is a three-way merge: a decision is carried where the database differs from the last state that it shares with the
backup. Mostly that is the backup itself. But a database that was filled from an earlier backup, as after a loss or a
move, never saw what was decided next, so it remembers the state that it began with.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from hashlib import sha256
from uuid import UUID, uuid4

from pydantic import AwareDatetime, BaseModel, Field

from bazaarghost_dagster.base.errors import LakeDamaged
from bazaarghost_dagster.pipeline.upkeep.backup import Manifest
from bazaarghost_dagster.pipeline.upkeep.off_site import Withdrawals
from bazaarghost_dagster.stores import Stores, forgotten, hides
from bazaarghost_dagster.stores.control import decided, inputs, key_values, streamers, unpublished, vods
from bazaarghost_dagster.stores.control.decided import KINDS, Decision
from bazaarghost_dagster.stores.lake.players import vods_that_may_show
from bazaarghost_dagster.stores.partners import HOME_ID
from bazaarghost_dagster.stores.postgres.connection import Connection

_BEGINNING = "decisions_began_with"
Decisions = Mapping[str, Mapping[str, Decision]]  # by kind and key


class _Beginning(BaseModel):
    """The state that a restore started a database from. Digests, so that nobody who is forgotten later is named."""

    id: UUID = Field(default_factory=uuid4)
    made_at: AwareDatetime
    digests: set[str]


@contextmanager
def carrying_over(
    stores: Stores, manifest: Manifest, withdrawals: Withdrawals | None, *, as_backed_up: bool
) -> Iterator[Counter[str]]:
    """Around the loading of a backup. What it yields then counts, by kind, the decisions that are not the backup's.

    Whoever was hidden or forgotten stays so even `as_backed_up`, and even if only a file or the remote knows of it.
    """
    control, counts = stores.control, Counter[str]()
    ours, our_beginning, our_videos = _read(control), _beginning(control), set(vods.all_ids(control))
    home_id, hidden = key_values.recall(control, HOME_ID), [hides.in_database(control), hides.in_copy(stores.home)]
    if withdrawals:
        hidden.append(withdrawals.hidden)
        forgotten.adopt(stores.home, withdrawals.forgotten)
    yield counts
    theirs, unknown_videos = _read(control), set(vods.all_ids(control)) - our_videos
    # The earliest backups have no id, so most of their videos must be ours.
    is_our_backup = manifest.home_id == home_id if manifest.home_id else 2 * len(unknown_videos) < manifest.vods
    key_values.note(control, HOME_ID, home_id if is_our_backup else manifest.home_id or str(uuid4()))

    beginning, shared = _Beginning(made_at=manifest.made_at, digests=_digests(theirs)), set[str]()
    forgotten.forget_again(stores.home, control)
    if not as_backed_up:
        if is_our_backup and (parting := _parting(our_beginning, _beginning(control), manifest)):
            shared = parting.digests
        # One that lacks the backup's videos, and was never restored, has been emptied or put back by other means.
        elif is_our_backup and (our_beginning or not unknown_videos):
            shared = beginning.digests
            beginning = our_beginning or _Beginning(made_at=datetime.now(UTC), digests=_digests(ours))
        _carry(control, ours, theirs, shared)
    key_values.note(control, _BEGINNING, beginning.model_dump(mode="json"))
    for each in hidden:
        hides.add(control, each)
    for streamer_id in streamers.hidden_ids(control):
        streamers.unvet(control, streamer_id)

    for name, now in _read(control).items():
        if label := KINDS[name].label:
            counts[label] = len(_differing(now, theirs[name]))


def mark_for_remodeling(stores: Stores, modeled_with: set[inputs.Decision]) -> None:
    """The backup's `matchups` is out of date in the VODs that another decision now concerns."""
    control, changed = stores.control, inputs.decisions(stores.control) ^ modeled_with
    vod_ids = {each.vod_id for each in changed if each.vod_id}
    for streamer_id in {each.streamer_id for each in changed if each.streamer_id}:
        vod_ids.update(vods.all_ids(control, streamer_id))
    try:
        for lower_name in {each.lower_name for each in changed if each.lower_name}:
            vod_ids.update(vods_that_may_show(stores, lower_name))
    except LakeDamaged:
        vod_ids.update(vods.all_ids(control))
    unpublished.mark(control, vod_ids, urgent=False)


def _parting(ours: _Beginning | None, theirs: _Beginning | None, manifest: Manifest) -> _Beginning | None:
    """Where the database and the backup went their own ways. None if the database has seen all that the backup has."""
    if ours == theirs or (ours and manifest.made_at <= ours.made_at):
        return None
    return max(filter(None, (ours, theirs)), key=lambda each: each.made_at)


def _carry(control: Connection, ours: Decisions, theirs: Decisions, shared: Collection[str]) -> None:
    for name, kind in KINDS.items():
        differing = _differing(ours[name], theirs[name])
        made = [each for key, each in ours[name].items() if key in differing]
        made = [each for each in made if _digest(name, each.key, each.value) not in shared]
        taken_back = [key for key in differing if key not in ours[name] and _digest(name, key) in shared]
        decided.replace(control, kind, [*taken_back, *(each.key for each in made)], made)


def _differing(some: Mapping[str, Decision], others: Mapping[str, Decision]) -> set[str]:
    pairs = [{(key, each.value) for key, each in side.items()} for side in (some, others)]
    return {key for key, _ in pairs[0] ^ pairs[1]}


def _read(control: Connection) -> Decisions:
    return {name: decided.read(control, kind) for name, kind in KINDS.items()}


def _beginning(control: Connection) -> _Beginning | None:
    noted = key_values.recall(control, _BEGINNING)
    return _Beginning.model_validate(noted) if noted else None


def _digests(decisions: Decisions) -> set[str]:
    """Two for each decision: of what it is about, and of that with what was decided."""
    every = [(name, each.key, each.value) for name, by_key in decisions.items() for each in by_key.values()]
    return {_digest(*parts) for parts in every} | {_digest(*parts[:2]) for parts in every}


def _digest(*parts: str) -> str:
    return sha256(repr(parts).encode()).hexdigest()[:16]
