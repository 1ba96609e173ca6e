"""A fast reader for the usual segment: H.264 in MPEG-TS.

FFmpeg's demuxer copies and parses every picture, which costs more than decoding the one in sixty that the search
needs. This reads only headers, and copies a picture when it is asked for. It declines whatever is unusual.

A PES packet is not a picture: Twitch fills every transport packet, so a picture's last bytes come at the head of the
next PES packet. A time stamp belongs to the picture that begins in its packet.
"""

import re

import numpy as np
from numpy.typing import NDArray

from sfot.media.groups import Codec, Packets

PACKET_BYTES = 188
_H264_STREAM_TYPE = 0x1B
_PES_HEADER = np.arange(14)  # up to the end of the presentation time stamp
_COLUMNS = np.arange(PACKET_BYTES, dtype=np.int16)
_SPS, _PPS = 7, 8
_SLICE = re.compile(rb"\x00\x00\x01[\x01\x21\x41\x61\x25\x45\x65]")
_DELIMITER = b"\0\0\1\x09"  # opens every picture
_IDR_HEADERS = b"\x25\x45\x65"

Rows = NDArray[np.uint8]


def demux_h264(content: bytes) -> Packets | None:
    """None leaves the segment to FFmpeg, and so does an exception, from here or from `payload`."""
    count = len(content) // PACKET_BYTES
    rows = np.frombuffer(content, np.uint8, count * PACKET_BYTES).reshape(count, PACKET_BYTES)
    headers = rows.view(">u4")[:, 0].astype(np.uint32)
    if not count or ((headers & 0xFF8000C0) != 0x47000000).any():  # out of step, marked as damaged, or scrambled
        return None
    pids = (headers >> 8) & 0x1FFF
    if (pid := _video_pid(rows, pids)) is None:
        return None
    video = np.flatnonzero((pids == pid) & (headers & 0x10 != 0))
    # Where each packet's payload begins: after the adaptation field, if there is one.
    skips = np.where(headers[video] & 0x20, rows[video, 4].astype(np.int16) + 5, 4)
    firsts = np.flatnonzero(headers[video] & 0x400000)
    if not len(firsts) or firsts[0] or skips[firsts].max() > PACKET_BYTES - len(_PES_HEADER):
        return None
    pes = rows[video[firsts, None], skips[firsts, None] + _PES_HEADER].astype(np.int64)
    if (pes[:, :3] != (0, 0, 1)).any() or not (pes[:, 7] & 0x80).all():
        return None
    ticks = (pes[:, 9] & 0xE) << 29 | pes[:, 10] << 22 | pes[:, 11] >> 1 << 15 | pes[:, 12] << 7 | pes[:, 13] >> 1
    flagged = (skips[firsts] > 5) & (rows[video[firsts], 5] & 0x40 != 0)  # the random access indicator
    skips[firsts] += 9 + pes[:, 8]
    if skips.max() > PACKET_BYTES:
        return None
    bounds = [*firsts.tolist(), len(video)]

    def unpacked(index: int) -> bytes:
        span = slice(bounds[index], bounds[index + 1])
        return rows[video[span]][skips[span, None] <= _COLUMNS].tobytes()

    def payload(index: int) -> bytes:
        own = unpacked(index)
        picture = own[_picture_start(own) :]
        if index + 1 < len(firsts):
            following = unpacked(index + 1)
            picture += following[: _picture_start(following)]
        if picture.count(_DELIMITER) != 1:
            raise ValueError("several pictures share a PES packet")
        return picture

    # What is carried over can push a picture's first slice into its second packet.
    seconds = np.minimum(firsts + 1, np.array(bounds[1:]) - 1)
    plain = _shows_plain_slice(rows[video[firsts]], skips[firsts])
    unsure = np.flatnonzero(~plain)
    plain[unsure] = _shows_plain_slice(rows[video[seconds[unsure]]], skips[seconds[unsure]])
    keys, parameter_sets = [], b""
    for index in np.flatnonzero(flagged | ~plain).tolist():
        picture = payload(index)
        if found := _SLICE.search(picture):
            sets = _parameter_sets(picture[: found.start()])
            parameter_sets = parameter_sets or sets
            if found[0][3] in _IDR_HEADERS or (flagged[index] and sets):
                keys.append(index)
    # Without a keyframe the segment may continue the one before, or have recovery points that only FFmpeg can tell.
    return Packets(Codec("h264", parameter_sets), ticks / 90_000, keys, payload) if keys else None


def _picture_start(pes: bytes) -> int:
    """Raises `ValueError` if no picture begins in it."""
    start = pes.index(_DELIMITER)
    return start - 1 if pes[start - 1 : start] == b"\0" else start


def _shows_plain_slice(openings: Rows, skips: NDArray[np.integer]) -> NDArray[np.bool_]:
    """Most pictures show in their first packet that they are not keyframes."""
    starts = (openings[:, :-3] == 0) & (openings[:, 1:-2] == 0) & (openings[:, 2:-1] == 1)
    return np.asarray((starts & (openings[:, 3:] & 0x9F == 1) & (skips[:, None] <= _COLUMNS[:-3])).any(1))


def _parameter_sets(units: bytes) -> bytes:
    wanted = (unit for unit in units.split(b"\0\0\1")[1:] if unit and unit[0] & 0x1F in (_SPS, _PPS))
    return b"".join(b"\0\0\0\1" + unit.rstrip(b"\0") for unit in wanted)


def _video_pid(rows: Rows, pids: NDArray[np.integer]) -> int | None:
    programs = _table(rows, pids, 0)[8:]
    if len(programs) != 4:
        return None
    table = _table(rows, pids, _number(programs[2:4], 13))
    position = 12 + _number(table[10:12], 12)
    while len(entry := table[position : position + 5]) == 5:
        if entry[0] == _H264_STREAM_TYPE:
            return _number(entry[1:3], 13)
        position += 5 + _number(entry[3:5], 12)
    return None


def _table(rows: Rows, pids: NDArray[np.integer], pid: int) -> bytes:
    """The first section on `pid`, without its checksum; empty if there is none that fits one packet."""
    index = int((pids == pid).argmax())
    row: bytes = rows[index].tobytes()
    payload = row[5 + row[4] :] if row[3] & 0x20 else row[4:]
    if pids[index] != pid or not row[1] & 0x40 or not payload:
        return b""
    section = payload[1 + payload[0] :]
    length = 3 + _number(section[1:3], 12)
    return section[: max(0, length - 4)] if length <= len(section) else b""


def _number(field: bytes, bits: int) -> int:
    return int.from_bytes(field) & ((1 << bits) - 1)
