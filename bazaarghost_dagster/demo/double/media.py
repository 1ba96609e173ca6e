"""Read a VOD's folder. Playlists are kept as lines, so that odd tags reach the client as they were written."""

import bisect
import re
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

MASTER = "master.m3u8"
ROUNDING = 0.001


class Segment(NamedTuple):
    line: int
    uri: str
    start: float
    end: float


class Playlist(NamedTuple):
    lines: list[str]
    segments: list[Segment]

    def until(self, seconds: float) -> list[Segment]:
        return self.segments[: bisect.bisect_right(self.segments, seconds + ROUNDING, key=lambda each: each.end)]


class Variant(NamedTuple):
    path: Path
    height: int


def read_playlist(path: Path) -> Playlist:
    status = path.stat()
    return _parse(path, status.st_mtime_ns, status.st_size)


@lru_cache(maxsize=256)
def _parse(path: Path, modified: int, size: int) -> Playlist:
    lines = path.read_text(errors="replace").splitlines()
    segments, position, length = [], 0.0, 0.0
    for number, line in enumerate(lines):
        if stated := re.match(r"#EXTINF:(\d+(?:\.\d+)?)", line):
            length = float(stated[1])
        elif line.strip() and not line.startswith("#"):
            segments.append(Segment(number, line.strip(), position, position + length))
            position += length
    return Playlist(lines, segments)


def variants(folder: Path) -> list[Variant]:
    """The renditions that the master playlist names and the folder holds."""
    master = read_playlist(folder / MASTER)
    found = []
    for entry in master.segments:
        resolution = re.search(r"RESOLUTION=\d+x(\d+)", master.lines[entry.line - 1])
        if (path := folder / entry.uri.partition("?")[0]).is_file():
            found.append(Variant(path, int(resolution[1]) if resolution else 0))
    return found


def listed_seconds(folder: Path, limit: float) -> float:
    """The end of the last whole segment within `limit`."""
    listed = (read_playlist(variant.path).until(limit) for variant in variants(folder))
    return max((segments[-1].end for segments in listed if segments), default=0.0)
