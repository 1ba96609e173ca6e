"""The fights that the game's clock shows and no scan found: their incidents, and their figures for the console."""

from dataclasses import replace
from datetime import datetime

from pydantic import TypeAdapter

from bazaarghost_dagster.base.wording import percent
from bazaarghost_dagster.pipeline.health.kinds import FIGHTS_UNSEEN
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import incidents, key_values, streamers
from bazaarghost_dagster.stores.control.ops_views import CLOCK_SHOWS, MANY_CHUNKS, rough_chunk_count
from bazaarghost_dagster.stores.control.symptoms import noted_at
from bazaarghost_dagster.stores.lake.accuracy import Found, FoundFights, found_fights, read_found_fights
from bazaarghost_dagster.stores.lake.warehouse import Session
from bazaarghost_dagster.stores.postgres.connection import Connection

_KEPT = "kept_found_fights"
_KEPT_SECONDS = 2 * 3600  # They are measured hourly, and one turn may be missed.
_AS_JSON = TypeAdapter(FoundFights)


def judge_found_fights(control: Connection, session: Session) -> None:
    """An incident for each vetted streamer whose share has fallen, but one for all when everyone's has."""
    figures = read_found_fights(session)
    overall, everyone, prefix = figures.overall, figures.by_streamer, f"{FIGHTS_UNSEEN}:"
    vetted = {each.streamer_id for each in streamers.find(control) if each.vetted_at}
    low = {f"{prefix}{s.streamer_id}": s for s in everyone if s.streamer_id in vetted and not s.has_recovered}
    with control.transaction():
        if overall.has_fallen:
            spread = f"The misses are spread over {overall.streamers_with_misses} of {overall.streamers} streamers"
            incidents.open_incident(control, FIGHTS_UNSEEN, f"Only {_finding(overall)}. {spread}, as after a patch.")
        elif overall.has_recovered:
            incidents.close_incident(control, FIGHTS_UNSEEN)
        already_open = incidents.open_keys(control)
        incidents.close_incident(control, *(key for key in already_open if key.startswith(prefix) and key not in low))
        for key, each in low.items():
            if key in already_open or (each.has_fallen and FIGHTS_UNSEEN not in already_open):
                incidents.open_incident(control, key, f"{each.streamer}: {_finding(each)}.")
        key_values.note(control, CLOCK_SHOWS, [each.streamer_id for each in everyone if each.clock_shows])
        key_values.note(control, _KEPT, _AS_JSON.dump_python(figures, mode="json"))


def latest_found_fights(stores: Stores) -> tuple[FoundFights, datetime | None]:
    """A large home is too slow to add up for a page, so it gets the last measurement, and the time of that."""
    control = stores.control
    if rough_chunk_count(control) < MANY_CHUNKS or key_values.age(control, _KEPT) > _KEPT_SECONDS:
        return found_fights(stores), None
    kept, hidden = _AS_JSON.validate_python(key_values.recall(control, _KEPT)), set(streamers.hidden_ids(control))
    shown = [each for each in kept.by_streamer if each.streamer_id not in hidden]
    return replace(kept, by_streamer=shown), noted_at(control, _KEPT)


def _finding(found: Found) -> str:
    counts = f"{found.latest_found} of the latest {found.latest_fights} fights on the clock"
    return f"{counts} were found ({percent(found.latest_share)})"
