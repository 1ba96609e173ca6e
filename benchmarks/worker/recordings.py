"""Makes half an hour of video with sparse keyframes from a reel, by FFmpeg.

Where encoding all of it would take too long, its first minutes are repeated.
"""

import json
import math
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

HALF_HOUR, DAY_SECONDS = 1800, 237
BEFORE_PLATE = 20  # seconds; the repeated part ends here, between two fights
# Stills cost a decoder and an encoder next to nothing, so grain and a moving webcam are added.
LIVELY = (
    "[0:v]setpts=PTS-STARTPTS,fps={fps},scale=-2:{height}:flags=fast_bilinear[game];"
    "testsrc2=s={cam}x{cam}:r={fps}[cam];[game][cam]overlay=W-w:0:shortest=1,noise=c0s=4:c0f=t"
)


@dataclass(frozen=True)
class Encoding:
    height: int
    fps: int
    group_frames: int
    kilobits: int
    muxing: str
    encoded_seconds: int = HALF_HOUR  # at least

    @property
    def group_seconds(self) -> float:
        return self.group_frames / self.fps


DASH = "-f mp4 -movflags dash+global_sidx+frag_keyframe"
ENCODINGS = {
    "240p.mp4": Encoding(240, 30, 160, 250, DASH),
    "480p.mp4": Encoding(480, 30, 160, 1000, DASH),
    "1080p60.mkv": Encoding(1080, 60, 250, 6000, "-f matroska", encoded_seconds=420),
}


class Recording(NamedTuple):
    path: Path
    labels: list[dict]


def write_recording(folder: Path, reel: Path, name: str) -> Recording:
    """What is already in the folder is kept."""
    encoding, once = ENCODINGS[name], folder / f"{name}.once.mp4"
    fights = json.loads((reel / "labels.json").read_text())["matchups"]
    ends = (fight["start"] - BEFORE_PLATE for fight in fights)
    groups = next((end for end in ends if end >= encoding.encoded_seconds), HALF_HOUR) // encoding.group_seconds
    seconds = groups * encoding.group_seconds
    if not (folder / name).exists():
        _encode(next(reel.glob("480p*/*.m3u8")), once, encoding, seconds)
        _ffmpeg(folder, f"-stream_loop -1 -i {once.name} -t {HALF_HOUR} -c copy {encoding.muxing} {name}")
        once.unlink()
    labels = [
        fight | {"start": fight["start"] + shift, "decided": fight["decided"] + shift}
        for shift in (seconds * turn for turn in range(math.ceil(HALF_HOUR / seconds)))
        for fight in fights
        if fight["start"] < min(seconds, HALF_HOUR - shift)
    ]
    return Recording(folder / name, labels)


def _encode(playlist: Path, path: Path, encoding: Encoding, seconds: float) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    picture = LIVELY.format(fps=encoding.fps, height=encoding.height, cam=encoding.height // 8 * 2)
    rate = f"-b:v {encoding.kilobits}k -maxrate {2 * encoding.kilobits}k -bufsize {4 * encoding.kilobits}k"
    _ffmpeg(
        path.parent,
        "-i",
        playlist.resolve(),
        f"-filter_complex {picture} -an -frames:v {round(seconds * encoding.fps)} -c:v libx264 -preset superfast",
        f"{rate} -x264-params keyint={encoding.group_frames}:scenecut=0:mbtree=1:rc-lookahead=10 {path.name}",
    )


def _ffmpeg(folder: Path, *parts: str | Path) -> None:
    words = [word for part in parts for word in (part.split() if isinstance(part, str) else [part])]
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", "-y", *words], cwd=folder, check=True)
