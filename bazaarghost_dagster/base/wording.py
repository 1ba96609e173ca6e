"""Quantities as people say them, and text that is safe to show. A figure that is missing is a dash."""

from datetime import UTC, datetime

MISSING = "-"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return MISSING
    for unit, length, limit in (("s", 1, 90), ("min", 60, 90), ("h", 3600, 48)):
        if abs(seconds) < length * limit:
            return f"{number(seconds / length)} {unit}"
    return f"{number(seconds / 86_400)} days"


def ago(moment: datetime | None) -> str:
    if moment is None:
        return "never"
    seconds = (datetime.now(UTC) - moment).total_seconds()
    if abs(seconds) < 5:
        return "just now"
    return f"{duration(round(seconds))} ago" if seconds > 0 else f"in {duration(round(-seconds))}"


def utc(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def clock(seconds: float) -> str:
    whole = int(seconds)
    return f"{whole // 3600}:{whole // 60 % 60:02}:{whole % 60:02}"


def size(byte_count: float | None) -> str:
    if byte_count is None:
        return MISSING
    return f"{number(byte_count / 1e9)} GB" if byte_count >= 1e9 else f"{number(byte_count / 1e6)} MB"


def number(value: float | None) -> str:
    """One decimal below ten, none above."""
    if value is None:
        return MISSING
    return f"{value:,.0f}" if abs(value) >= 10 else f"{round(value, 1):g}"


def percent(share: float | None) -> str:
    return MISSING if share is None else f"{share:.0%}"


def counted(amount: int, noun: str) -> str:
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def printable(text: str) -> str:
    """A stranger's text, with a space for each line break or control character."""
    return "".join(character if character.isprintable() else " " for character in text)


def one_line(text: str) -> str:
    """The start of a service's answer, fit to quote."""
    return " ".join(printable(text).split())[:200]
