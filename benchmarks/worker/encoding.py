"""Encodes one rendition of a reel, in segments packed as Twitch packs them."""

from fractions import Fraction
from pathlib import Path

import av

from bazaarghost_dagster.demo.packing import TICKS, CodedPicture, Packer

FULL_RATE = 30
SEGMENT_SECONDS, KEYFRAME_SECONDS, FINEST_QUANTISER = 10, 2, 29
TWITCH_KILOBITS = {160: 230, 360: 630, 480: 1400, 720: 2300, 1080: 6000}


class Rendition:
    """At `FULL_RATE` it has Twitch's bit rate, and otherwise the fixed `quantiser`."""

    def __init__(self, reel: Path, size: tuple[int, int], fps: int, quantiser: int) -> None:
        self.size, self._fps = size, fps
        self._folder = reel / f"{size[1]}p"
        self._folder.mkdir(parents=True, exist_ok=True)
        self._encoder = av.CodecContext.create("libx264", "w")
        self._encoder.width, self._encoder.height = size
        self._encoder.pix_fmt, self._encoder.framerate = "yuv420p", Fraction(fps)
        self._encoder.time_base = Fraction(1, fps)
        x264 = ":".join(f"{key}={value}" for key, value in _settings(size[1], fps, quantiser).items())
        self._encoder.options = {"preset": "superfast", "x264-params": x264}
        self._packer, self._pictures, self._entries = Packer(), list[CodedPicture](), list[str]()

    def add(self, frame: av.VideoFrame, index: int) -> None:
        frame.pts, frame.time_base = index, self._encoder.time_base
        self._encode(frame)

    def finish(self) -> str:
        """Return its entry in the master playlist."""
        self._encode(None)
        if self._pictures:
            self._write_segment()
        head = ["#EXTM3U", f"#EXT-X-TARGETDURATION:{SEGMENT_SECONDS}", "#EXT-X-PLAYLIST-TYPE:EVENT"]
        (self._folder / "index.m3u8").write_text("\n".join([*head, *self._entries, "#EXT-X-ENDLIST", ""]))
        width, height = self.size
        attributes = f"BANDWIDTH={TWITCH_KILOBITS[height]}000,RESOLUTION={width}x{height}"
        return f"#EXT-X-STREAM-INF:{attributes}\n{height}p/index.m3u8"

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._encoder.encode(frame):
            ticks = packet.pts * TICKS // self._fps
            self._pictures.append(CodedPicture(bytes(packet), ticks, ticks, packet.is_keyframe))
            if len(self._pictures) == SEGMENT_SECONDS * self._fps:
                self._write_segment()

    def _write_segment(self) -> None:
        name, seconds = f"{len(self._entries)}.ts", len(self._pictures) / self._fps
        (self._folder / name).write_bytes(self._packer.segment(self._pictures, round(seconds * TICKS)))
        self._entries.append(f"#EXTINF:{seconds:.3f},\n{name}")
        self._pictures = []


def _settings(height: int, fps: int, quantiser: int) -> dict[str, int | str]:
    regular_keyframes = {"keyint": KEYFRAME_SECONDS * fps, "scenecut": 0, "bframes": 0, "threads": 1}
    if fps != FULL_RATE:
        return regular_keyframes | {"qp": quantiser}
    # Stills need few bits. Cap their quality at a stream's, and let filler make up the bytes that a stream would cost.
    kilobits = TWITCH_KILOBITS[height]
    constant_rate = dict.fromkeys(("bitrate", "vbv-maxrate"), kilobits) | {"vbv-bufsize": KEYFRAME_SECONDS * kilobits}
    return regular_keyframes | constant_rate | {"nal-hrd": "cbr", "qpmin": FINEST_QUANTISER}
