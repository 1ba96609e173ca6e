"""Write a VOD of our own drawing, laid out as Twitch serves one: a master playlist and a folder per rendition."""

import math
import random
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np

from bazaarghost_dagster.demo.cards import Row, draw_art
from bazaarghost_dagster.demo.clock import ClockFace, with_clock
from bazaarghost_dagster.demo.drawing import draw_fight, draw_gameplay, draw_matchup
from bazaarghost_dagster.demo.packing import MP3, TICKS, CodedPicture, Packer
from bazaarghost_dagster.demo.runs import SCREEN_SECONDS, Scene, boards_at, face_at

SEGMENT_SECONDS = 10
KEYFRAME_SECONDS = 2
FADE_SECONDS = 0.5
FIRST_PTS_SECONDS = 61
DISTINCT_BOARDS = 4
PLAYLIST = "index-dvr.m3u8"


class _Look(NamedTuple):
    """What one frame shows: a board with its clock, and how far a scene has faded in over it."""

    board: int | tuple[Row, Row]  # one of the decorative boards, or a fight's cards
    face: ClockFace | None
    scene: Scene | None = None
    opacity: float = 0.0


def write_vod(
    folder: Path,
    seconds: int,
    matchups: Sequence[Scene],
    *,
    heights: Sequence[int] = (160, 480),
    fps: int = 10,
    seed: int = 0,
) -> Path:
    """Return the path of the master playlist, which is written last."""
    painter = _Painter(_size(max(heights)), seed)
    groups = _groups_of_pictures(seconds, matchups, fps, seed)
    master = ["#EXTM3U"]
    for height in heights:
        name = f"{height}p{fps}"
        written = _write_rendition(folder / name, _encode(groups, painter, _size(height), fps), fps)
        master += [
            f'#EXT-X-STREAM-INF:BANDWIDTH={written * 8 // seconds},CODECS="avc1.64001F,mp4a.40.2",'
            f'RESOLUTION={_size(height)[0]}x{height},FRAME-RATE={fps}.000,STABLE-VARIANT-ID="{name}"',
            f"{name}/{PLAYLIST}",
        ]
    path = folder / "master.m3u8"
    path.write_text("\n".join(master) + "\n")
    return path


def _size(height: int) -> tuple[int, int]:
    return height * 16 // 9 // 4 * 4, height


def _groups_of_pictures(seconds: int, scenes: Sequence[Scene], fps: int, seed: int) -> list[tuple[_Look, ...]]:
    rng = random.Random(seed)
    boards = [rng.randrange(DISTINCT_BOARDS) for _ in range(math.ceil(seconds / SEGMENT_SECONDS))]
    ordered = sorted(scenes, key=lambda scene: scene.time)
    faces = [face_at(ordered, second) for second in range(seconds)]
    shown = [boards_at(ordered, second) or boards[second // SEGMENT_SECONDS] for second in range(seconds)]
    looks = [_Look(shown[index // fps], faces[index // fps]) for index in range(seconds * fps)]
    for scene in scenes:
        end = scene.time + SCREEN_SECONDS
        for index in range(max(0, math.ceil(scene.time * fps)), min(len(looks), math.ceil(end * fps))):
            opacity = min(1.0, (index / fps - scene.time) / FADE_SECONDS, (end - index / fps) / FADE_SECONDS)
            looks[index] = _Look(looks[index].board, None, scene, opacity)
    length = KEYFRAME_SECONDS * fps
    return [tuple(looks[start : start + length]) for start in range(0, len(looks), length)]


class _Painter:
    def __init__(self, size: tuple[int, int], seed: int) -> None:
        self._size = size
        self._seed = seed
        self._drawn: dict[int | Scene | tuple[Row, Row], cv2.typing.MatLike] = {}

    def paint(self, look: _Look, size: tuple[int, int]) -> av.VideoFrame:
        rgb = self._draw(look.board)
        if look.face:
            rgb = with_clock(np.asarray(rgb, np.uint8), look.face)
        if look.scene:
            rgb = cv2.addWeighted(self._draw(look.scene), look.opacity, rgb, 1 - look.opacity, 0)
        scaled = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA).astype("uint8", copy=False)
        return av.VideoFrame.from_ndarray(scaled, "rgb24").reformat(format="yuv420p")

    def _draw(self, subject: int | Scene | tuple[Row, Row]) -> cv2.typing.MatLike:
        if subject not in self._drawn:
            if isinstance(subject, Scene):
                seed = self._seed + round(subject.time)
                self._drawn[subject] = draw_matchup(subject.name, subject.rank, seed, self._size)
            elif isinstance(subject, int):
                self._drawn[subject] = draw_gameplay(self._seed * DISTINCT_BOARDS + subject, self._size)
            else:
                rows = [[(place, draw_art(place.card.name)) for place in row if place.card] for row in subject]
                self._drawn[subject] = draw_fight(rows, self._seed, self._size)
        return self._drawn[subject]


def _encode(
    groups: Sequence[tuple[_Look, ...]], painter: _Painter, size: tuple[int, int], fps: int
) -> Iterator[CodedPicture]:
    """Encode each distinct group of pictures once, and repeat its packets under new timestamps."""
    keyint = KEYFRAME_SECONDS * fps
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt = *size, "yuv420p"
    encoder.framerate, encoder.time_base = Fraction(fps), Fraction(1, fps)
    # Zero latency makes the encoder give one packet for each frame at once, so groups never mix.
    encoder.options = {
        "preset": "superfast",
        "tune": "zerolatency",
        "x264-params": f"keyint={keyint}:min-keyint={keyint}:scenecut=0:qp=26:threads=1",
    }
    encoded: dict[tuple[_Look, ...], list[bytes]] = {}
    frames_encoded, position = 0, FIRST_PTS_SECONDS * fps
    for group in groups:
        if group not in encoded:
            pictures = {look: painter.paint(look, size) for look in set(group)}
            encoded[group] = []
            for look in group:
                pictures[look].pts, pictures[look].time_base = frames_encoded, Fraction(1, fps)
                encoded[group] += map(bytes, encoder.encode(pictures[look]))
                frames_encoded += 1
        for index, data in enumerate(encoded[group]):
            ticks = position * TICKS // fps
            yield CodedPicture(data, ticks, ticks, is_key=index == 0)
            position += 1


def _write_rendition(folder: Path, pictures: Iterator[CodedPicture], fps: int) -> int:
    """Return the bytes of its segments."""
    folder.mkdir(parents=True, exist_ok=True)
    # Not AAC, which FFmpeg 5 cannot copy from MPEG-TS into piped Matroska, the way to mimic a recording in progress.
    packer, written, entries = Packer(sound=MP3), 0, list[str]()
    while segment := list(islice(pictures, SEGMENT_SECONDS * fps)):
        name = f"{len(entries)}.ts"
        written += (folder / name).write_bytes(packer.segment(segment, len(segment) * TICKS // fps))
        entries.append(f"#EXTINF:{len(segment) / fps:.3f},\n{name}")
    head = ["#EXTM3U", "#EXT-X-VERSION:3", f"#EXT-X-TARGETDURATION:{SEGMENT_SECONDS}"]
    head += ["#EXT-X-MEDIA-SEQUENCE:0", "#EXT-X-PLAYLIST-TYPE:EVENT"]
    (folder / PLAYLIST).write_text("\n".join([*head, *entries, "#EXT-X-ENDLIST", ""]))
    return written
