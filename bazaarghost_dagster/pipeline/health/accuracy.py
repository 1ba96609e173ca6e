"""Open and close the incidents about fights that the game's clock shows and no scan found."""

from bazaarghost_dagster.base.wording import percent
from bazaarghost_dagster.pipeline.health.kinds import FIGHTS_UNSEEN
from bazaarghost_dagster.stores.control import incidents, key_values, streamers
from bazaarghost_dagster.stores.control.ops_views import CLOCK_SHOWS
from bazaarghost_dagster.stores.lake.accuracy import Found, found_by_streamer, found_overall
from bazaarghost_dagster.stores.lake.warehouse import Session
from bazaarghost_dagster.stores.postgres.connection import Connection


def judge_found_fights(control: Connection, session: Session) -> None:
    """An incident for each vetted streamer whose share has fallen, but one for all when everyone's has."""
    overall, everyone, prefix = found_overall(session), found_by_streamer(session), f"{FIGHTS_UNSEEN}:"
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


def _finding(found: Found) -> str:
    counts = f"{found.latest_found} of the latest {found.latest_fights} fights on the clock"
    return f"{counts} were found ({percent(found.latest_share)})"
