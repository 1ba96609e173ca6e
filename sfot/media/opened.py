"""What opening any source gives."""

from dataclasses import dataclass

from sfot.media.track import SampledTrack
from sfot.records import VideoInfo


@dataclass(frozen=True)
class SourceVideo:
    """A `sfot.video.Video`, with what the source says about itself."""

    info: VideoInfo
    scout: SampledTrack
    reader: SampledTrack

    @property
    def duration(self) -> float:
        return self.info.duration
