"""Find the stretches of each VOD that show the game, from its chapters."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.records import Span
from bazaarghost_dagster.pipeline.catalog.clients import game_id
from bazaarghost_dagster.pipeline.catalog.planning import game_spans
from bazaarghost_dagster.pipeline.catalog.vods import OUTAGE_FAILURES, RECENT, note_lookups
from bazaarghost_dagster.pipeline.scanning.backlog import requeue
from bazaarghost_dagster.platforms.twitch.errors import TwitchError
from bazaarghost_dagster.platforms.twitch.gql import Gql
from bazaarghost_dagster.platforms.twitch.playback import recording_of
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control.changes import request_checks
from bazaarghost_dagster.stores.control.database import column
from bazaarghost_dagster.stores.lake.store import Row
from bazaarghost_dagster.stores.lake.tables import SEGMENTS, VODS

_VODS_PER_WRITE = 200
# A VOD that has not grown for so long is finished, whatever Twitch says.
_STALLED = timedelta(minutes=15)
_NOT_FOUND = "Twitch does not know this VOD."
_NO_CHAPTERS = "Twitch gives null for this VOD's chapters."
_BLANK = "Twitch names no game for some or all of this VOD."
# After so many lookups without chapters, the VOD's game stands for all of it.
TRIES_FOR_CHAPTERS = 3
# Two days of hourly runs. A VOD with a problem is looked up for as long as it exists.
_TRIES_FOR_DOUBTS = 48
# A matchup that begins this near the end of a video may not be whole yet.
_EDGE_SECONDS = 10


@dataclass
class Lookups:
    confirmed: int
    other_games: int
    unknown: int


def find_segments(stores: Stores, streamer_ids: Sequence[str] | None = None, *, recent_only: bool = False) -> Lookups:
    """Look up the vetted streamers' VODs that are new, changed, recording or still unknown."""
    due = stores.control.execute(
        """
        select vod_id, added_by_operator, doubtful_lookups,
            case when grown_at < now() - %(stalled)s then recorded_seconds end as stalled_at_seconds
        from control.active_vods join control.streamers using (streamer_id)
        where (
                recording
                or (stage = 'listed' or chapter_error is not null or doubtful_lookups between 1 and %(tries)s)
                    and (started_at > now() - %(recent)s or not %(recent_only)s)
            )
            and vetted_at is not null and (%(ids)s::text[] is null or streamer_id = any(%(ids)s))
        order by chapter_error is not null, started_at desc
        """,
        {
            "ids": streamer_ids,
            "recent": RECENT,
            "recent_only": recent_only,
            "stalled": _STALLED,
            "tries": _TRIES_FOR_DOUBTS,
        },
    ).fetchall()
    found: list[Row] = []
    lookups = _look_up_each(stores, due)
    while rows := list(islice(lookups, _VODS_PER_WRITE)):
        store_segments(stores, rows)
        request_checks(stores.control, [row["vod_id"] for row in rows if row["problem"] == _NOT_FOUND])
        found += rows
    presences = [row["presence"] for row in found if not row["problem"]]
    failures = [row["problem"] for row in found if row["problem"] not in (None, _NOT_FOUND, _BLANK)]
    note_lookups(stores, "chapters", sum(row["problem"] in (None, _BLANK) for row in found), failures)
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
            wanted, tries = None if vod["added_by_operator"] else game, vod["doubtful_lookups"] + 1
            try:
                row = look_up(stores.home, gql, vod_id, durations[vod_id], wanted, tries=tries)
            except TwitchError as error:
                # What an earlier lookup confirmed still holds.
                yield {**earlier.get(vod_id, _unknown(vod_id)), "problem": str(error), "outcome": "failed"}
                if (failures_in_a_row := failures_in_a_row + 1) == OUTAGE_FAILURES:
                    return
            else:
                failures_in_a_row = 0
                if row["outcome"] != "sure" and not row["spans"] and earlier.get(vod_id, {}).get("spans"):
                    row |= {"spans": earlier[vod_id]["spans"], "presence": "confirmed"}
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
    """After a failed lookup a VOD stays `listed`, so it is looked up again and nothing is planned for it."""
    stores.lake.upsert(SEGMENTS, [{name: row[name] for name in SEGMENTS.columns} for row in rows])
    rows = sorted(({"outcome": "sure"} | row for row in rows), key=lambda row: row["vod_id"])
    with stores.control.transaction(), stores.control.cursor() as cursor:
        requeue(stores.control, _cut_short(stores, rows))
        cursor.executemany(
            """
            update control.vods
            set chapter_error = %(problem)s, recorded_seconds = %(recorded_seconds)s,
                grown_at = case when recorded_seconds = %(recorded_seconds)s then grown_at else now() end,
                stage = case when %(outcome)s = 'failed' then 'listed' else 'segmented' end,
                doubtful_lookups = case %(outcome)s
                    when 'sure' then 0 when 'doubtful' then doubtful_lookups + 1 else doubtful_lookups end
            where vod_id = %(vod_id)s
            """,
            rows,
        )


def _cut_short(stores: Stores, rows: Sequence[Row]) -> list[str]:
    """The chunks that were scanned up to what seemed the end of a video that has since grown."""
    return column(
        stores.control,
        """
        select chunk_key from unnest(%s::text[], %s::integer[]) as grown (vod_id, seconds)
        join control.vods using (vod_id) join control.chunks using (vod_id)
        where seconds > recorded_seconds + 1 and recorded_seconds > 0 and not recording and scanned_at is not null
            and end_second > recorded_seconds - %s
        """,
        [[row["vod_id"] for row in rows], [row["recorded_seconds"] for row in rows], _EDGE_SECONDS],
    )


def look_up(home: Home, gql: Gql, vod_id: str, listed_duration: int, game: str | None, tries: int = 1) -> Row:
    """With no `game`, all of the VOD counts. `outcome` is `sure`, `doubtful` or `failed`."""
    details = gql.video(vod_id)
    if details is None:
        return {**_unknown(vod_id), "problem": _NOT_FOUND, "outcome": "failed"}
    chapters = [(chapter.start, game in (None, chapter.game_id)) for chapter in details.chapters]
    problem = _BLANK if game and any(chapter.game_id is None for chapter in details.chapters) else None
    if game and not details.has_chapters and tries < TRIES_FOR_CHAPTERS:
        chapters, problem = [(0, False)], _NO_CHAPTERS
    length, recording, is_agreed = details.length or listed_duration, details.recording, True
    if any(wanted for _, wanted in chapters):
        length, recording, is_agreed = _by_playlist(home, gql, vod_id, length, recording)
    row = segments_row(vod_id, game_spans(chapters, length), length, recording=recording)
    is_sure = is_agreed and not problem and (details.has_chapters or not game)
    presence = "unknown" if problem and not row["spans"] else row["presence"]
    return row | {"problem": problem, "presence": presence, "outcome": "sure" if is_sure else "doubtful"}


def _by_playlist(home: Home, gql: Gql, vod_id: str, stated: int, recording: bool) -> tuple[int, bool, bool]:
    """The length to scan, whether it is recording, and whether that is settled. The playlist overrules the API."""
    try:
        held = recording_of(gql.client, home.settings(TwitchSettings), vod_id)
    except TwitchError:
        if not stated and not recording:
            raise
        return stated, recording, False
    if held is None:
        if not stated and not recording:
            raise TwitchError(f"Twitch gives neither a length nor a playlist for VOD {vod_id}.")
        return stated, recording, True
    if recording or (not stated and not held.finished):
        return int(held.seconds), True, True
    # The API rounds, and its figure is kept so that a chunk's key does not depend on which of the two was asked.
    length = stated if abs(held.seconds - stated) < 2 else math.ceil(held.seconds)
    # A playlist can lag for minutes after the stream has ended.
    return (length, False, length >= stated) if held.finished else (max(length, stated), False, False)


def _unknown(vod_id: str) -> Row:
    return {**segments_row(vod_id, [], 0, recording=False), "presence": "unknown"}
