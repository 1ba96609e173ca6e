"""A remote MP4 whose index lists its fragments, as YouTube's do, is read as a playlist of byte ranges.

Each fragment opens on a keyframe, which can then be fetched without the rest.
"""

import io
import struct
from collections.abc import Callable
from dataclasses import replace

from sfot.media import mp4
from sfot.media.listing import Listing
from sfot.media.loader import Loader
from sfot.media.playlist import MediaPlaylist
from sfot.media.ranged import RemoteFile
from sfot.media.recording import Recording
from sfot.media.renditions import Rendition
from sfot.media.segment_list import Resource, Segment, SegmentList
from sfot.media.segments import MAX_INIT_BYTES, MAX_SEGMENT_BYTES, SegmentSource
from sfot.settings import Settings
from sfot.times import LONGEST_VIDEO_SECONDS

_BLOCK_BYTES = 1 << 14  # holds the header, and the index of two hours
_SAME_FILE = ""  # as an address relative to the file's own


def open_fragments(
    rendition: Rendition, loader: Loader, renew: Callable[[], str], settings: Settings
) -> tuple[SegmentSource, float] | None:
    """With its duration. None for a file without such an index. `renew` gives a fresh URL."""
    file = RemoteFile(rendition.url, _BLOCK_BYTES, loader, renew)
    if not (segments := _listed_fragments(file)):
        return None
    playlist = MediaPlaylist(file.url, SegmentList().followed_by(segments), finished=True)
    listing = Listing(playlist, loader, lambda: replace(playlist, url=renew()))
    recording = Recording(listing, listing, loader.fetcher, settings.poll_seconds)
    patient = replace(loader, refusals_pass=True)
    source = SegmentSource(listing, recording, patient, settings.prefetch, rendition.bandwidth, is_one_group_each=True)
    return source, playlist.duration


def _listed_fragments(file: RemoteFile) -> list[Segment]:
    """Empty unless one index, straight after the header, lists the whole file."""
    head = file.read(0, _BLOCK_BYTES)
    boxes = {box.kind: box for box in reversed(list(mp4.boxes(io.BytesIO(head))))}
    header, index = boxes.get(b"moov"), boxes.get(b"sidx")
    if not header or not index or not header.end <= index.start < index.end <= min(MAX_INIT_BYTES, file.size):
        return []
    while len(head) < index.end:
        head += file.read(len(head), _BLOCK_BYTES)
    body = head[index.body : index.end]
    fields = struct.Struct(">8xI4xI2xH" if body.startswith(b"\0") else ">8xI8xQ2xH")
    try:
        timescale, skipped, count = fields.unpack_from(body)
        references = list(struct.iter_unpack(">II4x", body[fields.size :][: 12 * count]))
    except struct.error:
        return []
    # A reference to a further index has its top bit set, and so is too large as well.
    if not timescale or not all(0 < size <= MAX_SEGMENT_BYTES and ticks for size, ticks in references):
        return []
    init, offset, elapsed = Resource(_SAME_FILE, (0, header.end)), index.end + skipped, 0
    segments = []
    for size, ticks in references:
        media = Resource(_SAME_FILE, (offset, size))
        segments.append(Segment(elapsed / timescale, (elapsed + ticks) / timescale, media, init, discontinuity=False))
        offset, elapsed = offset + size, elapsed + ticks
    is_whole = offset == file.size or (offset < file.size and b"mfra" in file.read(offset, 8))
    return segments if is_whole and elapsed / timescale <= LONGEST_VIDEO_SECONDS else []
