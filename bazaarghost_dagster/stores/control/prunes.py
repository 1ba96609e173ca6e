"""`control.prunes`: each export of the archive, and what was then purged."""

from dataclasses import dataclass
from datetime import datetime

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


def note_purged(control: Connection, prune_id: int, videos: int, matchups: int) -> None:
    query = """
        update control.prunes
        set videos = videos + %(videos)s, videos_left = videos_left - %(videos)s,
            matchups = matchups + %(matchups)s, matchups_left = matchups_left - %(matchups)s
        where prune_id = %(id)s
    """
    control.execute(query, {"id": prune_id, "videos": videos, "matchups": matchups})


def history(control: Connection) -> list[PastPrune]:
    return records(control, PastPrune, "select * from control.prunes order by prune_id")
