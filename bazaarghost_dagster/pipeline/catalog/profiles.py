"""A streamer's stored profile: what may be stored, and how its periods change."""

import json
from collections.abc import Mapping
from datetime import date
from pathlib import Path
from typing import Any

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.worker import worker_settings
from bazaarghost_dagster.stores.control import chunks, previews, streamers
from bazaarghost_dagster.stores.control.chunks import Chunk
from bazaarghost_dagster.stores.control.waiting_work import announce
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.errors import SfotError
from sfot.profiles import MAX_FILE_BYTES, Profile, in_force, period_on, read_profile, utc_day
from sfot.records import profile_digest
from sfot.settings import load_settings

Json = dict[str, Any]


def with_profile(stored: Json, profile: Json, first: date | None = None, last: date | None = None) -> Json:
    """With days, it replaces any period of just those days. Without, it holds wherever no period does.

    Any periods that it brings are added to the stored ones.
    """
    if first or last:
        period = _days(first, last) | {"profile": profile}
        return _checked(stored | {"periods": [*_other_periods(stored, period), period]})
    undated = {key: value for key, value in profile.items() if key != "periods"}
    for period in profile.get("periods", []):
        stored = stored | {"periods": [*_other_periods(stored, period), period]}
    if profile.get("periods") and not undated:
        return _checked(stored)
    return _checked(undated | ({"periods": stored["periods"]} if stored.get("periods") else {}))


def has_period(stored: Json, first: date | None, last: date | None) -> bool:
    return len(_other_periods(stored, _days(first, last))) < len(stored.get("periods", []))


def without_period(stored: Json, first: date | None, last: date | None) -> Json:
    if not has_period(stored, first, last):
        raise BadInput("No period has exactly those days.")
    others = _other_periods(stored, _days(first, last))
    return {key: value for key, value in (stored | {"periods": others}).items() if value != []}


def parsed(text: str) -> Json:
    try:
        return usable(json.loads(text.strip() or "{}"))
    except (ValueError, RecursionError) as error:
        raise BadInput(f"The profile is not JSON: {str(error)[:200]}.") from None


def usable(profile: Any) -> Json:
    """Refuse a profile that the worker could not scan with."""
    for part in Profile.from_json(_checked(profile)).parts():
        if part.emblems and not (Path(part.emblems).is_absolute() or part.emblems.startswith("~/")):
            raise BadInput(
                f"Give the emblems folder's full path, not {part.emblems[:200]!r}: the worker runs elsewhere."
            )
        if part.emblems or part.templates:
            from sfot.vision.emblems import templates_of  # slow to import

            templates_of(part.emblems, *part.templates.items())
    return dict(profile)


def without_defaults(profile: Json) -> Json:
    built_in = Profile().to_json()
    return {key: value for key, value in profile.items() if value not in (built_in.get(key), None, {}, [])}


def default_profile(home: Home) -> Json | None:
    """That of SFOT_PROFILE, for videos whose streamer has none."""
    try:
        path = load_settings({}, worker_settings(home)).profile
        return read_profile(path) if path else None
    except SfotError as error:
        raise BadInput(f"The worker cannot start: {error}") from None


def store(control: Connection, streamer_id: str, profile: Json) -> None:
    with control.transaction():
        # Once the profile has changed, nothing could tell what a digest of all of it stood for.
        theirs = chunks.select(control, chunks.Selection([streamer_id]))
        restated = {c.chunk_key: digest for c in theirs if (digest := digest_read_with(c)) != c.profile_digest}
        streamers.restate_chunk_digests(control, restated)
        streamers.set_profile(control, streamer_id, profile)
        previews.redo_failed(control, streamer_id)
        announce(control, f"The profile of streamer {streamer_id} was changed.", "streamers")


def digest_read_with(chunk: Chunk) -> str | None:
    """Scans of earlier releases carry a digest of all the periods, of which they took the last that held the day."""
    stored, day = chunk.streamer_profile or {}, utc_day(chunk.vod_started_at)
    if "periods" not in stored or chunk.profile_digest != chunk.streamer_profile_digest:
        return chunk.profile_digest
    holding = [period for period in stored["periods"] if period_on([period], day)]
    return profile_digest(in_force(stored | {"periods": holding[-1:]}, day))


def _checked(profile: Any) -> Json:
    Profile.from_json([] if profile is None else profile)  # type: ignore[arg-type]
    if len(json.dumps(profile)) > MAX_FILE_BYTES:
        raise BadInput(f"A profile may be {MAX_FILE_BYTES:,} bytes long at most.")
    return dict(profile)


def _days(first: date | None, last: date | None) -> Json:
    return {"from": first and first.isoformat(), "to": last and last.isoformat()}


def _other_periods(stored: Json, period: Mapping[str, Any]) -> list[Json]:
    return [each for each in stored.get("periods", []) if any(each.get(k) != period.get(k) for k in ("from", "to"))]
