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
    cuts: tuple[float, ...] = ()  # where the playlist says that the stream broke off
    may_be_edited: bool = True  # so cut where nothing says it

    @property
    def duration(self) -> float:
        return self.info.duration
