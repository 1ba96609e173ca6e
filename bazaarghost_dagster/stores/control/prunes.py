"""`control.prunes`: each export of the archive, and what was then purged."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from psycopg.types.json import Jsonb

from bazaarghost_dagster.stores.control.database import records, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection


@dataclass(frozen=True)
class PastPrune:
    """Its fields are those of `prune --history --json`."""

    pruned_at: datetime
    videos: int
    matchups: int
    videos_left: int
    matchups_left: int
    export_bytes: int
    export: str


def begin(control: Connection, export: str, export_bytes: int, videos: int, matchups: int) -> int:
    """Takes what the archive holds before the purge. Returns the prune's id."""
    query = """
        insert into control.prunes (export, export_bytes, videos_left, matchups_left) values (%s, %s, %s, %s)
        returning prune_id
    """
    return int(scalar(control, query, [export, export_bytes, videos, matchups]))


def note_purging(control: Connection, prune_id: int, matchups_by_vod: Mapping[str, int]) -> None:
    control.execute("update control.prunes set purging = %s where prune_id = %s", [Jsonb(matchups_by_vod), prune_id])


def uncounted(control: Connection) -> dict[int, dict[str, int]]:
    """What `note_purging` was told, for each prune that has not noted its outcome."""
    return {
        row["prune_id"]: row["purging"]
        for row in control.execute("select * from control.prunes where purging is not null")
    }


def note_purged(control: Connection, prune_id: int, videos: int, matchups: int) -> None:
    query = """
        update control.prunes
        set videos = videos + %(videos)s, videos_left = videos_left - %(videos)s, purging = null,
            matchups = matchups + %(matchups)s, matchups_left = matchups_left - %(matchups)s
        where prune_id = %(id)s
    """
    control.execute(query, {"id": prune_id, "videos": videos, "matchups": matchups})


def history(control: Connection) -> list[PastPrune]:
    return records(control, PastPrune, "select * from control.prunes order by prune_id")
