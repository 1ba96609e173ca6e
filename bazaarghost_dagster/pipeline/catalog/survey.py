"""What a channel's listing and chapters tell, with no video fetched: its eligible VODs, and the one to preview."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.base.records import Channel, Span, Vod
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.platforms.base import ChannelPlatform, Recording
from sfot.samples import Judgement, Verdict

_VODS_TRIED = 20
_TALLEST_CHEAP_RENDITION = 360


@dataclass(frozen=True)
class Choice:
    vod: Vod
    span: Span
    cost_warning: str | None = None


@dataclass(frozen=True)
class Survey:
    game_seconds: list[tuple[datetime, int]]  # when each eligible VOD began and how much game it has, the latest first
    choice: Choice | Judgement  # what to sample, or why there is nothing


def survey(platform: ChannelPlatform, channel: Channel, seconds: int) -> Survey:
    """It chooses the latest VOD that we may watch and that has so much of the game, or else the one that has most."""
    videos = sorted(platform.list_videos(channel, in_full=False).vods, key=lambda vod: vod.started_at, reverse=True)
    if not videos and not platform.has_chapters:
        return _nothing(Verdict.NO_VODS, "None of this channel's latest videos passes its title filter.")
    if not videos:
        return _nothing(Verdict.NO_VODS, "This channel has no past broadcasts: it may not be saving them.")
    looked_up = [(vod, platform.rough_spans(vod)) for vod in videos]
    if not (eligible := [(vod, spans) for vod, spans in looked_up if spans]):
        if any(spans is None for _, spans in looked_up):
            raise TransientError(f"{platform.service_name} does not say which games this channel's VODs show.")
        return _nothing(Verdict.NO_GAME, f"The game is not in this channel's latest {counted(len(videos), 'VOD')}.")
    if not (choice := _choose(platform, eligible[:_VODS_TRIED], seconds)):
        return _nothing(Verdict.NO_VODS, "This channel's VODs of the game are for subscribers only, or do not play.")
    return Survey([(vod.started_at, sum(map(_length, spans))) for vod, spans in eligible], choice)


def _choose(platform: ChannelPlatform, eligible: list[tuple[Vod, Sequence[Span]]], seconds: int) -> Choice | None:
    """None if all are withheld."""
    has_just_begun = False
    longest = [(vod, max(spans, key=_length)) for vod, spans in eligible]
    for vod, span in sorted(longest, key=lambda each: -min(_length(each[1]), seconds)):
        if held := platform.recording_of(vod):
            recorded = Span(span.start, min(span.end, round(held.seconds)))
            if _length(recorded) >= (1 if held.finished else seconds):
                return Choice(vod, recorded, _cost_warning(held))
            has_just_begun |= not held.finished
    if has_just_begun:
        raise TransientError(f"This channel's only VOD has just begun. Try again when it has {seconds // 60} minutes.")
    return None


def _nothing(verdict: Verdict, reason: str) -> Survey:
    return Survey([], Judgement(verdict, reason, is_sure=True))


def _cost_warning(held: Recording) -> str | None:
    if not held.smallest or held.smallest.height <= _TALLEST_CHEAP_RENDITION:
        return None
    return (
        f"This channel has no transcodes, so it is scanned at {held.smallest.name}: "
        f"about {held.smallest.bandwidth / 8 * 1800 / 1e6:,.0f} MB for each half hour. "
        "Where the game's clock shows, most of that is skipped. Channels with transcodes cost far less."
    )


def _length(span: Span) -> int:
    return span.end - span.start
