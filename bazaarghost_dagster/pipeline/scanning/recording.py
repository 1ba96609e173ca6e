"""Record how an attempt ended: results in the lake first, then the chunk's state."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from bazaarghost_dagster.base.errors import LakeDamaged
from bazaarghost_dagster.base.records import FOLLOWING, Scan
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.pipeline.catalog import edits, skipping
from bazaarghost_dagster.pipeline.scanning import outages, rescans, undecodable, unseen_frames
from bazaarghost_dagster.pipeline.scanning.merging import LENGTH_TOLERANCE_SECONDS
from bazaarghost_dagster.pipeline.scanning.policy import judge
from bazaarghost_dagster.pipeline.scanning.runners.worker_lines import worker_crash
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.platforms.registry import platform_of_id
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
from bazaarghost_dagster.stores.control.incidents import WORKER_UNUSABLE, close_incident
from bazaarghost_dagster.stores.control.rescans import Reading, unapplied
from sfot.errors import ErrorKind
from sfot.records import NOT_RECORDED_YET, Detection, Failure, Gap, Result, profile_digest

_LAPSED = Failure(kind=ErrorKind.STOPPED, message="The run's hold on the chunk lapsed.", transient=True)
FILES_MERGED = "lake_files_merged"
_MERGE_EVERY_SECONDS = 900


@dataclass(frozen=True)
class Outcome:
    chunk: chunks.Chunk  # as it was before the attempt
    result: Result
    scan: Scan | None = None  # what the lake now holds or a rescan proposes, unless the attempt failed

    @property
    def chunk_key(self) -> str:
        return self.chunk.chunk_key

    @property
    def problem(self) -> str | None:
        if self.result.error:
            return self.result.error.message
        if self.scan and self.scan.gaps:
            return f"{self.scan.gap_seconds:.0f} s could not be scanned: {self.scan.gaps[0].reason}"
        if self.lacks_results:
            missing = self.result.unfetched_results + self.result.unfinished_fights
            return f"the result of {counted(missing, 'fight')} could not be fetched"
        return None

    @property
    def lacks_results(self) -> bool:
        """Those that a download lost, or that are yet to be recorded. Not if an earlier scan had read them."""
        may_come = self.result.unfetched_results or (self.result.unfinished_fights and not self.result.video_seconds)
        return bool(may_come and self.scan and any(each.winner is None for each in self.scan.matchups))

    @property
    def is_video_gone(self) -> bool:
        failure = self.result.error
        return failure is not None and failure.kind == ErrorKind.UNAVAILABLE and not failure.transient


class Recorder:
    """Records the chunks of one lease."""

    def __init__(self, stores: Stores, lease: leases.Lease) -> None:
        self._stores, self._lease = stores, lease

    def record(self, result: Result, detections: Sequence[Detection]) -> Outcome:
        return self.record_all([(result, detections)])[0]

    def record_all(self, finished: Sequence[tuple[Result, Sequence[Detection]]]) -> list[Outcome]:
        """In one write to the lake, which costs the same for one chunk as for several."""
        control, held, lapsed = self._stores.control, [], []
        known = {chunk.chunk_key: chunk for chunk in chunks.named(control, [str(each.chunk) for each, _ in finished])}
        with self._stores.lake.locked():
            with control.transaction():
                for result, detections in finished:
                    chunk = known[str(result.chunk)]
                    # Another run may have scanned the chunk since this lease lapsed, and its results are newer.
                    if chunks.lock_if_held(control, chunk.chunk_key, self._lease.id):
                        unseen_frames.keep(self._stores.home, result)
                        bare = replace(self._against_catalog(chunk, result), unseen_frames=())
                        held.append((chunk, Reading(bare, list(detections))))
                    else:
                        lapsed.append(Outcome(chunk, replace(result, status="failed", error=_LAPSED)))
                outcomes = self._record(held)
            if any(chunk.scanned_at or reading.result.unseen_fights for chunk, reading in held):
                unseen_frames.tidy(self._stores)
        self._merge_files_if_due()
        return outcomes + lapsed

    def record_so_far(self, found: Mapping[str, Sequence[Detection]]) -> None:
        """Store what is read of chunks that are still being followed. None of their seconds counts as scanned yet."""
        control, lake = self._stores.control, self._stores.lake
        with lake.locked(), control.transaction():
            held = [
                c for c in chunks.named(control, found) if chunks.lock_if_held(control, c.chunk_key, self._lease.id)
            ]
            earlier, scans = lake.scans.read({chunk.vod_id for chunk in held}, crops=True), []
            for chunk in held:
                key, gap = chunk.chunk_key, Gap(start=chunk.start_second, end=chunk.end_second, reason=FOLLOWING)
                result = Result.of(
                    chunk.task, status="gaps", gaps=(gap,), profile_digest=profile_digest(chunk.task.profile)
                )
                before = [scan for scan in earlier if scan.key.vod_id == chunk.vod_id]
                scans.append(
                    rescans.merged(control, chunk.vod_id, before, {key: Reading(result, list(found[key]))})[key]
                )
            self._store(scans, held)
        self._merge_files_if_due()

    def _merge_files_if_due(self) -> None:
        """Every write adds small files, which slow each later read."""
        control = self._stores.control
        key_values.note_once(control, FILES_MERGED, True)
        if key_values.age(control, FILES_MERGED) >= _MERGE_EVERY_SECONDS:
            key_values.note(control, FILES_MERGED)
            with suppress(LakeDamaged):  # which has an alert, and may be in a table that scans do not need
                self._stores.lake.compact(crowded_only=True)

    def _record(self, held: Sequence[tuple[chunks.Chunk, Reading]]) -> list[Outcome]:
        control = self._stores.control
        vod_ids, outcomes, scans = {chunk.vod_id for chunk, _ in held}, list[Outcome](), []
        earlier = self._stores.lake.scans.read(vod_ids, crops=any(chunk.scanned_at for chunk, _ in held))
        for vod_id in sorted(vod_ids):
            before = [scan for scan in earlier if scan.key.vod_id == vod_id]
            of_vod = [(chunk, reading) for chunk, reading in held if chunk.vod_id == vod_id]
            fresh = {chunk.chunk_key: reading for chunk, reading in of_vod if not reading.result.error}
            readings = unapplied(control, vod_id) | fresh
            after = rescans.merged(control, vod_id, before, readings)
            for chunk, reading in of_vod:
                outcomes.append(
                    Outcome(chunk, reading.result, after[chunk.chunk_key] if chunk.chunk_key in fresh else None)
                )
                _settle(self._stores, self._lease.runner, outcomes[-1])
            scans += rescans.to_store(control, vod_id, before, after, readings)
        self._store(scans, [chunk for chunk, _ in held])
        return outcomes

    def _store(self, scans: list[Scan], attempted: Sequence[chunks.Chunk]) -> None:
        control, vod_ids = self._stores.control, {scan.key.vod_id for scan in scans}
        if not scans:
            return
        self._stores.lake.scans.replace(scans)
        chunks.note_results(control, scans)
        if self._lease.runner == attempts.IMPORT_RUNNER:
            news.keep_quiet(control, vod_ids)
        unpublished.mark(control, vod_ids, urgent=False)
        # The run that follows streams checks and publishes them itself.
        if self._lease.lane != "live":
            check_requests.add(control, vod_ids)
            unpublished.mark(control, vod_ids & {c.vod_id for c in attempted if c.lane == "live"}, urgent=True)

    def _against_catalog(self, chunk: chunks.Chunk, result: Result) -> Result:
        """A video that ends inside its chunk is looked up again. Once the catalog agrees, nothing is missing."""
        control = self._stores.control
        # Another machine's scan may be of any age, so it says nothing of the video as it is now.
        if result.video_seconds and self._lease.runner != attempts.IMPORT_RUNNER:
            edits.note_length(self._stores, chunk.vod_id, result.video_seconds)
            vods.note_scanned_seconds(control, chunk.vod_id, result.video_seconds)
        if result.error or result.end is None or not (vod := vods.find(control, chunk.vod_id)):
            return result
        unrecorded = [gap for gap in result.gaps if gap.reason == NOT_RECORDED_YET]
        end = min([result.end, *(gap.start for gap in unrecorded)])
        vods.note_recorded(control, chunk.vod_id, end)
        if end >= chunk.end_second - LENGTH_TOLERANCE_SECONDS:
            return result
        # A stream's last chunk reaches past its end, and Twitch does not always close the playlist.
        is_over = not unrecorded or not vod.recording
        if is_over and vod.recorded_seconds and vod.recorded_seconds <= end + LENGTH_TOLERANCE_SECONDS:
            return replace(result, end=chunk.end_second, gaps=tuple(g for g in result.gaps if g not in unrecorded))
        vods.look_up_again(control, chunk.vod_id)
        return result


def reclaim(stores: Stores, lease_id: str, runner: str, cause: str = "The run holding this chunk died.") -> None:
    """End a lease whose holder has failed. The chunk it was scanning counts a failure, as it may be the cause."""
    with stores.control.transaction():
        for chunk in chunks.named(stores.control, chunks.running_under(stores.control, lease_id)):
            _settle(stores, runner, Outcome(chunk, Result.of(chunk.task, status="failed", error=worker_crash(cause))))
        leases.release(stores.control, lease_id)


def _settle(stores: Stores, runner: str, outcome: Outcome) -> None:
    control, chunk, failure, problem = stores.control, outcome.chunk, outcome.result.error, outcome.problem
    kind = failure.kind.value if failure else "gaps" if problem else None
    if kind != ErrorKind.STOPPED:
        chunks.note_error(control, chunk.chunk_key, kind, problem)
        attempts.log(control, outcome.result, runner, kind, problem)
    if failure and kind == ErrorKind.DECODE and not failure.transient:
        failure = replace(failure, transient=undecodable.is_widespread(control, chunk.vod_id, failure.message))
    settings = stores.home.settings(SchedulingSettings)
    was_whole = chunk.has_whole_results and not outcome.lacks_results
    verdict = judge(failure, problem is not None, chunk.failures, settings, was_whole=was_whole)
    if runner != attempts.IMPORT_RUNNER:
        verdict = outages.review(control, chunk, failure, verdict)
    chunks.settle(control, chunk.chunk_key, verdict.state, verdict.failures, verdict.delay)
    if outcome.scan:
        chunks.note_reach(control, chunk, outcome.result)
        skipping.review(control, chunk.subject, chunk.login or chunk.vod_id, outcome.result)
    if verdict.park_vod:
        prefix = vods.UNAVAILABLE if outcome.is_video_gone else ""
        vods.park(control, chunk.vod_id, f"{prefix}{problem}", outcome.result.worker_version)
        check_requests.add(control, [chunk.vod_id])
    platform = platform_of_id(chunk.vod_id)
    if kind == ErrorKind.DEPENDENCY and platform.has_own_setup:
        outages.await_setup(control, platform.name, str(problem))
    elif kind == ErrorKind.DEPENDENCY:
        outages.rest_runner(control, runner, str(problem))
    elif failure is None and runner != attempts.IMPORT_RUNNER:
        unusable = (f"{WORKER_UNUSABLE}:{each}" for each in (runner, platform.name))
        close_incident(control, *unusable, undecodable.incident_key(chunk.vod_id))
