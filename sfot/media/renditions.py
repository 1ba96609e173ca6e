"""Choose among a video's renditions, by what they are and never by what they are called."""

from collections.abc import Sequence
from dataclasses import dataclass

LEGIBLE_HEIGHT = 360
MAX_RENDITIONS_TRIED = 6
_HEIGHT_TOLERANCE = 0.95  # 852x478 is 480p, and YouTube's 144p is not 160p


@dataclass(frozen=True, kw_only=True)
class Rendition:
    url: str
    width: int = 0  # 0 wherever the source does not say
    height: int = 0
    fps: float = 0
    bandwidth: float = 0
    codec: str = ""

    @property
    def name(self) -> str:
        return f"{self.height}p{round(self.fps) or ''}" if self.height else "source"

    @property
    def identity(self) -> tuple[int, int, float, str]:
        """What stays the same when the source is resolved again."""
        return self.width, self.height, self.fps, self.codec


def stand_ins_for(chosen: Rendition, renditions: Sequence[Rendition], *, for_reading: bool) -> list[Rendition]:
    """The others that may fill its holes, best first. A name is never read from a blur."""
    others = (each for each in by_preference(renditions, f"{chosen.height}p") if each != chosen)
    return [each for each in others if not for_reading or each.height >= LEGIBLE_HEIGHT][:MAX_RENDITIONS_TRIED]


def by_preference(renditions: Sequence[Rendition], wanted: str) -> list[Rendition]:
    """Best fit first: the smallest that is at least as tall as `wanted` (`480p`, `720p60`), then the tallest below.

    Portrait renditions are crops or rearrangements of the picture, so they count only when there is nothing else.
    """
    usable = [rendition for rendition in renditions if rendition.width >= rendition.height] or renditions
    height_text, _, fps_text = {"best": "99999p", "worst": "0p"}.get(wanted, wanted).partition("p")

    def misfit(rendition: Rendition) -> tuple[float, ...]:
        tall_enough = rendition.height >= int(height_text) * _HEIGHT_TOLERANCE
        if not rendition.height:
            # Of unknown size: after those known to be tall enough, and the most bits first if reading is the aim.
            return 1, -rendition.bandwidth if int(height_text) >= LEGIBLE_HEIGHT else rendition.bandwidth
        return (
            0 if tall_enough else 2,
            rendition.height if tall_enough else -rendition.height,
            abs(rendition.fps - int(fps_text or 0)),
            not rendition.codec.startswith("avc"),  # the cheapest to decode
            rendition.bandwidth,
        )

    return sorted(usable, key=misfit)
