"""Record how an attempt ended: results in the lake first, then the chunk's state."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from statistics import fmean

from bazaarghost_dagster.base.records import ChunkKey
from bazaarghost_dagster.pipeline.scanning import leases, undecodable
from bazaarghost_dagster.pipeline.scanning.merging import LENGTH_TOLERANCE_SECONDS, Row, gap_seconds, merge_scan
from bazaarghost_dagster.pipeline.scanning.policy import judge
from bazaarghost_dagster.pipeline.scanning.runners.worker_lines import failed_result
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.control.changes import mark_unpublished, request_checks
from bazaarghost_dagster.stores.control.database import scalar
from bazaarghost_dagster.stores.control.incidents import WORKER_UNUSABLE, close_incident, open_incident
from bazaarghost_dagster.stores.control.vods import UNAVAILABLE, park
from bazaarghost_dagster.stores.lake.tables import SCANS
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.errors import ErrorKind
from sfot.records import Detection, Failure, Result, Task


@dataclass(frozen=True)
class Outcome:
    result: Result
    scan: Row | None  # the chunk's new row in the lake, unless the attempt failed

    @property
    def chunk_key(self) -> str:
        return str(self.result.chunk)

    @property
    def problem(self) -> str | None:
        if self.result.error:
            return self.result.error.message
        if self.scan and self.scan["gaps"]:
            return f"{gap_seconds(self.scan):.0f} s could not be scanned: {self.scan['gaps'][0]['reason']}"
        return None


class Recorder:
    """Records the chunks of one lease."""

    def __init__(self, stores: Stores, lease: leases.Lease) -> None:
        self._stores, self._lease = stores, lease
        self._settings = stores.home.settings(SchedulingSettings)
        vod_ids = {ChunkKey.parse(key).vod_id for key in lease.chunk_keys}
        self._scans = {scan["chunk_key"]: scan for scan in stores.lake.read(SCANS, vod_ids)}

    def record(self, result: Result, detections: Sequence[Detection]) -> Outcome:
        chunk, scan = ChunkKey.parse(str(result.chunk)), None
        if result.error is None:
            of_vod = [earlier for earlier in self._scans.values() if earlier["vod_id"] == chunk.vod_id]
            result = self._against_catalog(chunk, result)
            scan = self._scans[str(chunk)] = merge_scan(chunk, result, detections, of_vod, datetime.now(UTC))
            self._stores.lake.write(SCANS, [scan])
        outcome = Outcome(result, scan)
        with self._stores.control.transaction():
            if scan:
                _note_results(self._stores.control, scan, urgent=self._lease.lane == "live")
            _settle(self._stores.control, self._lease.id, outcome, self._settings)
        return outcome

    def _against_catalog(self, chunk: ChunkKey, result: Result) -> Result:
        """A video that ends inside its chunk is looked up again. Once the catalog agrees, nothing is missing."""
        if result.end is None or result.end >= chunk.end - LENGTH_TOLERANCE_SECONDS:
            return result
        control = self._stores.control
        length = scalar(control, "select recorded_seconds from control.vods where vod_id = %s", [chunk.vod_id])
        if length and length <= result.end + LENGTH_TOLERANCE_SECONDS:
            return replace(result, end=chunk.end)
        control.execute("update control.vods set stage = 'listed' where vod_id = %s", [chunk.vod_id])
        return result


def reclaim(
    control: Connection, lease_id: str, settings: SchedulingSettings, cause: str = "The run holding this chunk died."
) -> None:
    """End a lease whose holder has failed. The chunk it was scanning counts a failure, as it may be the cause."""
    failure = Failure(kind=ErrorKind.INTERNAL, message=cause, transient=True)
    with control.transaction():
        running = control.execute(
            "select chunk_key from control.chunks where lease_id = %s and state = 'running'", [lease_id]
        )
        for row in running.fetchall():
            result = failed_result(Task(id=row["chunk_key"], source=""), failure)
            _settle(control, lease_id, Outcome(result, None), settings)
        leases.release(control, lease_id)


def rest_runner(control: Connection, runner: str, cause: str) -> None:
    """Nothing is dispatched to it for a while, and the operator is told."""
    key_values.note(control, f"{WORKER_UNUSABLE}:{runner}")
    open_incident(control, f"{WORKER_UNUSABLE}:{runner}", cause)


def _note_results(control: Connection, scan: Row, *, urgent: bool) -> None:
    confidences = [detection["confidence"] for detection in scan["detections"] if detection["name"]]
    control.execute(
        """
        update control.chunks
        set scanned_at = now(), matchups = %s, mean_confidence = %s, gap_seconds = %s,
            worker_version = %s, profile_digest = %s
        where chunk_key = %s
        """,
        [
            len(scan["detections"]),
            fmean(confidences) if confidences else None,
            gap_seconds(scan),
            scan["worker_version"],
            scan["profile_digest"],
            scan["chunk_key"],
        ],
    )
    request_checks(control, [scan["vod_id"]])
    mark_unpublished(control, [scan["vod_id"]], urgent=urgent)


def _settle(control: Connection, lease_id: str, outcome: Outcome, settings: SchedulingSettings) -> None:
    chunk = control.execute(
        """
        select vod_id, failures, runner from control.chunks join control.leases using (lease_id)
        where chunk_key = %s and lease_id = %s for update of chunks
        """,
        [outcome.chunk_key, lease_id],
    ).fetchone()
    if chunk is None:
        return  # The lease lapsed, and the chunk is another run's now.
    result, failure = outcome.result, outcome.result.error
    verdict = judge(failure, outcome.problem is not None, chunk["failures"], settings)
    kind = failure.kind.value if failure else "gaps" if outcome.problem else None
    control.execute(
        """
        update control.chunks
        set state = %s, failures = %s, not_before = now() + make_interval(secs => %s), lease_id = null, percent = %s
        where chunk_key = %s
        """,
        [verdict.state, verdict.failures, verdict.delay, 100 * (verdict.state == "done"), outcome.chunk_key],
    )
    if kind == ErrorKind.STOPPED:
        return
    control.execute(
        """
        with explained as (
            update control.chunks set error_kind = %(kind)s, error_message = %(problem)s where chunk_key = %(key)s
        )
        insert into control.attempts (
            chunk_key, runner, outcome, error_kind, error_message, wall_seconds, cpu_seconds, fetched_bytes, peak_rss_mb
        )
        values (%(key)s, %(runner)s, %(outcome)s, %(kind)s, %(problem)s, %(wall)s, %(cpu)s, %(bytes)s, %(rss)s)
        """,
        {
            "key": outcome.chunk_key,
            "runner": chunk["runner"],
            "outcome": "failed" if failure else "gaps" if outcome.problem else "complete",
            "kind": kind,
            "problem": outcome.problem,
            "wall": result.wall_seconds,
            "cpu": result.cpu_seconds,
            "bytes": result.fetched_bytes,
            "rss": result.peak_rss_mb,
        },
    )
    if verdict.park_vod and kind == ErrorKind.DECODE:
        if not undecodable.park_unless_widespread(
            control, chunk["vod_id"], str(outcome.problem), result.worker_version
        ):
            retry = judge(failure and replace(failure, transient=True), False, chunk["failures"], settings)
            control.execute(
                "update control.chunks set state = %s, not_before = now() + make_interval(secs => %s) "
                "where chunk_key = %s",
                [retry.state, retry.delay, outcome.chunk_key],
            )
        request_checks(control, [chunk["vod_id"]])
    elif verdict.park_vod:
        prefix = UNAVAILABLE if kind == ErrorKind.UNAVAILABLE else ""
        park(control, chunk["vod_id"], f"{prefix}{outcome.problem}")
        request_checks(control, [chunk["vod_id"]])
    if kind == ErrorKind.DEPENDENCY:
        rest_runner(control, chunk["runner"], str(outcome.problem))
    elif failure is None:
        close_incident(control, f"{WORKER_UNUSABLE}:{chunk['runner']}")
        if chunk["runner"] != "import":
            undecodable.note_decoded(control, chunk["vod_id"])
