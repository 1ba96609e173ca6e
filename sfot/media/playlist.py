"""HLS playlists: the `m3u8` library reads the syntax, and this module checks and keeps what the worker needs."""

import threading
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin

import m3u8

from sfot.errors import ErrorKind, SfotError
from sfot.media.http import shown
from sfot.media.renditions import Rendition
from sfot.media.segment_list import Resource, Segment, SegmentList
from sfot.times import LONGEST_VIDEO_SECONDS

MAX_PLAYLIST_BYTES = 8_000_000  # a 48-hour Twitch VOD has 0.5 MB
MAX_PLAYLIST_LINES = 200_000
MAX_LINE_LENGTH = 16_384
MAX_RENDITIONS = 100

_BAD_SYNTAX = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError)  # what `m3u8` raises
_AUDIO_CODECS = ("mp4a", "ac-3", "ec-3", "opus", "flac", "alac")

_parsing = threading.Lock()  # a long playlist takes megabytes to parse, and many channels may be opened at once


@dataclass(frozen=True)
class MediaPlaylist:
    url: str
    segments: SegmentList
    finished: bool
    cuts: tuple[float, ...] = ()  # where it says that the stream broke off
    size: int = 0  # in bytes
    last_entry: bytes = b""  # the text of its last segment, if it ends with that: what is added will follow it
    is_whole_at_once: bool = False  # it calls itself a VOD, so it is no recording that grew as it was played

    @property
    def duration(self) -> float:
        return self.segments.duration


def parse_playlist(content: bytes, url: str) -> list[Rendition] | MediaPlaylist:
    """A master playlist gives its video renditions."""
    text = content.decode("utf-8-sig", errors="replace").lstrip()
    if not text.startswith("#EXTM3U"):
        raise _refusal(url, "is not an HLS playlist")
    lines = text.splitlines()
    if len(lines) > MAX_PLAYLIST_LINES or max(map(len, lines)) > MAX_LINE_LENGTH:
        raise _refusal(url, f"has more than {MAX_PLAYLIST_LINES} lines, or one of over {MAX_LINE_LENGTH} characters")
    del lines
    try:
        with _parsing:
            parsed = m3u8.parse(text)
            if parsed["is_variant"]:
                return _renditions(parsed, url)
            return _extended(MediaPlaylist(url, SegmentList(), False), parsed, content, len(content))
    except _BAD_SYNTAX:
        raise _refusal(url, "is malformed") from None


def continued(old: MediaPlaylist, ending: bytes, size: int) -> MediaPlaylist | None:
    """`ending` is the last bytes of the playlist, which now has `size`. None unless they plainly continue `old`."""
    if ending.count(old.last_entry) != 1 or not ending.endswith(b"\n"):
        return None
    if not (added := ending.partition(old.last_entry)[2]):
        return old
    try:
        return _extended(old, m3u8.parse(added.decode(errors="replace")), ending, size)
    except _BAD_SYNTAX:
        return None


def absolute(playlist_url: str, uri: str) -> str:
    try:
        return urljoin(playlist_url, uri)
    except ValueError:
        raise _refusal(playlist_url, "names an invalid URL") from None


def _renditions(parsed: dict[str, Any], url: str) -> list[Rendition]:
    if len(parsed["playlists"]) > MAX_RENDITIONS:
        raise _refusal(url, f"lists more than {MAX_RENDITIONS} renditions")
    renditions = []
    for variant in parsed["playlists"]:
        info = variant["stream_info"]
        codecs = [codec.strip().lower() for codec in info.get("codecs", "").split(",")]
        video_codecs = [codec for codec in codecs if not codec.startswith(_AUDIO_CODECS)]
        width, height = map(int, info.get("resolution", "0x0").strip('"').lower().split("x"))
        fps = info.get("frame_rate", 0)
        if video_codecs or height:
            rendition = Rendition(
                url=absolute(url, variant["uri"]),
                width=width,
                height=height,
                fps=fps if 0 < fps < 1000 else 0,
                bandwidth=info.get("bandwidth", 0),
                codec=next(iter(video_codecs), ""),
            )
            renditions.append(rendition)
    if not renditions:
        raise _refusal(url, "lists no video")
    return renditions


def _extended(old: MediaPlaylist, parsed: dict[str, Any], ending: bytes, size: int) -> MediaPlaylist:
    url, last = old.url, old.segments[-1] if old.segments else None
    if any(key and key.get("method") != "NONE" for key in parsed["keys"]):
        raise _refusal(url, "is encrypted")
    finished = parsed["is_endlist"] or parsed["playlist_type"] == "vod"
    if not finished and not parsed["playlist_type"] and parsed["media_sequence"]:
        raise _refusal(url, "is a live stream that drops its old segments, so it has no fixed times")
    segments: list[Segment] = []
    position, next_offset, init = (last.end, sum(last.media.byte_range or ()), last.init) if last else (0.0, 0, None)
    for entry in parsed["segments"]:
        if "uri" not in entry:  # a growing playlist, caught between two lines
            continue
        end = position + entry["duration"]
        if not position <= end <= LONGEST_VIDEO_SECONDS:
            raise _refusal(url, f"has a negative duration, or lasts over {LONGEST_VIDEO_SECONDS // 3600} hours")
        media = Resource(entry["uri"], _byte_range(entry.get("byterange"), next_offset))
        next_offset = sum(media.byte_range or ())
        section = entry.get("init_section")
        init = Resource(section["uri"], _byte_range(section.get("byterange"), 0)) if section else init
        if end > position:
            segments.append(Segment(position, end, media, init, bool(entry.get("discontinuity"))))
        position = end
    cuts = (*old.cuts, *(segment.start for segment in segments if segment.discontinuity))
    ends_with_segment = (
        bool(segments) and ending.endswith(b"\n") and ending.rstrip().endswith(segments[-1].media.uri.encode())
    )
    last_entry = ending[ending.rfind(b"#EXTINF") :] if ends_with_segment else b""
    return MediaPlaylist(
        url, old.segments.followed_by(segments), finished, cuts, size, last_entry, parsed["playlist_type"] == "vod"
    )


def _byte_range(text: str | None, default_offset: int) -> tuple[int, int] | None:
    if not text:
        return None
    length_text, _, offset_text = text.strip('"').partition("@")
    offset, length = int(offset_text or default_offset), int(length_text)
    if offset < 0 or length <= 0:
        raise ValueError(text)
    return offset, length


def _refusal(url: str, problem: str) -> SfotError:
    return SfotError(ErrorKind.DECODE, f"{shown(url)} {problem}")
