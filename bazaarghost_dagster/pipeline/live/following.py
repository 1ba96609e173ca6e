"""The live run's loop: plan, follow, store, publish and notify, through the same functions as the assets.

It needs no recovery of its own. What it has read is a partial scan under an ordinary lease, so if it dies its chunks
are scanned again, and the ids and the outbox keep anything from doubling.
"""

import math
import time
from collections import defaultdict
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import partial

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.base.worker import WorkerLog, worker_settings
from bazaarghost_dagster.pipeline.availability.sweep import sweep
from bazaarghost_dagster.pipeline.catalog import live, shared_profile
from bazaarghost_dagster.pipeline.catalog.skipping import task_for
from bazaarghost_dagster.pipeline.live.errands import Errands, Wrote
from bazaarghost_dagster.pipeline.live.warm_worker import WarmWorker
from bazaarghost_dagster.pipeline.notifying import delivery
from bazaarghost_dagster.pipeline.publishing.publisher import model_and_publish
from bazaarghost_dagster.pipeline.scanning.dispatch import is_resting
from bazaarghost_dagster.pipeline.scanning.heartbeat import heartbeat
from bazaarghost_dagster.pipeline.scanning.recording import Outcome, Recorder
from bazaarghost_dagster.pipeline.scanning.runners.worker_lines import worker_crash
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import check_requests, chunks, leases, streamers, unpublished, vods
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.memory import release_free_memory
from sfot.records import Detection, Progress, Result

# Fights that are decided within so long of the last publication share the next, whose cost hardly depends on its size.
PUBLISH_EVERY_SECONDS = 12
_TURN_SECONDS = 0.5
_TURNS_BETWEEN_PLANS = 6
_REFRESHES_AT_ONCE = 4
_SILENCE_SECONDS = 120  # the worker reports on each chunk every ten
# Dagster trims only the events of runs that have ended.
_LONGEST_RUN_SECONDS = 7 * 86_400


def is_needed(control: Connection) -> bool:
    return bool(streamers.live_ids(control) or vods.recording_ids(control) or live.due_for_refresh(control))


def follow_live(stores: Stores, run_id: str) -> Generator[Outcome | Wrote | WorkerLog, None, None]:
    """Until nobody is live. Yields logs, each closed chunk's `Outcome`, and what each step of the line wrote."""
    control, seconds = stores.control, stores.home.settings(SchedulingSettings).lease_seconds
    lease, ends_at = leases.begin(control, "live", "local", seconds, run_id), time.monotonic() + _LONGEST_RUN_SECONDS
    try:
        with heartbeat(stores.home, lease.id, seconds) as lost, ExitStack() as stack:
            run, settings = _Run(stores, lease, stack), worker_settings(stores.home)
            while time.monotonic() < ends_at and (run.is_busy or is_needed(control)):
                if worker_settings(stores.home) != settings:
                    break  # A catalogue of cards has come or gone, and the next run's worker will know.
                if lost.is_set():
                    raise TransientError("The run's hold on its chunks lapsed.")
                run.plan()
                for _ in range(_TURNS_BETWEEN_PLANS):
                    time.sleep(_TURN_SECONDS)
                    yield from run.turn()
    finally:
        if not control.closed:
            leases.release(control, lease.id)


class _Run:
    def __init__(self, stores: Stores, lease: leases.Lease, stack: ExitStack) -> None:
        self._stores, self._control, self._lease = stores, stores.control, lease
        # Not even a bug that one channel's data sets off may end the run for the others.
        self._refreshes = stack.enter_context(closing(Errands(stores.home, _REFRESHES_AT_ONCE, tolerated=Exception)))
        self._errands = stack.enter_context(closing(Errands(stores.home, 3)))
        self._worker: WarmWorker | None = None
        stack.callback(self._close_worker)
        self._followed: dict[str, chunks.Chunk] = {}
        # By chunk, and then by time: a later line for a matchup replaces the earlier one.
        self._found: defaultdict[str, dict[float, Detection]] = defaultdict(dict)
        self._unstored: set[str] = set()  # chunks
        self._closed: list[Result] = []
        self._unpublished: list[str] = []  # VODs, which may have stopped recording since they changed
        self._published_at, self._heard_at = -math.inf, time.monotonic()

    @property
    def is_busy(self) -> bool:
        return bool(self._followed or self._unpublished or self._refreshes.is_busy or self._errands.is_busy)

    def plan(self) -> None:
        """Begin what is due, and give the worker the chunks that have opened."""
        stores, control = self._stores, self._control
        for streamer_id in live.due_for_refresh(control):
            refresh = partial(live.refresh_channel, streamer_id=streamer_id)
            self._refreshes.begin(f"channel {streamer_id}", refresh, "live_streams", "vods", "segments", "chunks")
        if unchecked := check_requests.waiting(control).keys() & set(vods.recording_ids(control)):
            self._errands.begin("checking", partial(sweep, reach="requested", among=unchecked), "availability")
        self._notify_if_due()
        if released := chunks.release_unfollowable(control, self._lease.id):
            for key in released:
                self._forget(key)
                self._warm_worker().stop(key)
            chunks.drop_unrecorded(control)
        if not is_resting(control, self._lease.runner) and (opened := chunks.open_and_due(control)):
            claimed, share = (
                chunks.assign(control, opened, self._lease.id),
                stores.home.settings(SchedulingSettings).audit_share,
            )
            for chunk in chunks.named(control, [key for key in opened if key in claimed]):
                self._followed[chunk.chunk_key] = chunk
                self._warm_worker().follow(shared_profile.applied(stores, task_for(chunk, share)))

    def turn(self) -> Iterator[Outcome | Wrote | WorkerLog]:
        for event in self._worker.events() if self._worker else ():
            self._heard_at = time.monotonic()
            if isinstance(event, WorkerLog):
                yield event
            elif event.chunk in self._followed:
                self._take(str(event.chunk), event)
        if self._worker and self._worker.crashed_on:
            yield from self._go_on_without(self._worker.crashed_on)
        if not self._followed:
            self._heard_at = time.monotonic()
        elif time.monotonic() - self._heard_at > _SILENCE_SECONDS:
            raise TransientError(f"The live worker has printed nothing for {_SILENCE_SECONDS} s.")
        yield from self._refreshes.ended()
        for outcome in self._errands.ended():
            if isinstance(outcome, Wrote) and "published" in outcome.assets:
                self._notify_if_due()
            yield outcome
        # Without news from the worker there may still be some from the catalog, or a publication to repeat.
        wait = PUBLISH_EVERY_SECONDS if self._unstored or self._closed else 2 * PUBLISH_EVERY_SECONDS
        if time.monotonic() - self._published_at >= wait:
            yield from self._store_and_publish()

    def _go_on_without(self, key: str) -> Iterator[Outcome]:
        """The failure sets that chunk aside. The next plan gives the others to a new worker, as a new run would."""
        self._close_worker()
        if chunk := self._followed.get(key):
            self._closed.append(Result.of(chunk.task, status="failed", error=worker_crash(chunks.CRASHED_LIVE_WORKER)))
        yield from self._store_and_publish()
        for other in list(self._followed):
            self._forget(other)
        chunks.unassign(self._control, self._lease.id)

    def _notify_if_due(self) -> None:
        if delivery.is_due(self._stores):
            self._errands.begin("notifying", delivery.notify, "notifications")

    def _take(self, key: str, event: Detection | Progress | Result) -> None:
        if isinstance(event, Detection):
            self._unstored.add(key)
            self._found[key][event.time] = event
        elif isinstance(event, Progress):
            chunks.note_progress(self._control, self._lease.id, event)
        else:
            # It took as long as its stream did, which says nothing of how long a scan runs.
            self._closed.append(replace(event, wall_seconds=0))

    def _store_and_publish(self) -> Iterator[Outcome]:
        control, recorder = self._control, Recorder(self._stores, self._lease)
        self._published_at = time.monotonic()
        release_free_memory()
        closed = [(result, list(self._found[str(result.chunk)].values())) for result in self._closed]
        outcomes = recorder.record_all(closed) if closed else []
        for outcome in outcomes:
            self._forget(outcome.chunk_key)
            if outcome.result.video_seconds or outcome.problem:  # the stream may have ended, or begun a new VOD
                streamers.call_for_refresh(control, outcome.chunk.streamer_id)
        if self._unstored:
            recorder.record_so_far({key: list(self._found[key].values()) for key in self._unstored})
            self._unstored.clear()
        ours = [*self._unpublished, *vods.recording_ids(control), *(outcome.chunk.vod_id for outcome in outcomes)]
        self._unpublished = [change.vod_id for change in unpublished.changes(control, ours) if not change.is_held]
        if self._unpublished:
            self._errands.begin(
                "publishing", partial(model_and_publish, among=self._unpublished), "matchups", "published"
            )
        yield from outcomes

    def _forget(self, key: str) -> None:
        self._closed = [result for result in self._closed if result.chunk != key]
        self._unstored.discard(key)
        self._found.pop(key, None)
        self._followed.pop(key, None)

    def _warm_worker(self) -> WarmWorker:
        self._worker = self._worker or WarmWorker(self._stores.home)
        return self._worker

    def _close_worker(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None
