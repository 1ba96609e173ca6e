"""The operator's decisions about what is shown. They live in Postgres, so rescans and rebuilds keep them."""

import re
import unicodedata
from typing import Literal

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.pipeline.catalog.vetting import unvet
from bazaarghost_dagster.pipeline.publishing.publisher import PUBLISHER_LOCK
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control.changes import mark_unpublished
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.lake.store import fetch
from bazaarghost_dagster.stores.lake.tables import SCANS
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse
from bazaarghost_dagster.stores.postgres.connection import Connection, Row

MAX_NAME_LENGTH = 32
_MATCHUPS_OF_PLAYER = "select vod_id from matchups where could_be_player(name, state, $1)"


def correct_name(stores: Stores, matchup_id: str, name: str) -> None:
    _decide(stores, matchup_id, "name", _clean_name(name))


def restore_name(stores: Stores, matchup_id: str) -> None:
    _decide(stores, matchup_id, "name", None)


def set_removed(stores: Stores, matchup_id: str, removed: bool) -> None:
    _decide(stores, matchup_id, "removed", removed)


def set_player_hidden(stores: Stores, name: str, hidden: bool) -> int:
    """Covers the name's look-alikes, and its start where the end was covered. Returns how many matchups that is."""
    lower_name = _clean_name(name).lower()
    # Without the lock, a new scan of the player could be published between the query and the decision.
    with stores.home.lock(PUBLISHER_LOCK), stores.control.transaction():
        with open_warehouse(stores) as session:
            affected = fetch(session, _MATCHUPS_OF_PLAYER, [lower_name])
        known = stores.control.execute("delete from control.hidden_players where lower_name = %s", [lower_name])
        if hidden:
            stores.control.execute("insert into control.hidden_players (lower_name) values (%s)", [lower_name])
        elif not known.rowcount:
            raise BadInput(
                f"{lower_name} is not hidden. `bazaarghost sql 'from operator.hidden_players'` lists who is."
            )
        mark_unpublished(stores.control, {row["vod_id"] for row in affected}, urgent=True)
    return len(affected)


def set_streamer_hidden(stores: Stores, streamer_id: str, hidden: bool) -> None:
    """Hiding also unvets, so that nothing more of theirs is scanned."""
    with stores.control.transaction():
        stores.control.execute(
            "update control.streamers set hidden_at = case when %s then now() end where streamer_id = %s",
            [hidden, streamer_id],
        )
        if hidden:
            unvet(stores.control, streamer_id)
        vod_ids = column(stores.control, "select vod_id from control.vods where streamer_id = %s", [streamer_id])
        mark_unpublished(stores.control, vod_ids, urgent=True)


def open_reports(stores: Stores, limit: int = 200) -> list[Row]:
    """Visitors' reports of wrong names, oldest first, each with the name shown now."""
    reports = stores.control.execute(
        """
        select report_id, vod_id, vod_id || '-' || slot as matchup_id, suggested_name, reported_at
        from control.reports where state = 'open' order by report_id limit %s
        """,
        [limit],
    ).fetchall()
    with open_warehouse(stores, {report["vod_id"] for report in reports}) as session:
        names = {row["matchup_id"]: row["name"] for row in fetch(session, "select matchup_id, name from matchups")}
    return [{**report, "name": names.get(report["matchup_id"])} for report in reports]


def accept_report(stores: Stores, report_id: int) -> None:
    with stores.control.transaction():
        report = _close_report(stores.control, report_id, "accepted")
        correct_name(stores, f"{report['vod_id']}-{report['slot']}", report["suggested_name"])


def dismiss_report(stores: Stores, report_id: int) -> None:
    _close_report(stores.control, report_id, "dismissed")


def dismiss_all_reports(stores: Stores) -> int:
    return stores.control.execute("update control.reports set state = 'dismissed' where state = 'open'").rowcount


def _close_report(control: Connection, report_id: int, state: str) -> Row:
    query = "update control.reports set state = %s where report_id = %s and state = 'open' returning *"
    for report in control.execute(query, [state, report_id]):
        return report
    raise BadInput(f"There is no open report {report_id}.")


def _decide(stores: Stores, matchup_id: str, field: Literal["name", "removed"], value: str | bool | None) -> None:
    vod_id, _, slot = matchup_id.strip().rpartition("-")
    slots = {str(found["slot"]) for scan in stores.lake.read(SCANS, [vod_id]) for found in scan["detections"]}
    if slot not in slots:
        raise BadInput(f"There is no matchup {matchup_id!r}. `bazaarghost search` shows ids.")
    with stores.control.transaction():
        stores.control.execute(
            f"""
            insert into control.corrections (vod_id, slot, {field}) values (%s, %s, %s)
            on conflict (vod_id, slot) do update set {field} = excluded.{field}, decided_at = now()
            """,
            [vod_id, int(slot), value],
        )
        mark_unpublished(stores.control, [vod_id], urgent=True)


def _clean_name(text: str) -> str:
    name = unicodedata.normalize("NFKC", text).strip().removeprefix("@")
    if not re.fullmatch(rf"\S{{1,{MAX_NAME_LENGTH}}}", name) or not name.isprintable():
        raise BadInput(f"A name is 1 to {MAX_NAME_LENGTH} characters without spaces, not {text[:60]!r}.")
    return name
