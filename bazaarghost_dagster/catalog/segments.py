"""Find the stretches of each VOD that show the game, from its chapters."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bazaarghost_dagster.catalog.clients import game_id
from bazaarghost_dagster.catalog.vods import OUTAGE_FAILURES, twitch_url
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
_NOT_FOUND = "Twitch does not know this VOD."


@dataclass
class Lookups:
    confirmed: int = 0
    other_games: int = 0
    unknown: int = 0


def find_segments(stores: Stores, streamer_ids: Sequence[str] | None = None) -> Lookups:
    """Look up the vetted streamers' VODs that are new, changed, recording or still unknown."""
    due = stores.control.execute(
        """
        select vod_id, added_by_operator from control.active_vods join control.streamers using (streamer_id)
        where (stage = 'listed' or recording) and vetted_at is not null
            and (%(ids)s::text[] is null or streamer_id = any(%(ids)s))
        order by chapter_error is not null, started_at desc
        """,
        {"ids": streamer_ids},
    ).fetchall()
    lookups, failures_in_a_row = Lookups(), 0
    for first in range(0, len(due), _VODS_PER_WRITE):
        whole = {vod["vod_id"]: vod["added_by_operator"] for vod in due[first : first + _VODS_PER_WRITE]}
        durations = {vod["vod_id"]: vod["duration"] for vod in stores.lake.read(VODS, whole)}
        earlier = {row["vod_id"]: row for row in stores.lake.read(SEGMENTS, whole)}
        game, rows = game_id(stores), []
        with Gql(stores.home.settings(TwitchSettings)) as gql:
            for vod_id in whole:
                if failures_in_a_row >= OUTAGE_FAILURES:
                    break
                try:
                    rows.append(look_up(stores.home, gql, vod_id, durations[vod_id], None if whole[vod_id] else game))
                    failures_in_a_row = 0
                except TwitchError as error:
                    # What an earlier lookup confirmed still holds.
                    rows.append({**earlier.get(vod_id, _unknown(vod_id)), "problem": str(error)})
                    failures_in_a_row += 1
        store_segments(stores, rows)
        request_checks(stores.control, [row["vod_id"] for row in rows if row["problem"] == _NOT_FOUND])
        lookups.unknown += sum(bool(row["problem"]) for row in rows)
        lookups.confirmed += sum(not row["problem"] and row["presence"] == "confirmed" for row in rows)
        lookups.other_games += sum(not row["problem"] and row["presence"] == "none" for row in rows)
    return lookups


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
            set chapter_error = %(problem)s,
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
