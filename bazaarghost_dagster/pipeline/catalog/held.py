"""The problem that stays open while a rescan of a streamer's videos waits for the operator."""

from bazaarghost_dagster.base.records import Changes
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.stores.control import chunks, rescans
from bazaarghost_dagster.stores.control.incidents import RESCAN_HELD, set_incident
from bazaarghost_dagster.stores.postgres.connection import Connection


def report_held(control: Connection, subject: str) -> None:
    message = None
    if vod_ids := rescans.held_vod_ids(control, subject):
        held = [chunk for chunk in chunks.select(control, chunks.Selection(vod_ids=vod_ids)) if chunk.is_held]
        message = (
            f"{held[0].login or subject}: a rescan would lose over a fifth of the matchups of "
            f"{counted(len(vod_ids), 'VOD')}, such as {vod_ids[0]}. In the chunks that are held: "
            f"{Changes.total(Changes(*chunk.changes or ()) for chunk in held)}."
        )
    set_incident(control, f"{RESCAN_HELD}:{subject}", message)
