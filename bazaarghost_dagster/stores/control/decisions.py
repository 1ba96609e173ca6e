"""`control.corrections` and `control.hidden_players`: the operator's word on what is shown."""

from dataclasses import dataclass
from typing import Literal

from bazaarghost_dagster.stores.control.database import column, records
from bazaarghost_dagster.stores.postgres.connection import Connection

Field = Literal["name", "removed", "winner"]
CorrectedWinner = Literal["ghost", "streamer", "unknown"]


@dataclass(frozen=True)
class Correction:
    vod_id: str
    slot: int
    name: str | None
    removed: bool
    winner: CorrectedWinner | None


def corrections(control: Connection) -> list[Correction]:
    return records(control, Correction, "select * from control.corrections")


def decide(control: Connection, vod_id: str, slot: int, field: Field, value: str | bool | None) -> None:
    query = f"""
        insert into control.corrections (vod_id, slot, {field}) values (%s, %s, %s)
        on conflict (vod_id, slot) do update set {field} = excluded.{field}, decided_at = now()
    """
    control.execute(query, [vod_id, slot, value])


def hidden_players(control: Connection) -> list[str]:
    return column(control, "select lower_name from control.hidden_players")


def set_player_hidden(control: Connection, lower_name: str, hidden: bool) -> bool:
    """Returns whether they were hidden before."""
    before = control.execute("delete from control.hidden_players where lower_name = %s", [lower_name]).rowcount
    if hidden:
        control.execute("insert into control.hidden_players (lower_name) values (%s)", [lower_name])
    return before > 0
