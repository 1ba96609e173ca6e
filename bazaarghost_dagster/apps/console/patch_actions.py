"""What the buttons about profiles and unseen fights do."""

from urllib.parse import urlencode

from bazaarghost_dagster.apps.console.forms import Fields, Notice
from bazaarghost_dagster.apps.console.patch_pages import mark_of
from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.wording import counted, duration
from bazaarghost_dagster.pipeline.catalog import new_profile, profiles, shared_profile
from bazaarghost_dagster.pipeline.catalog.vetting import known_streamer
from bazaarghost_dagster.pipeline.scanning import backlog, mending
from bazaarghost_dagster.pipeline.scanning.steering import parse_day
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import chunks


def save_mark(stores: Stores, fields: Fields) -> Notice:
    """Goes on to the frame `next`, which the profile did not read."""
    mending.Draft(stores, mark := mark_of(fields)).save()
    saved = f"The {mark.rank} emblem is saved for {'everyone' if mark.for_everyone else 'this streamer'}."
    if not fields["next"]:
        return Notice(f"{saved} “Rescan unseen stretches” applies it to the fights that were missed.", page="/patch")
    query = urlencode({"frame": fields["next"], "scope": fields["scope"], "day": fields["day"]})
    return Notice(f"{saved} Here is a frame that it does not read yet.", page=f"/patch/mark?{query}")


def rescan_unseen(stores: Stores, fields: Fields) -> Notice:
    whose = [known_streamer(stores.control, fields["streamer"]).streamer_id] if fields["streamer"] else None
    if not (queued := backlog.rescan_unseen(stores, chunks.Selection(whose))):
        return Notice("Nothing was queued. The chunks of any fights left are queued, failed or held: see Chunks.")
    length = duration(sum(chunk.seconds_to_scan for chunk in queued))
    return Notice(f"Queued the unseen stretches of {counted(len(queued), 'chunk')}: {length} of video.")


def save_shared_profile(stores: Stores, fields: Fields) -> Notice:
    return Notice(shared_profile.change(stores.control, parse_day(fields["from"]), _profile_in(fields)))


def save_profile(stores: Stores, fields: Fields) -> Notice:
    """Take a new profile, or change a stored part: the undated one, or the period that `was_from` and `was_to` name."""
    streamer = known_streamer(stores.control, fields["streamer"])
    days, was = ((parse_day(fields[f"{when}from"]), parse_day(fields[f"{when}to"])) for when in ("", "was_"))
    if fields["part"] == "period" and not (any(days) or fields["clear"]):
        raise BadInput("A period needs a first day, a last day or both.")
    told = new_profile.change(stores, streamer, _profile_in(fields), days, was=None if fields["part"] == "new" else was)
    done = told or ("Cleared." if fields["clear"] else "Saved.")
    return Notice(f"{done} “Rescan outdated” applies it to what is scanned.")


def _profile_in(fields: Fields) -> profiles.Json | None:
    return None if fields["clear"] else profiles.parsed(fields["profile"])
