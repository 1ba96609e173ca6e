"""Exports as NDJSON: a line for each video, followed by a line for each of its matchups."""

import gzip
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

from bs4.dammit import EncodingDetector
from pydantic import Field, TypeAdapter, ValidationError

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.pipeline.upkeep.records import ArchivedVideo, MatchupLine, VideoLine
from bazaarghost_dagster.stores.spool import MAX_LINE_CHARACTERS

MAX_VIDEO_CHARACTERS = 100_000_000  # as a video is held in memory whole
_LINE: TypeAdapter[VideoLine | MatchupLine] = TypeAdapter(
    Annotated[VideoLine | MatchupLine, Field(discriminator="type")]
)


def lines_of(archived: ArchivedVideo) -> list[str]:
    return [line.model_dump_json() for line in (archived.video, *archived.matchups)]


def write(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="") as stream:
        stream.writelines(f"{line}\n" for line in lines)


def read_back(path: Path) -> Iterator[str]:
    """The lines again, by way of the importer's parser."""
    return (line for archived in read_videos(path) for line in lines_of(archived))


def read_videos(path: Path) -> Iterator[ArchivedVideo]:
    current, slots, characters = None, set[tuple[str, int]](), 0
    for number, text in numbered_lines(path):
        line = _parse(path, number, text)
        if isinstance(line, VideoLine):
            if current:
                yield _whole(path, current)
            current, slots, characters = ArchivedVideo(line, []), set(), 0
        elif (
            current is None
            or line.vod_id != current.video.vod_id
            or all(scan.chunk_key != line.chunk_key for scan in current.video.scans)
        ):
            raise BadInput(f"{path}, line {number}: this matchup does not follow the line of its video, {line.vod_id}.")
        elif (line.chunk_key, line.slot) in slots:
            raise BadInput(f"{path}, line {number}: matchup {line.vod_id}-{line.slot} is there twice.")
        elif (characters := characters + len(text)) > MAX_VIDEO_CHARACTERS:
            raise BadInput(f"{path}: video {line.vod_id} is over the limit of {MAX_VIDEO_CHARACTERS:,} characters.")
        else:
            slots.add((line.chunk_key, line.slot))
            current.matchups.append(line)
    if current:
        yield _whole(path, current)


def numbered_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Those that are not blank, streamed, as an export can outgrow memory. It may be gzipped or saved as UTF-16."""
    try:
        with path.open("rb") as raw:
            opener = gzip.open if raw.read(2) == b"\x1f\x8b" else open
        with opener(path, "rb") as raw:
            _, encoding = EncodingDetector.strip_byte_order_mark(raw.read(4))
        with opener(path, "rt", encoding=encoding or "utf-8") as stream:
            for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE_CHARACTERS), ""), start=1):
                if len(line) == MAX_LINE_CHARACTERS:
                    raise BadInput(f"{path}, line {number}, is over the limit of {MAX_LINE_CHARACTERS:,} characters.")
                # Files that were joined have their marks in the middle.
                if text := line.strip("\ufeff \t\r\n"):
                    yield number, text
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise BadInput(f"{path} is a damaged gzip file.") from None
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeError:
        raise BadInput(f"{path} is not UTF-8 text.") from None


def _parse(path: Path, number: int, text: str) -> VideoLine | MatchupLine:
    try:
        return _LINE.validate_json(text)
    except ValidationError as error:
        problem = error.errors()[0]
        field = ".".join(map(str, problem["loc"][1:]))
        if field == "format" and isinstance(problem["input"], int):
            raise BadInput(f"{path} was exported by a newer Bazaar Ghost: upgrade to import it.") from None
        cause = "it is not one whole JSON object" if problem["type"] == "json_invalid" else problem["msg"][:200]
        raise BadInput(f"{path}, line {number}: {field + ': ' if field else ''}{cause}.") from None


def _whole(path: Path, archived: ArchivedVideo) -> ArchivedVideo:
    video = archived.video
    if video.matchups != len(archived.matchups):
        raise BadInput(
            f"{path} is cut short or edited: video {video.vod_id} counts {video.matchups} matchups, "
            f"but {len(archived.matchups)} follow it."
        )
    return archived
