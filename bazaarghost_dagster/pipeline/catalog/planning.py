"""Which seconds of a VOD are still to scan, and how they are cut into chunks. Pure rules."""

from collections.abc import Iterable

from bazaarghost_dagster.base.records import Span, subtract


def plan(
    segments: Iterable[Span], planned: Iterable[Span], window: int, settled_until: int | None = None
) -> list[Span]:
    """Cut the segments, less what is already planned, on a grid of `window` seconds.

    While a VOD is recording, `settled_until` is its length less the safety margin, and pieces that reach past it wait.
    """
    pieces = [
        Span(max(start, line), min(end, line + window))
        for start, end in subtract(segments, planned)
        for line in range(start // window * window, end, window)
    ]
    return [piece for piece in pieces if settled_until is None or piece.end <= settled_until]


def seconds_until_due(segments: Iterable[Span], recorded: int, window: int, margin: int) -> int:
    """How much longer a VOD must record before its next piece can be planned."""
    settled_until = recorded - margin
    next_line = (max(settled_until, 0) // window + 1) * window
    closed_ends = [segment.end for segment in segments if settled_until < segment.end < recorded]
    return min([next_line, *closed_ends]) - settled_until
