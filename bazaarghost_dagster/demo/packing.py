"""Write H.264 into MPEG-TS segments that are built like Twitch's.

They list silent audio first, then the video, then timed ID3. Rather than pad the packet in which a picture ends, they
leave its odd bytes for the head of the next picture's PES packet.
"""

import struct
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

TICKS = 90_000  # a second

_PROGRAMS, _AUDIO, _VIDEO, _ID3, _STREAMS = 0, 256, 257, 258, 4096  # packet ids
_ROOM = 184  # in a packet, after its header
_DELIMITER = b"\0\0\0\1\x09"
_SAMPLE_RATE = 48_000
_SOUND_FRAMES_A_PES = 12
_ID3_FORMAT = b"\xff\xffID3 \xffID3 \0"


class CodedPicture(NamedTuple):
    data: bytes  # Annex B
    pts: int
    dts: int
    is_key: bool


class Silence(NamedTuple):
    """One frame of it, in some codec."""

    stream_type: bytes
    frame: bytes
    ticks: int


AAC = Silence(b"\x0f", bytes.fromhex("fff14c8001bffc211004608c1c"), 1024 * TICKS // _SAMPLE_RATE)  # Twitch's codec
MP3 = Silence(b"\x03", bytes.fromhex("fffb14c0").ljust(96, b"\0"), 1152 * TICKS // _SAMPLE_RATE)


class Packer:
    """One for each rendition, as packets are counted across segments. `spills` picks the pictures left unpadded."""

    def __init__(self, spills: Callable[[CodedPicture], bool] = lambda _: True, sound: Silence = AAC) -> None:
        self._spills, self._sound = spills, sound
        self._sent: Counter[int] = Counter()

    def segment(self, pictures: Sequence[CodedPicture], ticks: int) -> bytes:
        """`pictures` are in decoding order, and last `ticks` in all."""
        start = min(picture.pts for picture in pictures)
        sounds = range(start + -start % self._sound.ticks, start + ticks, self._sound.ticks)
        out = [self._packets(pid, table.ljust(_ROOM, b"\xff")) for pid, table in _tables(self._sound).items()]
        out.append(self._packets(_ID3, _pes(0xBD, _id3_tag(), start)))
        spilled = b""
        for picture, following in zip(pictures, [*pictures[1:], None], strict=True):
            data = picture.data if picture.data.startswith(_DELIMITER) else _DELIMITER + b"\xf0" + picture.data
            pes = _pes(0xE0, spilled + data, picture.pts, picture.dts, aligned=not spilled)
            clock = bytes([0x50 if picture.is_key else 0x10]) + (picture.dts % 2**33 << 15 | 0x7E00).to_bytes(6)
            odd = (1 + len(clock) + len(pes)) % _ROOM
            # A keyframe's PES packet opens cleanly, and every picture begins in its own.
            if not (following and not following.is_key and self._spills(picture) and odd < len(data) - len(_DELIMITER)):
                odd = 0
            out.append(self._packets(_VIDEO, pes[: len(pes) - odd], clock))
            spilled = pes[len(pes) - odd :]
            while sounds and (not following or sounds[0] <= picture.dts):
                batch, sounds = sounds[:_SOUND_FRAMES_A_PES], sounds[_SOUND_FRAMES_A_PES:]
                out.append(self._packets(_AUDIO, _pes(0xC0, self._sound.frame * len(batch), batch[0])))
        return b"".join(out)

    def _packets(self, pid: int, payload: bytes, field: bytes = b"") -> bytes:
        """`field` is the first packet's adaptation field. The last one's is stuffed to make up its size."""
        packets, position = [], 0
        while position < len(payload):
            part = payload[position : position + _ROOM - (1 + len(field) if field else 0)]
            spare = _ROOM - len(part)
            flags = (0x30 if spare else 0x10) | self._sent[pid] % 16
            packets.append(struct.pack(">BHB", 0x47, pid if position else pid | 0x4000, flags))
            if spare:
                packets.append((bytes([spare - 1]) + (field or b"\0")).ljust(spare, b"\xff")[:spare])
            packets.append(part)
            self._sent[pid] += 1
            position, field = position + len(part), b""
        return b"".join(packets)


def _pes(stream_id: int, data: bytes, pts: int, dts: int | None = None, *, aligned: bool = True) -> bytes:
    stamps = _stamp(2, pts) if dts in (None, pts) else _stamp(3, pts) + _stamp(1, dts or 0)
    rest = bytes([0x84 if aligned else 0x80, 0x80 if len(stamps) == 5 else 0xC0, len(stamps)]) + stamps + data
    return struct.pack(">IH", 0x100 | stream_id, 0 if stream_id == 0xE0 else len(rest)) + rest


def _stamp(prefix: int, ticks: int) -> bytes:
    return struct.pack(">BHH", prefix << 4 | ticks >> 29 & 0xE | 1, ticks >> 14 & 0xFFFF | 1, ticks << 1 & 0xFFFF | 1)


@cache
def _tables(sound: Silence) -> dict[int, bytes]:
    def entry(pid: int, descriptor: bytes = b"") -> bytes:
        return struct.pack(">HH", 0xE000 | pid, 0xF000 | len(descriptor)) + descriptor

    program = entry(_VIDEO, b"\x25\x0f" + _ID3_FORMAT + b"\x1f\0\1")  # the video carries the clock
    metadata = b"\x15" + entry(_ID3, b"\x26\x0d" + _ID3_FORMAT + b"\x0f")
    streams = sound.stream_type + entry(_AUDIO) + b"\x1b" + entry(_VIDEO) + metadata
    return {_PROGRAMS: _section(0, struct.pack(">HH", 1, 0xE000 | _STREAMS)), _STREAMS: _section(2, program + streams)}


def _section(table_id: int, body: bytes) -> bytes:
    section = struct.pack(">BHHBH", table_id, 0xB000 | len(body) + 9, 1, 0xC1, 0) + body
    checksum = 0xFFFFFFFF  # MPEG's CRC-32 runs the other way round from zlib's
    for byte in section:
        checksum ^= byte << 24
        for _ in range(8):
            checksum = checksum << 1 ^ (0x104C11DB7 if checksum >> 31 else 0)
    return b"\0" + section + checksum.to_bytes(4)


def _id3_tag() -> bytes:
    text = b"\3Bazaar Ghost demo\0"
    frame = struct.pack(">4sIH", b"TSSE", len(text), 0) + text
    return struct.pack(">3sBHI", b"ID3", 4, 0, len(frame)) + frame
