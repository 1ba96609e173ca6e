"""The profile that holds for everyone from a day on: what a patch of the game did, apart from any streamer's layout."""

from dataclasses import replace
from datetime import date, datetime

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.pipeline.catalog import profiles
from bazaarghost_dagster.pipeline.catalog.profiles import Json
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import key_values, previews
from bazaarghost_dagster.stores.control.waiting_work import announce
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.profiles import MAX_TEMPLATES, in_force, utc_day
from sfot.records import Task

_KEY = "shared_profile"  # a restore keeps it by this name
_FIELDS = ("moved", "templates", "scout_threshold", "plate_threshold", "emblem_threshold")
_FULL_SCALES = (0.85, 1.15)
_USUAL_CENTRE = (0.63, 0.785)  # of the region that `sfot calibrate` proposes for a game that fills the frame


def stored(control: Connection) -> Json:
    """As a streamer's is, but with periods only."""
    return dict(key_values.recall(control, _KEY) or {})


def change(control: Connection, first: date | None, profile: Json | None) -> str:
    """It holds until a later one begins, and replaces one of the same day. None removes that. Returns what was done."""
    if not first:
        raise BadInput("A profile for everyone needs the day from which it holds.")
    if profile is not None:
        store(control, profiles.with_profile(stored(control), _shareable(profile), first))
        return f"It holds for everyone from {first}."
    if not profiles.has_period(stored(control), first, None):
        raise BadInput(f"No profile for everyone begins on {first}.")
    store(control, profiles.without_period(stored(control), first, None))
    return f"Removed the profile from {first}. The matchups that it found stay."


def store(control: Connection, profile: Json) -> None:
    with control.transaction():
        key_values.note(control, _KEY, profile)
        previews.redo_failed(control, None)
        announce(control, "The profile for everyone was changed.", "streamers")


def combined(stores: Stores, own: Json | None, started_at: datetime) -> Json:
    """What a video is read with. `own` is the streamer's profile of that day."""
    return combine(own or profiles.default_profile(stores.home), _on(stores, started_at))


def applied(stores: Stores, task: Task) -> Task:
    if not task.recorded_at or not _on(stores, started_at := datetime.fromisoformat(task.recorded_at)):
        return task
    return replace(task, profile=combined(stores, task.profile, started_at))


def combine(own: Json | None, shared: Json) -> Json:
    """The streamer's place, size and covered edge stay, as does any threshold that they changed. Templates add up."""
    if not (own and shared):
        return own or shared
    both = shared | profiles.without_defaults(own)
    if own.get("templates") and shared.get("templates"):
        theirs = {f"{name}-own": image for name, image in own["templates"].items()}
        both["templates"] = dict(list((shared["templates"] | theirs).items())[:MAX_TEMPLATES])
    return both


def own_part(stores: Stores, profile: Json, started_at: datetime) -> Json:
    """Of a profile that was made from a combined one. So a streamer keeps no copy of what is everyone's."""
    if not (shared := _on(stores, started_at)):
        return profile
    own = {key: value for key, value in profile.items() if key != "templates" and value != shared.get(key)}
    templates = {
        name.removesuffix("-own"): image
        # A template that was just marked comes last, and replaces their earlier one.
        for name, image in sorted(profile.get("templates", {}).items(), reverse=True)
        if image not in shared.get("templates", {}).values()
    }
    return own | ({"templates": templates} if templates else {})


def fills_the_frame(profile: Json) -> bool:
    return bool(_FULL_SCALES[0] <= profile.get("scale", 1) <= _FULL_SCALES[1])


def _on(stores: Stores, started_at: datetime) -> Json:
    return in_force(stored(stores.control), utc_day(started_at))


def _shareable(given: Json) -> Json:
    """A calibration's region becomes a move, which suits any layout. Its folder's emblems are taken in."""
    profile = profiles.without_defaults(profiles.usable(given))
    if not fills_the_frame(profile):
        raise BadInput("A profile for everyone must be made from a game that fills the frame.")
    if theirs := sorted(profile.keys() & {"covered_from", "hud", "periods"}):
        raise BadInput(f"A profile for everyone can have no {theirs[0]}: that belongs in a streamer's own.")
    if region := profile.get("region"):
        centre, moved = [(region[axis] + region[axis + 2]) / 2 for axis in (0, 1)], profile.get("moved") or (0, 0)
        profile["moved"] = [round(centre[axis] - _USUAL_CENTRE[axis] + moved[axis], 3) for axis in (0, 1)]
    if folder := profile.get("emblems"):
        from sfot.vision.emblems import as_text, read_folder  # slow to import

        taken_in = {name: as_text(image) for name, image in read_folder(folder).items()}
        profile["templates"] = profile.get("templates", {}) | taken_in
    return {key: profile[key] for key in _FIELDS if key in profile}
