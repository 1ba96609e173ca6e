"""Makes half an hour of video with sparse keyframes from one fight of a reel, by FFmpeg.

Only the fight is encoded. The group of pictures before it is repeated to fill a day, and the day to fill the half hour.
"""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

HALF_HOUR, DAY_SECONDS = 1800, 237
BEFORE_PLATE, AFTER_RESULT = 17, 36
# Stills cost a decoder and an encoder next to nothing, so grain and a moving webcam are added.
LIVELY = (
    "[0:v]trim=start={begins},setpts=PTS-STARTPTS,fps={fps},scale=-2:{height}:flags=fast_bilinear[game];"
    "testsrc2=s={cam}x{cam}:r={fps}[cam];[game][cam]overlay=W-w:0:shortest=1,noise=c0s=4:c0f=t"
)


@dataclass(frozen=True)
class Encoding:
    height: int
    fps: int
    group_frames: int
    kilobits: int
    muxing: str

    @property
    def group_seconds(self) -> float:
        return self.group_frames / self.fps


DASH = "-f mp4 -movflags dash+global_sidx+frag_keyframe"
ENCODINGS = {
    "240p.mp4": Encoding(240, 30, 160, 250, DASH),
    "480p.mp4": Encoding(480, 30, 160, 1000, DASH),
    "1080p60.mkv": Encoding(1080, 60, 250, 6000, "-f matroska"),
}


class Recording(NamedTuple):
    path: Path
    labels: list[dict]


def write_recording(folder: Path, reel: Path, name: str) -> Recording:
    """What is already in the folder is kept."""
    encoding, parts = ENCODINGS[name], folder / f"{name}.parts"
    fights = json.loads((reel / "labels.json").read_text())["matchups"]
    fight = min((each for each in fights if each["start"] > BEFORE_PLATE), key=lambda f: f["decided"] - f["start"])
    begins = int(fight["start"] - BEFORE_PLATE)
    count = int((fight["decided"] + AFTER_RESULT - begins) / encoding.group_seconds)
    groups = [f"{index}.mp4" for index in range(1, count)]  # the encoder starves its very first keyframe
    if not (parts / groups[-1]).exists():
        _encode(next(reel.glob("480p*/*.m3u8")), parts, encoding, begins, count)
    # Each day is a group longer than the last, so that the fights do not keep step with anything.
    order, labels = [], []
    while len(order) * encoding.group_seconds < HALF_HOUR:
        order += groups[:1] * (round(DAY_SECONDS / encoding.group_seconds) - len(groups) - 3 + len(labels))
        shift = (len(order) - 1) * encoding.group_seconds - begins
        labels.append(fight | {"start": fight["start"] + shift, "decided": fight["decided"] + shift})
        order += groups
    if not (folder / name).exists():
        (parts / "list").write_text("".join(f"file {each}\nduration {encoding.group_seconds:.6f}\n" for each in order))
        _ffmpeg(parts, f"-f concat -i list -t {HALF_HOUR} -c copy {encoding.muxing}", (folder / name).resolve())
    return Recording(folder / name, [label for label in labels if label["start"] < HALF_HOUR])


def _encode(playlist: Path, folder: Path, encoding: Encoding, begins: int, count: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    picture = LIVELY.format(begins=begins, fps=encoding.fps, height=encoding.height, cam=encoding.height // 8 * 2)
    rate = f"-b:v {encoding.kilobits}k -maxrate {2 * encoding.kilobits}k -bufsize {4 * encoding.kilobits}k"
    _ffmpeg(
        folder,
        f"-t {begins + (count + 1) * encoding.group_seconds} -i",
        playlist.resolve(),
        f"-filter_complex {picture}",
        f"-an -frames:v {count * encoding.group_frames} -c:v libx264 -preset superfast {rate}",
        f"-x264-params keyint={encoding.group_frames}:scenecut=0:mbtree=1:rc-lookahead=10",
        "-f segment -segment_time 1 -reset_timestamps 1 %d.mp4",
    )


def _ffmpeg(folder: Path, *parts: str | Path) -> None:
    words = [word for part in parts for word in (part.split() if isinstance(part, str) else [part])]
    subprocess.run(["ffmpeg", "-v", "error", "-nostdin", "-y", *words], cwd=folder, check=True)
