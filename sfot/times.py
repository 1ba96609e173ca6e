"""Times as people write them."""

import re

LONGEST_VIDEO_SECONDS = 7 * 24 * 3600

_SECONDS = r"\d{1,9}(?:\.\d+)?"
_UNITS = re.compile(rf"(?:(\d{{1,9}})h)?(?:(\d{{1,9}})m)?(?:({_SECONDS})s?)?", re.ASCII)
_CLOCK = re.compile(r"(?:(\d{1,9}):(?=[0-5]?\d:))?(\d{1,9}):([0-5]?\d(?:\.\d+)?)", re.ASCII)


def parse_time(text: str) -> float:
    """Seconds, from `3723`, `1h2m3s` or `1:02:03`."""
    match = _UNITS.fullmatch(text.strip().lower()) or _CLOCK.fullmatch(text.strip())
    if not match or not any(match.groups()):
        raise ValueError(f"{text!r} is not a time: write seconds, 1h2m3s or 1:02:03")
    hours, minutes, seconds = (float(part or 0) for part in match.groups())
    return hours * 3600 + minutes * 60 + seconds
