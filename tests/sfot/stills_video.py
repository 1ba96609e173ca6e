"""A video of given pictures, which needs no encoding."""

import av
import cv2

from tests.support.screens import DrawnTrack, DrawnVideo


class StillsTrack(DrawnTrack):
    def __init__(self, duration, height, stills):
        super().__init__([], duration, height)
        size = (height * 16 // 9 // 4 * 4, height)
        scaled = {since: cv2.resize(rgb, size, interpolation=cv2.INTER_AREA) for since, rgb in stills.items()}
        self._frames = {since: av.VideoFrame.from_ndarray(rgb, "rgb24") for since, rgb in scaled.items()}

    def _picture(self, time):
        return self._frames[max(since for since in self._frames if since <= time)]


class StillsVideo(DrawnVideo):
    """`stills` maps each time to the RGB picture shown from then on. The scout sees `scouted` over those."""

    def __init__(self, duration, stills, scouted=None):
        self.duration = duration
        self.scout = StillsTrack(duration, 160, stills | (scouted or {}))
        self.reader = StillsTrack(duration, 480, stills)
