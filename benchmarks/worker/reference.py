"""The plain method that costs are compared with: reference.py FOOTAGE MASTER_URL.

FFmpeg fetches all of 480p and decodes its keyframes; each is searched in a fixed box for the five current emblems,
and the first hit of a screen goes through RapidOCR's text detector and recogniser.
"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urljoin

import cv2
import m3u8
import numpy as np
from rapidocr import RapidOCR

LEFT, TOP, WIDE, TALL = 488, 350, 298, 54
INTERVAL, QUIET_SECONDS, MIN_MATCH = 2, 10, 0.5


def boxes(master_url: str) -> Iterator[np.ndarray]:
    variant = next(each for each in m3u8.load(master_url).playlists if each.stream_info.resolution[1] == 480)
    source = ["-skip_frame", "nokey", "-i", urljoin(master_url, variant.uri)]
    output = ["-vf", f"fps=1/{INTERVAL},crop={WIDE}:{TALL}:{LEFT}:{TOP}", "-pix_fmt", "bgr24", "-f", "rawvideo", "-"]
    with subprocess.Popen(["ffmpeg", "-loglevel", "error", *source, *output], stdout=subprocess.PIPE) as ffmpeg:
        for data in iter(lambda: ffmpeg.stdout.read(WIDE * TALL * 3), b""):
            yield np.frombuffer(data, np.uint8).reshape(TALL, WIDE, 3)


def main(footage: Path, master_url: str) -> None:
    emblems = {}
    for rank in ("bronze", "silver", "gold", "diamond", "legend"):
        art = cv2.imread(str(footage / "emblems" / f"{rank}.png"), cv2.IMREAD_UNCHANGED)
        zoom = (TALL - 1) / len(art)
        art = cv2.resize(art, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
        emblems[rank] = np.ascontiguousarray(art[..., :3]), np.sign(art[..., 3])
    engine = RapidOCR(params={"Global.log_level": "error", "Global.use_cls": False, "Det.limit_side_len": 64})
    quiet_until = 0
    for index, box in enumerate(boxes(master_url)):
        rows = {
            rank: np.nan_to_num(cv2.matchTemplate(box, art, cv2.TM_CCOEFF_NORMED, mask=mask), posinf=0).max(0)
            for rank, (art, mask) in emblems.items()
        }
        rank, time = max(rows, key=lambda rank: rows[rank].max()), index * INTERVAL
        if rows[rank].max() < MIN_MATCH or time < quiet_until:
            continue
        quiet_until = time + QUIET_SECONDS
        after_emblem = min(WIDE - 50, rows[rank].argmax() + emblems[rank][0].shape[1])
        text = engine(box[12:42, after_emblem:].copy())
        if getattr(text, "txts", None):
            best = int(np.argmax(text.scores))
            name, confidence = re.sub("[^A-Za-z0-9_.-]", "", text.txts[best]), float(text.scores[best])
            line = {"time": time, "name": name, "state": "complete", "rank": rank, "confidence": confidence}
            print(json.dumps({"type": "detection", **line}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
