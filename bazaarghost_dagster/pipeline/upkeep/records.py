"""An archived video, as it is exported: all that a home needs to take it back."""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, model_validator

from bazaarghost_dagster.base.records import ChunkKey
from bazaarghost_dagster.pipeline.publishing.moderation import MAX_NAME_LENGTH
from sfot.records import NameState, Rank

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


class Span(_Record):
    start_second: Count
    end_second: Count


class Segments(_Record):
    presence: Literal["confirmed", "none", "unknown"]
    problem: str | None
    recorded_seconds: Count
    spans: list[Span]


class Gap(_Record):
    start: Time
    end: Time
    reason: str


class Scan(Span):
    chunk_key: Text
    scanned_at: AwareDatetime
    worker_version: Count
    profile_digest: Text | None
    gaps: list[Gap]


class Check(_Record):
    checked_at: AwareDatetime
    state: Literal["available", "unknown", "unavailable"]
    reason: Text


class VideoLine(_Record):
    type: Literal["archived_video"] = "archived_video"
    format: Literal[1] = 1
    vod_id: Id
    matchups: Count
    platform: Literal["twitch", "youtube", "hls"]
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


class MatchupLine(_Record):
    """`name` to `confidence` are as the worker read them; the operator's decisions stand beside."""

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
    removed: bool
    crop: bytes | None


@dataclass(frozen=True)
class ArchivedVideo:
    video: VideoLine
    matchups: list[MatchupLine]
