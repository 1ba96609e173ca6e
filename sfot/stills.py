"""Whole frames for a person to look at."""

import base64

import cv2

from sfot.records import Still
from sfot.video import Frame
from sfot.vision.geometry import FRAME_HEIGHT

_QUALITY = 80  # an emblem can still be cut from it, and a name read


def still_of(frame: Frame) -> Still:
    """At most as tall as a 480p frame."""
    picture = frame.picture
    height = min(picture.height, FRAME_HEIGHT)
    width = round(picture.width * height / picture.height)
    pixels = picture.reformat(width, height, "bgr24", interpolation="AREA", threads=1).to_ndarray()
    _, encoded = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])
    return Still(time=round(frame.time, 2), jpeg=base64.b64encode(encoded.tobytes()).decode())
