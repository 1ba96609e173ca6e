"""What opening any source gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from sfot.media.groups import GroupSource
from sfot.media.renditions import Rendition, stand_ins_for
from sfot.media.track import SampledTrack
from sfot.records import VideoInfo
from sfot.settings import Settings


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


def open_tracks(
    scout: Rendition,
    reader: Rendition,
    renditions: Sequence[Rendition],
    source: Callable[[Rendition], GroupSource],
    duration: float,
    settings: Settings,
) -> tuple[SampledTrack, SampledTrack]:
    """The scout's track and the reader's. `source` opens a rendition, and gives the same object if asked again."""

    def track(chosen: Rendition) -> SampledTrack:
        others = stand_ins_for(chosen, renditions, for_reading=chosen == reader)
        return SampledTrack(chosen.name, source(chosen), duration, settings, [partial(source, each) for each in others])

    legible = track(reader)
    return legible if scout == reader else track(scout), legible
