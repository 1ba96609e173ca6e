"""Change a streamer's stored profile, for all time or for a period. Pure rules."""

import json
from datetime import date, timedelta
from typing import Any

from bazaarghost_dagster.base.errors import BadInput
from sfot.profiles import MAX_FILE_BYTES, Profile

Json = dict[str, Any]


def with_profile(stored: Json, profile: Json, first: date | None = None, last: date | None = None) -> Json:
    """Without days it holds wherever no period does. With them it replaces any period of just those days."""
    if first or last:
        period = _days(first, last) | {"profile": profile}
        return checked(stored | {"periods": [*_other_periods(stored, first, last), period]})
    return checked(({"periods": stored["periods"]} if "periods" in stored else {}) | profile)


def from_today(stored: Json, profile: Json, today: date) -> Json:
    """As `with_profile`, but no earlier period goes on to overrule it."""
    last = (today - timedelta(days=1)).isoformat()
    begun = [each for each in stored.get("periods", []) if (each.get("from") or last) <= last]
    periods = [each | {"to": min(each.get("to") or last, last)} for each in begun]
    return with_profile({"periods": periods} if periods else {}, profile)


def without_period(stored: Json, first: date | None, last: date | None) -> Json:
    if (others := _other_periods(stored, first, last)) == stored.get("periods", []):
        raise BadInput("No period has exactly those days.")
    return {key: value for key, value in (stored | {"periods": others}).items() if value != []}


def parsed(text: str) -> Json:
    try:
        return checked(json.loads(text.strip() or "{}"))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"The profile is not JSON: {str(error)[:200]}.") from None


def checked(profile: Any) -> Json:
    Profile.from_json([] if profile is None else profile)  # type: ignore[arg-type]
    if len(json.dumps(profile)) > MAX_FILE_BYTES:
        raise BadInput(f"A profile may be {MAX_FILE_BYTES:,} bytes long at most.")
    return dict(profile)


def _days(first: date | None, last: date | None) -> Json:
    return {"from": first and first.isoformat(), "to": last and last.isoformat()}


def _other_periods(stored: Json, first: date | None, last: date | None) -> list[Json]:
    days = _days(first, last)
    return [each for each in stored.get("periods", []) if {key: each.get(key) for key in days} != days]
