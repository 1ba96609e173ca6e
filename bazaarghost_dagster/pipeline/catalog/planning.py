"""Which seconds of a VOD are still to scan, and how they are cut into chunks. Pure rules."""

from collections.abc import Iterable, Sequence

from bazaarghost_dagster.base.records import Span, subtract

# A stream's next chunk is planned so long before it begins, which leaves time for a failed call to be repeated.
LEAD_SECONDS = 180


def plan(segments: Iterable[Span], planned: Iterable[Span], window: int) -> list[Span]:
    """Cut the segments, less what is already planned, on a grid of `window` seconds."""
    return [
        Span(max(start, line), min(end, line + window))
        for start, end in subtract(segments, planned)
        for line in range(start // window * window, end, window)
    ]


def with_future(segments: Sequence[Span], recorded: int, window: int) -> list[Span]:
    """For a VOD that is recording. If the game is still on, it is taken to go on to a line of the grid."""
    line = ((recorded + LEAD_SECONDS) // window + 1) * window
    return [Span(start, line if end >= recorded else end) for start, end in segments]
