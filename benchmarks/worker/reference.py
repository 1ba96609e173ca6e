"""The plain method that costs are compared with: reference.py FOOTAGE MASTER_URL.

The method is that of the earlier Bazaar Ghost project: look for a rank's emblem in one fixed box of every 480p
keyframe, and give what stands beside it to a general OCR. Only the current emblems are known to it. It shares no code
with the worker, so tuning one cannot move the other.
"""

import argparse
import json
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

import av
import cv2
import m3u8
import numpy as np
from rapidocr import RapidOCR

RENDITION_HEIGHT = 480
BOX = np.s_[350 : 350 + 54, 488 : 488 + 298]
EMBLEM_HEIGHT = 53
LEAST_CORRELATION = 0.5
RANKS = ("bronze", "silver", "gold", "diamond", "legend")
# Idle threads and a strip enlarged to 736 px, RapidOCR's defaults, would make the method look dearer than it is.
OCR_SETTINGS = {
    "EngineConfig.onnxruntime.intra_op_num_threads": 1,
    "EngineConfig.onnxruntime.inter_op_num_threads": 1,
    "Det.limit_type": "max",
    "Global.use_cls": False,
    "Global.log_level": "error",
}


@dataclass(frozen=True)
class Sighting:
    time: float
    rank: str
    correlation: float
    beside: np.ndarray  # the part of the box to the emblem's right


class Emblem:
    def __init__(self, footage: Path, rank: str) -> None:
        artwork = cv2.imdecode(np.fromfile(footage / "emblems" / f"{rank}.png", np.uint8), cv2.IMREAD_UNCHANGED)
        self._rank = rank
        self._width = round(artwork.shape[1] * EMBLEM_HEIGHT / artwork.shape[0])
        *colours, alpha = cv2.split(cv2.resize(artwork, (self._width, EMBLEM_HEIGHT), interpolation=cv2.INTER_AREA))
        self._colours, self._opaque = cv2.merge(colours), (alpha >= 128).astype(np.uint8)

    def best_fit(self, time: float, box: np.ndarray) -> Sighting:
        surface = cv2.matchTemplate(box, self._colours, cv2.TM_CCOEFF_NORMED, mask=self._opaque)
        by_column = np.where(np.isfinite(surface), surface, 0).max(axis=0)  # a flat patch divides by zero
        column = int(by_column.argmax())
        return Sighting(time, self._rank, float(by_column[column]), box[:, column + self._width :])


def keyframe_boxes(master_url: str) -> Iterator[tuple[float, np.ndarray]]:
    by_height = {each.stream_info.resolution[1]: each.absolute_uri for each in m3u8.load(master_url).playlists}
    height = RENDITION_HEIGHT if RENDITION_HEIGHT in by_height else max(by_height)
    with av.open(by_height[height]) as rendition:
        video = rendition.streams.video[0]
        video.codec_context.skip_frame = "NONKEY"
        video.codec_context.thread_count = 1
        for frame in rendition.decode(video):
            picture = frame.to_ndarray(width=852, height=RENDITION_HEIGHT, format="bgr24")
            yield float((frame.pts - video.start_time) * video.time_base), picture[BOX]


def screen_openings(master_url: str, emblems: list[Emblem]) -> Iterator[Sighting]:
    """A screen is an unbroken run of keyframes with an emblem."""
    likeliest = (
        max((emblem.best_fit(time, box) for emblem in emblems), key=lambda fit: fit.correlation)
        for time, box in keyframe_boxes(master_url)
    )
    for is_screen, run in groupby(likeliest, lambda fit: fit.correlation >= LEAST_CORRELATION):
        if is_screen:
            yield next(run)


def describe(sighting: Sighting, ocr: RapidOCR) -> dict[str, object]:
    """Of several texts beside the emblem, the surest is taken for the name."""
    page = ocr(np.ascontiguousarray(sighting.beside)) if sighting.beside.size else None
    readings = zip(page.scores, page.txts, strict=True) if getattr(page, "txts", None) else ()
    confidence, name = max(readings, default=(0, None))
    return {
        "type": "detection",
        "time": round(sighting.time, 3),
        "name": name,
        "state": "complete" if name else "unreadable",
        "rank": sighting.rank,
        "confidence": float(confidence),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("footage", type=Path)
    parser.add_argument("master_url")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    ocr = RapidOCR(params=OCR_SETTINGS)
    for sighting in screen_openings(arguments.master_url, [Emblem(arguments.footage, rank) for rank in RANKS]):
        print(json.dumps(describe(sighting, ocr)), flush=True)


if __name__ == "__main__":
    main()
