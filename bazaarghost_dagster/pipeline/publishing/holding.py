"""Keep a name that keeps repeating out of one streamer's public matchups, until the operator releases it."""

from collections.abc import Collection

from bazaarghost_dagster.base.batches import in_batches
from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.names import clean_name
from bazaarghost_dagster.base.repeats import FIGHTS, name_key, repeating_names
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import held_names, incidents, unpublished, waiting_work
from bazaarghost_dagster.stores.control.held_names import NAME_HELD, Decision, HeldName
from bazaarghost_dagster.stores.lake.held_names import holding, names_as_read
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse
from bazaarghost_dagster.stores.postgres.connection import Connection

_VODS_AT_A_TIME = 1_000


def hold_repeating_names(stores: Stores, vod_ids: Collection[str]) -> bool:
    """Look at these VODs and the nine fights on either side of each. Returns whether a name is newly held."""
    control, reach, is_new = stores.control, FIGHTS - 1, False
    for some in in_batches(vod_ids, _VODS_AT_A_TIME):
        around = held_names.neighbours(control, some, reach)
        names = names_as_read(stores, {vod_id for vod in around for vod_id in (*vod.before, vod.vod_id, *vod.after)})
        for vod in around:
            before, after = ([name for vod_id in side for name in names[vod_id]] for side in (vod.before, vod.after))
            for name in repeating_names([*before[-reach:], *names[vod.vod_id], *after[:reach]]):
                with control.transaction():
                    if held_names.add(control, vod.subject, name):
                        held_names.drop_confirmations(control, vod.subject, name)
                        # Any of the streamer's earlier VODs may show the name.
                        unpublished.mark(control, held_names.scanned_vods(control, vod.subject), urgent=True)
                        is_new = True
    return is_new


def report_held_names(stores: Stores, vod_ids: Collection[str] | None) -> None:
    """Note what is held back of these VODs, or of all, and keep a problem open for each name that holds any."""
    for some in in_batches(held_names.vods_awaiting_a_decision(stores.control, vod_ids), _VODS_AT_A_TIME):
        with open_warehouse(stores, some) as session:
            held_names.note_holding(stores.control, some, holding(session))
    _update_problems(stores.control)


def find(control: Connection, name: str, subject: str | None) -> list[HeldName]:
    """For one streamer or video, or for all."""
    key = name_key(clean_name(name))
    found = [
        each for each in held_names.listed(control) if name_key(each.name) == key and subject in (None, each.subject)
    ]
    if not found:
        raise BadInput(
            f"{name[:60]!r} is not held{' there' if subject else ''}. `bazaarghost held list` shows what is."
        )
    return found


def decide(control: Connection, held: HeldName, decision: Decision) -> str:
    """It holds for the streamer's later fights too. Returns the outcome in words."""
    with control.transaction():
        held_names.decide(control, held, decision)
        unpublished.mark(control, held_names.scanned_vods(control, held.subject), urgent=True)
        waiting_work.announce(control, f"A held name of {held.subject} was decided.", "operator_decisions")
        _update_problems(control)
    if decision == "released":
        return f"{held.name} is released for {held.streamer}, and will not be held there again."
    return f"{held.name} stays out of search for {held.streamer}."


def problem_key(held: HeldName) -> str:
    return f"{NAME_HELD}:{held.subject}:{held.name}"


def _update_problems(control: Connection) -> None:
    undecided = {problem_key(each): each for each in held_names.listed(control, undecided_only=True)}
    already_open = {key for key in incidents.open_keys(control) if key.startswith(f"{NAME_HELD}:")}
    incidents.close_incident(control, *(already_open - undecided.keys()))
    for key in sorted(undecided.keys() - already_open):
        held = undecided[key]
        incidents.open_incident(control, key, f"{held.streamer}: {held.name} was read in four of ten fights in a row.")
