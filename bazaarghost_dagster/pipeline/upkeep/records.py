"""An archived video, as it is exported: all that a home needs to take it back."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter, model_validator

import sfot.records
from bazaarghost_dagster.base import records
from bazaarghost_dagster.base.names import MAX_NAME_LENGTH
from bazaarghost_dagster.base.records import ChunkKey, StoredDetection
from bazaarghost_dagster.stores.control.decisions import CorrectedWinner, Correction
from bazaarghost_dagster.stores.control.held_names import Decision
from bazaarghost_dagster.stores.lake.tables import DETECTIONS
from sfot.records import NameState, Rank

# The fields that the lake's migrations have added. An older export lacks them.
ADDED_FIELDS = [name for name in DETECTIONS.columns if name not in DETECTIONS.first_columns]
_STORED_FIELDS = [field.name for field in fields(StoredDetection) if field.name in DETECTIONS.columns]
_DETECTION = TypeAdapter(StoredDetection)

Count = Annotated[int, Field(ge=0, lt=2**31)]
Time = Annotated[float, Field(ge=0, lt=2e6)]
Id = Annotated[str, Field(pattern=r"^[^,\s\x00]+$", max_length=200)]
# Postgres cannot store a NUL.
Text = Annotated[str, Field(pattern=r"^[^\x00]*$")]
Decided = Annotated[str, Field(pattern=r"^[^\s\p{C}]+$", max_length=MAX_NAME_LENGTH)]


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, ser_json_bytes="base64", val_json_bytes="base64")


class Streamer(_Record):
    streamer_id: Id
    login: Text
    display_name: Text
    avatar_url: Text | None
    retention_days: Annotated[int, Field(ge=0, le=36_500)] | None
    is_hidden: bool

    def record(self) -> records.Streamer:
        return records.Streamer(**self.model_dump(exclude={"is_hidden"}))


class Span(_Record):
    start_second: Count
    end_second: Count


class Segments(_Record):
    presence: Literal["confirmed", "none", "unknown"]
    problem: str | None
    recorded_seconds: Count
    spans: list[Span]

    def record(self, vod_id: str) -> records.Segments:
        spans = tuple(records.Span(span.start_second, span.end_second) for span in self.spans)
        return records.Segments(vod_id, self.presence, self.problem, self.recorded_seconds, False, spans)


class Gap(_Record):
    start: Time
    end: Time
    reason: str


class UnseenFight(_Record):
    start: Annotated[float, Field(gt=-2e6, lt=2e6)]
    end: Time
    day: Count


class Scan(Span):
    chunk_key: Text
    scanned_at: AwareDatetime
    worker_version: Count
    profile_digest: Text | None
    gaps: list[Gap]
    fights_on_clock: Count | None = None
    unseen_fights: list[UnseenFight] = []
    cards_digest: Text | None = None
    weights_digest: Text | None = None


class Check(_Record):
    checked_at: AwareDatetime
    state: Literal["available", "unknown", "unavailable"]
    reason: Text


class VideoLine(_Record):
    type: Literal["archived_video"] = "archived_video"
    format: Literal[1] = 1
    vod_id: Id
    matchups: Count
    platform: sfot.records.Platform
    source: Annotated[Text, Field(min_length=1)]
    title: str | None
    started_at: AwareDatetime
    duration: Count
    expires: bool
    added_by_operator: bool
    archived_at: AwareDatetime
    reason: Text
    streamer: Streamer | None
    segments: Segments | None
    scans: list[Scan]
    checks: Annotated[list[Check], Field(min_length=1)]
    hidden_players: list[Decided]
    exact_players: list[Decided] = []  # those of them whose hide leaves the sure readings of other spellings
    held_names: dict[Text, Decision | None] = {}  # of its streamer
    is_hidden: bool = False
    public_url: Annotated[str, Field(pattern=r"^https?://[^\x00]+$")] | None = None

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        reached = 0
        for scan in sorted(self.scans, key=lambda scan: scan.start_second):
            if scan.chunk_key != str(ChunkKey(self.vod_id, scan.start_second, scan.end_second)):
                raise ValueError(f"{scan.chunk_key[:60]!r} is not the key of its chunk")
            if not reached <= scan.start_second < scan.end_second:
                raise ValueError(f"chunk {scan.chunk_key} is empty or overlaps another")
            reached = scan.end_second
        return self

    def record(self) -> records.Vod:
        same = self.model_dump(include={field.name for field in fields(records.Vod)})
        return records.Vod(**same, streamer_id=self.streamer.streamer_id if self.streamer else None)


class MatchupLine(_Record):
    """A detection as the worker read it, with the operator's decisions beside it."""

    model_config = ConfigDict(extra="allow")  # for `ADDED_FIELDS`

    type: Literal["archived_matchup"] = "archived_matchup"
    vod_id: Id
    chunk_key: Text
    slot: Count
    time: Time
    name: Annotated[Text, Field(min_length=1)] | None
    state: NameState
    rank: Rank | None
    confidence: Annotated[float, Field(ge=0, le=1)]
    corrected_name: Decided | None
    corrected_winner: CorrectedWinner | None = None
    removed: bool
    crop: bytes | None

    @classmethod
    def of(cls, scan: records.Scan, detection: StoredDetection, correction: Correction | None) -> Self:
        return cls(
            **{name: getattr(detection, name) for name in _STORED_FIELDS},
            vod_id=scan.key.vod_id,
            chunk_key=str(scan.key),
            corrected_name=correction.name if correction else None,
            corrected_winner=correction.winner if correction else None,
            removed=bool(correction and correction.removed),
            crop=scan.crops.get(detection.slot),
        )

    def record(self) -> StoredDetection:
        return _DETECTION.validate_python({name: value for name, value in self if name in _STORED_FIELDS})

    @model_validator(mode="after")
    def _added_fields_fit(self) -> Self:
        self.record()
        return self


@dataclass(frozen=True)
class ArchivedVideo:
    video: VideoLine
    matchups: list[MatchupLine]

    def scans(self) -> Iterator[records.Scan]:
        for scan in self.video.scans:
            matchups = [matchup for matchup in self.matchups if matchup.chunk_key == scan.chunk_key]
            yield records.Scan(
                ChunkKey.parse(scan.chunk_key),
                scan.scanned_at,
                scan.worker_version,
                scan.profile_digest,
                tuple(sfot.records.Gap(**gap.model_dump()) for gap in scan.gaps),
                tuple(matchup.record() for matchup in matchups),
                {matchup.slot: matchup.crop for matchup in matchups if matchup.crop},
                scan.fights_on_clock,
                tuple(sfot.records.UnseenFight(**fight.model_dump()) for fight in scan.unseen_fights),
                scan.cards_digest,
                scan.weights_digest,
            )
