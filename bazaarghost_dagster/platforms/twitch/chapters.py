"""Find the stretches of a VOD that show a game, from its chapters and its playlist."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from bazaarghost_dagster.base.records import Lookup, Segments, Span, subtract
from bazaarghost_dagster.platforms.base import PlatformError
from bazaarghost_dagster.platforms.twitch.gql import Gql
from bazaarghost_dagster.platforms.twitch.playback import recording_of

NOT_FOUND = "Twitch does not know this VOD."
NO_CHAPTERS = "Twitch gives null for this VOD's chapters."
BLANK = "Twitch names no game for some or all of this VOD."
# After so many lookups without chapters, the VOD's game stands for all of it.
TRIES_FOR_CHAPTERS = 3


@dataclass(frozen=True)
class _Length:
    seconds: int
    recording: bool
    is_settled: bool = True
    is_measured: bool = False


def look_up(
    gql: Gql, vod_id: str, listed_duration: int, game: str | None, tries: int = 1, *, measure: bool = True
) -> Lookup:
    """With no `game`, all of the VOD counts. Without `measure`, a length that Twitch states is believed."""
    details = gql.video(vod_id)
    if details is None:
        return Lookup(Segments(vod_id, "unknown", NOT_FOUND), "failed", "missing", is_measured=False)
    chapters = [(chapter.start, game in (None, chapter.game_id)) for chapter in details.chapters]
    problem = BLANK if game and any(chapter.game_id is None for chapter in details.chapters) else None
    if game and not details.has_chapters and tries < TRIES_FOR_CHAPTERS:
        chapters, problem = [(0, False)], NO_CHAPTERS
    length = _Length(details.length or listed_duration, details.recording)
    if (measure or not length.seconds) and (problem or any(wanted for _, wanted in chapters)):
        length = _by_playlist(gql, vod_id, length)
    spans = tuple(game_spans(chapters, length.seconds))
    found = Segments(
        vod_id,
        "confirmed" if spans else "unknown" if problem else "none",
        problem,
        length.seconds,
        length.recording,
        spans,
    )
    is_sure = length.is_settled and not problem and (details.has_chapters or not game)
    return Lookup(
        found,
        "sure" if is_sure else "doubtful",
        "garbled" if problem == NO_CHAPTERS else None,
        is_measured=length.is_measured,
    )


def game_spans(chapters: Iterable[tuple[float, bool]], length: int) -> list[Span]:
    """Join the chapters marked true. Each ends where the next starts, as Twitch's durations are unreliable."""
    ordered = sorted(chapters, key=lambda chapter: chapter[0])
    edges = [min(max(int(start), 0), length) for start, _ in ordered] + [length]
    other_games = [(edges[index], edges[index + 1]) for index, (_, wanted) in enumerate(ordered) if not wanted]
    holes = [(start, end) for start, end in other_games if start < end]
    return [Span(*span) for span in subtract([(edges[0], length)], holes)]


def _by_playlist(gql: Gql, vod_id: str, by_api: _Length) -> _Length:
    """The playlist overrules the API."""
    stated, recording = by_api.seconds, by_api.recording
    try:
        held = recording_of(gql, vod_id)
    except PlatformError:
        if not stated and not recording:
            raise
        return replace(by_api, is_settled=False)
    if held is None:
        if not stated and not recording:
            raise PlatformError(f"Twitch gives neither a length nor a playlist for VOD {vod_id}.")
        return by_api
    if recording or (not stated and not held.finished):
        return _Length(int(held.seconds), recording=True, is_measured=True)
    # The API rounds, and its figure is kept so that a chunk's key does not depend on which of the two was asked.
    seconds = stated if abs(held.seconds - stated) < 2 else math.ceil(held.seconds)
    if held.finished:
        return _Length(seconds, recording=False, is_settled=seconds >= stated, is_measured=True)
    # A playlist can lag for minutes after the stream has ended.
    return _Length(max(seconds, stated), recording=False, is_settled=False, is_measured=seconds >= stated)
