"""Find the stretches of each VOD that show the game, from its chapters."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import islice

from bazaarghost_dagster.catalog.clients import game_id
from bazaarghost_dagster.catalog.vods import OUTAGE_FAILURES, RECENT, note_lookups, twitch_url
from bazaarghost_dagster.control.changes import request_checks
from bazaarghost_dagster.errors import GhostError
from bazaarghost_dagster.home import Home
from bazaarghost_dagster.lake.store import Row
from bazaarghost_dagster.lake.tables import SEGMENTS, VODS
from bazaarghost_dagster.planning import Span, game_spans
from bazaarghost_dagster.runners.worker import probe
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.twitch.errors import TwitchError
from bazaarghost_dagster.twitch.gql import Gql
from bazaarghost_dagster.twitch.settings import TwitchSettings

_VODS_PER_WRITE = 200
# A VOD that has not grown for so long is finished, whatever Twitch says.
_STALLED = timedelta(minutes=15)
_NOT_FOUND = "Twitch does not know this VOD."


@dataclass
class Lookups:
    confirmed: int
    other_games: int
    unknown: int


def find_segments(stores: Stores, streamer_ids: Sequence[str] | None = None, *, recent_only: bool = False) -> Lookups:
    """Look up the vetted streamers' VODs that are new, changed, recording or still unknown."""
    due = stores.control.execute(
        """
        select vod_id, added_by_operator,
            case when grown_at < now() - %(stalled)s then recorded_seconds end as stalled_at_seconds
        from control.active_vods join control.streamers using (streamer_id)
        where (recording or stage = 'listed' and (started_at > now() - %(recent)s or not %(recent_only)s))
            and vetted_at is not null and (%(ids)s::text[] is null or streamer_id = any(%(ids)s))
        order by chapter_error is not null, started_at desc
        """,
        {"ids": streamer_ids, "recent": RECENT, "recent_only": recent_only, "stalled": _STALLED},
    ).fetchall()
    found: list[Row] = []
    lookups = _look_up_each(stores, due)
    while rows := list(islice(lookups, _VODS_PER_WRITE)):
        store_segments(stores, rows)
        request_checks(stores.control, [row["vod_id"] for row in rows if row["problem"] == _NOT_FOUND])
        found += rows
    presences = [row["presence"] for row in found if not row["problem"]]
    failures = [row["problem"] for row in found if row["problem"] not in (None, _NOT_FOUND)]
    note_lookups(stores, "chapters", len(presences), failures)
    return Lookups(presences.count("confirmed"), presences.count("none"), len(found) - len(presences))


def _look_up_each(stores: Stores, due: list[Row]) -> Iterator[Row]:
    if not due:
        return
    vod_ids = [vod["vod_id"] for vod in due]
    durations = {vod["vod_id"]: vod["duration"] for vod in stores.lake.read(VODS, vod_ids)}
    earlier = {row["vod_id"]: row for row in stores.lake.read(SEGMENTS, vod_ids)}
    game, failures_in_a_row = game_id(stores), 0
    with Gql(stores.home.settings(TwitchSettings)) as gql:
        for vod_id, vod in zip(vod_ids, due, strict=True):
            try:
                row = look_up(stores.home, gql, vod_id, durations[vod_id], None if vod["added_by_operator"] else game)
            except TwitchError as error:
                # What an earlier lookup confirmed still holds.
                yield {**earlier.get(vod_id, _unknown(vod_id)), "problem": str(error)}
                if (failures_in_a_row := failures_in_a_row + 1) == OUTAGE_FAILURES:
                    return
            else:
                failures_in_a_row = 0
                yield {**row, "recording": row["recording"] and row["recorded_seconds"] != vod["stalled_at_seconds"]}


def segments_row(vod_id: str, spans: Sequence[Span], length: int, *, recording: bool) -> Row:
    return {
        "vod_id": vod_id,
        "presence": "confirmed" if spans else "none",
        "problem": None,
        "recorded_seconds": length,
        "recording": recording,
        "spans": [{"start_second": span.start, "end_second": span.end} for span in spans],
    }


def store_segments(stores: Stores, rows: Sequence[Row]) -> None:
    """A VOD with a problem stays `listed`, so it is looked up again and nothing is planned for it."""
    stores.lake.upsert(SEGMENTS, rows)
    with stores.control.transaction(), stores.control.cursor() as cursor:
        cursor.executemany(
            """
            update control.vods
            set chapter_error = %(problem)s, recorded_seconds = %(recorded_seconds)s,
                grown_at = case when recorded_seconds = %(recorded_seconds)s then grown_at else now() end,
                stage = case when %(problem)s::text is null then 'segmented' else 'listed' end
            where vod_id = %(vod_id)s
            """,
            sorted(rows, key=lambda row: row["vod_id"]),
        )


def look_up(home: Home, gql: Gql, vod_id: str, listed_duration: int, game: str | None) -> Row:
    """With no `game`, all of the VOD counts."""
    details = gql.video(vod_id)
    if details is None:
        return {**_unknown(vod_id), "problem": _NOT_FOUND}
    length = details.length or listed_duration
    if not length and not details.recording:
        # A finished VOD's length can read 0, which leaves only its playlist to ask.
        try:
            playlist = probe(home, twitch_url(vod_id))
        except GhostError as error:
            return {**_unknown(vod_id), "problem": f"Twitch gives no length for this VOD: {error}"}
        length, details = math.ceil(playlist.duration), replace(details, recording=not playlist.finished)
    chapters = [(chapter.start, game in (None, chapter.game_id)) for chapter in details.chapters]
    return segments_row(vod_id, game_spans(chapters, length), length, recording=details.recording)


def _unknown(vod_id: str) -> Row:
    return {**segments_row(vod_id, [], 0, recording=False), "presence": "unknown"}
