"""What opening any source gives."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from sfot.media.groups import GroupSource
from sfot.media.recording import Recording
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
    recording: Recording | None = None  # only playlists grow; `info` stays as it was at the opening
    may_be_edited: bool = True  # so cut where nothing says it

    @property
    def duration(self) -> float:
        return round(self.recording.duration, 3) if self.recording else self.info.duration

    @property
    def finished(self) -> bool:
        return self.recording.finished if self.recording else self.info.finished

    @property
    def cuts(self) -> tuple[float, ...]:
        return self.recording.cuts if self.recording else ()

    @property
    def is_growing(self) -> bool:
        return self.recording is not None and self.recording.is_growing

    @property
    def overdue_seconds(self) -> float:
        return self.recording.overdue_seconds if self.recording else 0

    def follow(self) -> None:
        if self.recording:
            self.recording.follow()

    def forget_before(self, time: float) -> None:
        self.scout.forget_before(time)
        self.reader.forget_before(time)

    def wait_for_more(self) -> None:
        if self.recording:
            self.recording.poll()


def open_tracks(
    scout: Rendition,
    reader: Rendition,
    renditions: Sequence[Rendition],
    source: Callable[[Rendition], GroupSource],
    duration: Callable[[], float],
    settings: Settings,
) -> tuple[SampledTrack, SampledTrack]:
    """The scout's track and the reader's. `source` opens a rendition, and gives the same object if asked again."""

    def track(chosen: Rendition) -> SampledTrack:
        others = stand_ins_for(chosen, renditions, for_reading=chosen == reader)
        return SampledTrack(chosen.name, source(chosen), duration, settings, [partial(source, each) for each in others])

    legible = track(reader)
    return legible if scout == reader else track(scout), legible
