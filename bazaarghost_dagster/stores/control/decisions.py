"""Corrections, hidden players and videos, and public addresses: the operator's word on what is shown."""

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


def hidden_players(control: Connection) -> dict[str, bool]:
    """By name in lower case: whether the hide is exact, and so leaves the sure readings of other spellings."""
    rows = control.execute("select * from control.hidden_players order by lower_name")
    return {row["lower_name"]: row["is_exact"] for row in rows}


def hide_player(control: Connection, lower_name: str, *, is_exact: bool) -> None:
    query = """
        insert into control.hidden_players (lower_name, is_exact) values (%s, %s)
        on conflict (lower_name) do update set is_exact = excluded.is_exact
    """
    control.execute(query, [lower_name, is_exact])


def unhide_player(control: Connection, lower_name: str) -> None:
    control.execute("delete from control.hidden_players where lower_name = %s", [lower_name])


def hidden_videos(control: Connection) -> list[str]:
    return column(control, "select vod_id from control.hidden_videos")


def set_video_hidden(control: Connection, vod_id: str, hidden: bool) -> None:
    if hidden:
        control.execute("insert into control.hidden_videos values (%s) on conflict do nothing", [vod_id])
    else:
        control.execute("delete from control.hidden_videos where vod_id = %s", [vod_id])


def withheld_videos(control: Connection) -> dict[str, Literal["hidden", "private"]]:
    """A video is private while its address may hold a secret and it has no public one."""
    return {row["vod_id"]: row["reason"] for row in control.execute("select * from control.withheld_videos")}


def public_addresses(control: Connection) -> dict[str, str]:
    return {row["vod_id"]: row["url"] for row in control.execute("select * from control.public_addresses")}


def set_public_address(control: Connection, vod_id: str, url: str) -> None:
    query = "insert into control.public_addresses values (%s, %s) on conflict (vod_id) do update set url = excluded.url"
    control.execute(query, [vod_id, url])
