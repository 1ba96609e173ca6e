"""How long to wait before trying again. In SQL, `control.backoff` is the same rule."""

_MOST_DOUBLINGS = 30


def backoff(failures: int, first: float, longest: float) -> float:
    """Seconds: none without a failure, `first` after one, and twice as long after each further one."""
    return min(first * 2.0 ** min(failures - 1, _MOST_DOUBLINGS), longest) if failures > 0 else 0
