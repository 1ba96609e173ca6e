"""What the buttons about streamers do. Each only parses its form and words the outcome."""

import re
import sys

from bazaarghost_dagster.apps.console.forms import Fields, Notice
from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.pipeline.catalog import skipping, vetting
from bazaarghost_dagster.pipeline.catalog.preview_queue import ask_for_preview
from bazaarghost_dagster.pipeline.catalog.saved_previews import saved_preview
from bazaarghost_dagster.pipeline.scanning import backlog, steering
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import channels, chunks, streamers, waiting_work
from bazaarghost_dagster.stores.control.steering import MOST_DAYS, MOST_PRIORITY


def find(stores: Stores, fields: Fields) -> Notice:
    found, list_url = vetting.resolve_one(stores, fields["channel"])
    if list_url and not found.vetted_at:
        channels.follow(stores.control, found.streamer_id, list_url, alone=True)
    following = vetting.follow_list(stores.control, found, list_url) if list_url and found.vetted_at else ""
    waiting_work.announce(stores.control, f"Streamer {found.streamer_id} was looked up.", "streamers")
    return Notice(f"Found {found.display_name}. {following}".strip(), page=f"/streamers/{found.streamer_id}")


def preview(stores: Stores, fields: Fields) -> Notice:
    ask_for_preview(stores.control, _streamer(stores, fields).streamer_id)
    return Notice("The preview has started. It takes about a minute, and appears below.", is_fleeting=True)


def vet(stores: Stores, fields: Fields) -> Notice:
    seen = saved_preview(stores.home, (streamer := _streamer(stores, fields)).streamer_id)
    chosen = {"built-in": {}, "previewed": seen.profile if seen else None}.get(fields["profile"])
    return Notice(vetting.approve(stores, streamer, profile=chosen))


def vet_these(stores: Stores, fields: Fields) -> Notice:
    """Each tick is the operator's word, whatever the verdict beside it."""
    ticked = [each for each in vetting.queue(stores.control) if f"vet:{each.streamer_id}" in fields]
    return _vet_all(stores, ticked, "Nobody who is still waiting was ticked.")


def vet_all_that_read_well(stores: Stores, fields: Fields) -> Notice:
    """Not those who were previewed after the page counted them."""
    shown_at = _number(fields["shown_at"], 0, sys.maxsize) or sys.maxsize
    good = filter(vetting.is_recommended, vetting.queue(stores.control))
    counted_ones = [each for each in good if each.previewed_at and int(each.previewed_at.timestamp()) <= shown_at]
    return _vet_all(stores, counted_ones, "Nobody who is still waiting reads well.")


def unvet(stores: Stores, fields: Fields) -> Notice:
    steering.unvet(stores.control, (streamer := _streamer(stores, fields)).streamer_id)
    return Notice(f"{streamer.display_name} is no longer scanned. Their matchups stay searchable.")


def check_now(stores: Stores, fields: Fields) -> Notice:
    return Notice(steering.check_now(stores.control, _streamer(stores, fields)))


def skip(stores: Stores, fields: Fields) -> Notice:
    skipping.allow(
        stores.control, _streamer(stores, fields).streamer_id, allowed=(allowed := fields["setting"] == "on")
    )
    return Notice("Skipping is on again." if allowed else "Skipping is off, and what was skipped is queued.")


def rescan(stores: Stores, fields: Fields) -> Notice:
    if queued := backlog.rescan(stores, chunks.Selection([_streamer(stores, fields).streamer_id])):
        return Notice(f"Queued {counted(len(queued), 'chunk')} that another profile or worker read.")
    return Notice("Every chunk was read with the current profile and worker.")


def limit_age(stores: Stores, fields: Fields) -> Notice:
    steering.limit_age(stores.control, _number(fields["days"], 0, MOST_DAYS))
    return Notice("The default age limit is saved.")


def steer(stores: Stores, fields: Fields) -> Notice:
    priority, days = _number(fields["priority"], -MOST_PRIORITY, MOST_PRIORITY), _number(fields["days"], 0, MOST_DAYS)
    wanted = {"priority": priority or 0, "max_age_days": days, "title_filter": fields["titles"].strip() or None}
    steering.steer(stores.control, _streamer(stores, fields).streamer_id, **wanted)
    return Notice("Saved.")


def _vet_all(stores: Stores, chosen: list[streamers.StreamerState], if_nobody: str) -> Notice:
    if not chosen:
        raise BadInput(if_nobody)
    outcomes = vetting.approve_all(stores, list(map(vetting.Candidate.of, chosen)), include_failed=True)
    others = [outcome.told for outcome in outcomes if outcome.kind != "vetted"]
    told = " ".join([f"Vetted {counted(len(outcomes) - len(others), 'streamer')}.", *others])
    return Notice(told, is_error=bool(others))


def _number(text: str, least: int, most: int) -> int | None:
    if text.strip() and not (re.fullmatch(r"-?[0-9]{1,12}", text.strip()) and least <= int(text) <= most):
        raise BadInput(f"{text[:20]!r} is not a whole number from {least:,} to {most:,}.")
    return int(text) if text.strip() else None


def _streamer(stores: Stores, fields: Fields) -> streamers.StreamerState:
    return vetting.known_streamer(stores.control, fields["streamer"])
