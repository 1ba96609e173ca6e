"""Where to look and how sure to be, for one streamer's layout. This module imports nothing heavy."""

import json
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Any, Self, get_args

from sfot.errors import ErrorKind, SfotError
from sfot.records import Rank
from sfot.text import read_text

OLD_HUD, CURRENT_HUD = "before-2025-08", "current"
HUD_CHANGED = date(2025, 8, 12)
MAX_FILE_BYTES = 65_536
MAX_TEMPLATES = 20

Region = tuple[float, float, float, float]


@dataclass(frozen=True, kw_only=True)
class Profile:
    """Positions are shares of the frame's width and height. docs/reference/profiles.md explains each field."""

    region: Region = (0.5, 0.57, 0.86, 0.92)  # left, top, right and bottom of where the emblem's centre may be
    scale: float = 1.0
    moved: tuple[float, float] | None = None  # how far right and down a patch took the plate, in shares of the game
    scout_threshold: float = 0.4
    plate_threshold: float = 0.9
    covered_from: float | None = None
    emblems: str | None = None
    templates: Mapping[str, str] = field(default_factory=dict)  # as the files of `emblems`, but in base64
    emblem_threshold: float = 0.75
    hud: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    periods: tuple[Mapping[str, Any], ...] = ()

    @classmethod
    def from_json(cls, content: Mapping[str, Any] | None) -> Self:
        if content is None:
            return cls()
        values = dict(_object(content, "a profile"))
        periods = _periods(values.pop("periods", []))
        versions = _object(values.pop("hud", {}), "a profile's hud")
        if unknown := versions.keys() - {OLD_HUD, CURRENT_HUD}:
            raise _bad(f"a profile's hud versions are {OLD_HUD!r} and {CURRENT_HUD!r}, not {min(unknown)!r}")
        hud = {version: _checked(_object(changes, f"hud {version!r}")) for version, changes in versions.items()}
        return cls(**_checked(values), hud=hud, periods=periods)

    @classmethod
    def from_file(cls, path: Path | None) -> Self:
        return cls.from_json(read_profile(path) if path else None)

    def to_json(self) -> dict[str, Any]:
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        stated = {key: value for key, value in values.items() if value not in (None, {}, ())}
        return dict(json.loads(json.dumps(stated)))

    def at(self, recorded_at: datetime | None) -> Self:
        """The profile for the period and the HUD of that day; an unknown day counts as today."""
        if period := period_on(self.periods, utc_day(recorded_at or datetime.now(UTC))):
            return self.from_json(period["profile"]).at(recorded_at)
        old = recorded_at is not None and recorded_at.date() < HUD_CHANGED
        return replace(self, **self.hud.get(OLD_HUD if old else CURRENT_HUD, {}), hud={}, periods=())

    def regions(self) -> list[Region]:
        """Where to search, in order. The old place stays, as a video may have begun before the patch came."""
        if not self.moved:
            return [self.region]
        moved = shifted(self.region, self.moved[0] * self.scale, self.moved[1] * self.scale)
        return [moved, self.region] if _is_region(moved) else [self.region]

    def parts(self) -> list[Self]:
        """Itself, and what it becomes with each HUD and in each period."""
        dated = [part for period in self.periods for part in self.from_json(period["profile"]).parts()]
        return [self, *(replace(self, **changes) for changes in self.hud.values()), *dated]

    def emblem_folders(self) -> list[str]:
        return list(dict.fromkeys(part.emblems for part in self.parts() if part.emblems))


def shifted(region: Region, across: float, down: float) -> Region:
    """Cut to the frame."""
    left, top, right, bottom = (
        round(min(1, max(0, side + by)), 3) for side, by in zip(region, (across, down) * 2, strict=True)
    )
    return left, top, right, bottom


def utc_day(moment: datetime) -> date:
    return (moment.astimezone(UTC) if moment.tzinfo else moment).date()


def days_of(period: Mapping[str, Any]) -> tuple[date, date]:
    """Its first and last day. An open end reaches as far as dates do."""
    first, last = period.get("from"), period.get("to")
    return date.fromisoformat(first) if first else date.min, date.fromisoformat(last) if last else date.max


def period_on(periods: Iterable[Mapping[str, Any]], day: date) -> Mapping[str, Any] | None:
    """The narrowest that holds the day. Of two as narrow, the one that begins later."""
    holding = {(first, last): each for each in periods for first, last in [days_of(each)] if first <= day <= last}
    return holding[min(holding, key=lambda days: (days[1] - days[0], day - days[0]))] if holding else None


def in_force(profile: Mapping[str, Any] | None, day: date) -> dict[str, Any]:
    """The part of a profile's JSON that videos of that day are read with."""
    undated = dict(profile or {})
    period = period_on(undated.pop("periods", []), day)
    return dict(period["profile"]) if period else undated


def read_profile(path: Path) -> dict[str, Any]:
    """The file's JSON, checked but as written, which is what a result's digest is taken from."""
    try:
        content = json.loads(read_text(path, MAX_FILE_BYTES))
    except json.JSONDecodeError as error:
        raise _bad(f"the profile {path} is not JSON: {_explain(error)}") from None
    except (ValueError, RecursionError):
        raise _bad(f"the profile {path} is not JSON that can be read: it is too deep, or a number too long") from None
    Profile.from_json(_object(content, f"the profile {path}"))
    return dict(content)


def _explain(error: json.JSONDecodeError) -> str:
    """Python blames the bracket that follows a trailing comma, which is often on the next line."""
    before = error.doc[: error.pos].rstrip()
    if before.endswith(",") and error.doc[error.pos :].startswith(("}", "]")):
        return f"line {len(before.splitlines())} has a trailing comma"
    return f"line {error.lineno}, column {error.colno}: {error.msg}"


def _bad(message: str) -> SfotError:
    return SfotError(ErrorKind.USAGE, message)


def _object(value: object, what: str) -> Mapping[str, Any]:
    if not isinstance(value, Mapping):
        raise _bad(f"{what} must be a JSON object")
    return value


def _periods(given: object) -> tuple[Mapping[str, Any], ...]:
    if not isinstance(given, list):
        raise _bad("a profile's periods must be a JSON list")
    for period in (_object(each, "a period") for each in given):
        if period.keys() - {"from", "to"} != {"profile"} or "periods" in _object(period["profile"], "its profile"):
            raise _bad("a period has a profile without periods, and may have from and to")
        Profile.from_json(period["profile"])
        days = [period[key] for key in ("from", "to") if period.get(key) is not None]
        if not all(map(_is_day, days)) or days != sorted(days):
            raise _bad("a period's from and to must be days such as 2026-03-31, and in order")
    return tuple(given)


def _is_day(value: Any) -> bool:
    try:
        return bool(date.fromisoformat(value).isoformat() == value)
    except (TypeError, ValueError):
        return False


def _within(value: object, low: float, high: float) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and low <= value <= high


def _is_region(value: Any) -> bool:
    sides = isinstance(value, list | tuple) and len(value) == 4 and all(_within(side, 0, 1) for side in value)
    return sides and value[0] < value[2] and value[1] < value[3]


def _is_shift(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 2 and all(_within(by, -1, 1) for by in value)


def _are_templates(value: Any) -> bool:
    if not isinstance(value, Mapping) or len(value) > MAX_TEMPLATES:
        return False
    return all(
        name.startswith(get_args(Rank)) and isinstance(image, str) and re.fullmatch(r"[\w+/]+={0,2}", image, re.ASCII)
        for name, image in value.items()
    )


_THRESHOLD = (lambda value: _within(value, 0.01, 1), "a number from 0.01 to 1")
_RULES: dict[str, tuple[Callable[[Any], bool], str]] = {
    "region": (_is_region, "[left, top, right, bottom] from 0 to 1, with left < right and top < bottom"),
    "scale": (lambda value: _within(value, 0.3, 3), "a number from 0.3 to 3"),
    "moved": (lambda value: value is None or _is_shift(value), "null or [right, down], each from -1 to 1"),
    "scout_threshold": _THRESHOLD,
    "plate_threshold": _THRESHOLD,
    "emblem_threshold": _THRESHOLD,
    "covered_from": (lambda value: value is None or _within(value, 0, 1), "null or a number from 0 to 1"),
    "emblems": (lambda value: value is None or (isinstance(value, str) and value != ""), "null or a folder's path"),
    "templates": (_are_templates, f"up to {MAX_TEMPLATES} images in base64, under names such as gold or gold-2"),
}


def _checked(values: Mapping[str, Any]) -> dict[str, Any]:
    for key, value in values.items():
        if key not in _RULES:
            raise _bad(f"a profile has no field {key!r}; its fields are {', '.join(_RULES)}, hud and periods")
        allowed, expected = _RULES[key]
        if not allowed(value):
            raise _bad(f"a profile's {key} must be {expected}, not {value!r:.60}")
    return {key: tuple(value) if isinstance(value, list) else value for key, value in values.items()}
