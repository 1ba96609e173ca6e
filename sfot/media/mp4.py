"""Find the videos in an MP4 file. One saved from a stream may hold several, of which FFmpeg reads only the first."""

import io
import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

File = io.RawIOBase | io.BytesIO

_KINDS = re.compile(rb"[a-zA-Z0-9 ]{4}")
_FRESH_START = re.compile(rb"\0\0\0.ftyp|\0...moof\0\0\0\x10mfhd", re.DOTALL)
_SEARCH_BYTES = 1 << 20


class Box(NamedTuple):
    kind: bytes
    start: int
    body: int
    end: int  # as stated, which may be past the end of the file


def boxes(file: File, start: int = 0, end: int | None = None) -> Iterator[Box]:
    """Up to the first bytes that are no box."""
    end = file.seek(0, io.SEEK_END) if end is None else end
    while start + 8 <= end:
        size, kind, long_size = struct.unpack(">I4sQ", _read(file, start, 16).ljust(16, b"\xff"))
        body = start + (16 if size == 1 else 8)
        stop = start + {0: end - start, 1: long_size}.get(size, size)
        if stop < body or not _KINDS.fullmatch(kind):
            return
        yield Box(kind, start, body, stop)
        start = stop


def parts(file: File) -> list[list[range]]:
    """The bytes of each video that has one init segment and one clock. Any other kind of file is one part."""
    size = file.seek(0, io.SEEK_END)
    found: list[list[range]] = [[]]
    init: list[Box] = []
    clocks: dict[bytes, int] = {}  # by track
    has_pictures = False
    for box in _readable_boxes(file, size) if _read(file, 4, 4) in {b"ftyp", b"moov"} else ():
        if box.kind in {b"ftyp", b"moov"}:
            if any(each.kind == b"moov" for each in init):
                found[-1:] = [found[-1], []] if has_pictures else [[]]
                init, clocks, has_pictures = [], {}, False
            init.append(box)
        elif box.kind == b"moof":
            times = dict(_decode_times(file, box))
            if any(time < clocks.get(track, 0) for track, time in times.items()):
                found.append([range(each.start, each.end) for each in init])
                clocks, has_pictures = {}, False
            clocks |= times
        elif box.kind == b"mdat":
            has_pictures |= box.end <= size or not clocks
        ranges = found[-1]
        first = ranges.pop().start if ranges and ranges[-1].stop == box.start else box.start
        ranges.append(range(first, min(box.end, size)))
    if len(found) > 1 and not has_pictures:  # the last part has only just begun
        return found[:-1]
    return found if clocks or len(found) > 1 else [[range(size)]]


def is_open_ended(file: File) -> bool:
    """Whether it is an MP4 in fragments that no index lists ahead, so that it promises no length."""
    for box in boxes(file):
        if box.kind == b"sidx":
            fields = _read(file, box.body, 32)
            if int.from_bytes(fields[22:24] if fields.startswith(b"\0") else fields[30:32]) > 1:  # fragments listed
                return False
        if box.kind == b"moof":
            return True
    return False


def _readable_boxes(file: File, size: int) -> Iterator[Box]:
    """Without a header that is cut off, and going on at the next fragment after bytes that are no box."""
    position: int | None = 0
    fragmented = False
    while position is not None and (run := list(boxes(file, position, size))):
        *whole, last = run
        yield from whole
        fragmented |= any(box.kind == b"moof" for box in run)
        # A recorder that was restarted leaves a box whose stated size reaches into what follows.
        position = _search(file, last.body) if fragmented and last.end != size else None
        if last.end <= (position or size) or (last.kind == b"mdat" and not position):
            yield last


def _search(file: File, start: int) -> int | None:
    while len(block := _read(file, start, _SEARCH_BYTES + 16)) >= 16:
        if found := _FRESH_START.search(block):
            return start + found.start()
        start += _SEARCH_BYTES
    return None


def _decode_times(file: File, fragment: Box) -> Iterator[tuple[bytes, int]]:
    for run in boxes(file, fragment.body, fragment.end):
        if run.kind == b"traf":
            fields = {box.kind: _read(file, box.body, 12) for box in boxes(file, run.body, run.end)}
            if (header := fields.get(b"tfhd")) and (time := fields.get(b"tfdt")):
                yield header[4:8], int.from_bytes(time[4 : 12 if time[0] else 8])


def _read(file: File, start: int, length: int) -> bytes:
    file.seek(start)
    return file.read(length) or b""
