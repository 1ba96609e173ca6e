"""Record how an attempt ended: results in the lake first, then the chunk's state."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from bazaarghost_dagster.base.records import ChunkKey, Scan
from bazaarghost_dagster.pipeline.catalog import skipping
from bazaarghost_dagster.pipeline.scanning import outages, undecodable
from bazaarghost_dagster.pipeline.scanning.merging import LENGTH_TOLERANCE_SECONDS, merge_scan
from bazaarghost_dagster.pipeline.scanning.policy import judge
from bazaarghost_dagster.pipeline.scanning.runners.worker_lines import failed_result
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import (
    attempts,
    check_requests,
    chunks,
    key_values,
    leases,
    news,
    unpublished,
    vods,
)
from bazaarghost_dagster.stores.control.incidents import WORKER_UNUSABLE, close_incident, open_incident
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.errors import ErrorKind
from sfot.records import Detection, Failure, Result

_LAPSED = Failure(kind=ErrorKind.STOPPED, message="The run's hold on the chunk lapsed.", transient=True)
_REST_OF_A_FIGHT = timedelta(seconds=90)


@dataclass(frozen=True)
class Outcome:
    chunk: chunks.Chunk  # as it was before the attempt
    result: Result
    scan: Scan | None = None  # what the lake now holds, unless the attempt failed

    @property
    def chunk_key(self) -> str:
        return self.chunk.chunk_key

    @property
    def problem(self) -> str | None:
        if self.result.error:
            return self.result.error.message
        if self.scan and self.scan.gaps:
            return f"{self.scan.gap_seconds:.0f} s could not be scanned: {self.scan.gaps[0].reason}"
        return None

    @property
    def is_video_gone(self) -> bool:
        failure = self.result.error
        return failure is not None and failure.kind == ErrorKind.UNAVAILABLE and not failure.transient


class Recorder:
    """Records the chunks of one lease."""

    def __init__(self, stores: Stores, lease: leases.Lease) -> None:
        self._stores, self._lease = stores, lease
        listed = chunks.named(stores.control, lease.chunk_keys)
        self.chunks = {chunk.chunk_key: chunk for chunk in listed}
        earlier = stores.lake.scans.read({c.vod_id for c in listed}, crops=any(c.scanned_at for c in listed))
        self._scans = {scan.key: scan for scan in earlier}

    def record(self, result: Result, detections: Sequence[Detection]) -> Outcome:
        return self.record_all([(result, detections)])[0]

    def record_all(self, finished: Sequence[tuple[Result, Sequence[Detection]]]) -> list[Outcome]:
        """In one write to the lake, which costs the same for one chunk as for several."""
        control, outcomes, lapsed = self._stores.control, [], []
        with self._stores.lake.locked(), control.transaction():
            for result, detections in finished:
                chunk = self.chunks[str(result.chunk)]
                # Another run may have scanned the chunk since this lease lapsed, and its results are the newer ones.
                if chunks.lock_if_held(control, chunk.chunk_key, self._lease.id):
                    outcomes.append(Outcome(chunk, result, None if result.error else self._merge(result, detections)))
                else:
                    lapsed.append(Outcome(chunk, replace(result, status="failed", error=_LAPSED)))
            if scans := [outcome.scan for outcome in outcomes if outcome.scan]:
                self._store(scans)
            for outcome in outcomes:
                _settle(self._stores, self._lease.runner, outcome)
        return outcomes + lapsed

    def _merge(self, result: Result, detections: Sequence[Detection]) -> Scan:
        key = ChunkKey.parse(str(result.chunk))
        of_vod = [scan for scan in self._scans.values() if scan.key.vod_id == key.vod_id]
        self._scans[key] = merge_scan(key, self._against_catalog(key, result), detections, of_vod, datetime.now(UTC))
        return self._scans[key]

    def _store(self, scans: list[Scan]) -> None:
        control, vod_ids = self._stores.control, {scan.key.vod_id for scan in scans}
        self._stores.lake.scans.replace(scans)
        chunks.note_results(control, scans)
        check_requests.add(control, vod_ids)
        if self._lease.runner == attempts.IMPORT_RUNNER:
            news.keep_quiet(control, vod_ids)
        unpublished.mark(control, vod_ids, urgent=self._lease.lane == "live")

    def _against_catalog(self, key: ChunkKey, result: Result) -> Result:
        """A video that ends inside its chunk is looked up again. Once the catalog agrees, nothing is missing."""
        if result.end is None or result.end >= key.end - LENGTH_TOLERANCE_SECONDS:
            return result
        vod = vods.find(self._stores.control, key.vod_id)
        if vod and vod.recorded_seconds and vod.recorded_seconds <= result.end + LENGTH_TOLERANCE_SECONDS:
            return replace(result, end=key.end)
        vods.look_up_again(self._stores.control, key.vod_id)
        return result


def reclaim(stores: Stores, lease_id: str, runner: str, cause: str = "The run holding this chunk died.") -> None:
    """End a lease whose holder has failed. The chunk it was scanning counts a failure, as it may be the cause."""
    failure = Failure(kind=ErrorKind.INTERNAL, message=cause, transient=True)
    with stores.control.transaction():
        for chunk in chunks.named(stores.control, chunks.running_under(stores.control, lease_id)):
            _settle(stores, runner, Outcome(chunk, failed_result(chunk.task, failure)))
        leases.release(stores.control, lease_id)


def rest_runner(control: Connection, runner: str, cause: str) -> None:
    """Nothing is dispatched to it for a while, and the operator is told."""
    key_values.note(control, f"{WORKER_UNUSABLE}:{runner}")
    open_incident(control, f"{WORKER_UNUSABLE}:{runner}", cause)


def _settle(stores: Stores, runner: str, outcome: Outcome) -> None:
    control, chunk, failure, problem = stores.control, outcome.chunk, outcome.result.error, outcome.problem
    kind = failure.kind.value if failure else "gaps" if problem else None
    if kind != ErrorKind.STOPPED:
        chunks.note_error(control, chunk.chunk_key, kind, problem)
        attempts.log(control, outcome.result, runner, kind, problem)
    if failure and kind == ErrorKind.DECODE and not failure.transient:
        failure = replace(failure, transient=undecodable.is_widespread(control, chunk.vod_id, failure.message))
    settings = stores.home.settings(SchedulingSettings)
    verdict = judge(failure, problem is not None, chunk.failures, settings, was_whole=chunk.has_whole_results)
    if runner != attempts.IMPORT_RUNNER:
        verdict = outages.review(control, chunk, failure, verdict)
    chunks.settle(control, chunk.chunk_key, verdict.state, verdict.failures, verdict.delay)
    if outcome.scan:
        chunks.note_reach(control, chunk, outcome.result)
        skipping.review(control, chunk.streamer_id or chunk.vod_id, chunk.login or chunk.vod_id, outcome.result)
        if outcome.result.unfinished_fights:
            vods.look_again_within(control, chunk.vod_id, _REST_OF_A_FIGHT)
            chunks.requeue_unfinished_fights(control, chunk.vod_id)  # it may have grown during the scan
    if verdict.park_vod:
        prefix = vods.UNAVAILABLE if outcome.is_video_gone else ""
        vods.park(control, chunk.vod_id, f"{prefix}{problem}", outcome.result.worker_version)
        check_requests.add(control, [chunk.vod_id])
    if kind == ErrorKind.DEPENDENCY:
        rest_runner(control, runner, str(problem))
    elif failure is None and runner != attempts.IMPORT_RUNNER:
        close_incident(control, f"{WORKER_UNUSABLE}:{runner}", undecodable.incident_key(chunk.vod_id))
