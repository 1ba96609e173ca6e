"""Fill in the columns of streamers and VODs that earlier releases kept only in the lake. Anything newer stands."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from psycopg.types.json import Jsonb

from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.control.database import column, execute_each
from bazaarghost_dagster.stores.postgres.connection import Connection

_PENDING = "catalog_still_in_lake"
_FILLS = {
    "streamers": """
        update control.streamers set avatar_url = coalesce(avatar_url, %(avatar_url)s),
            retention_days = coalesce(retention_days, %(retention_days)s)
        where streamer_id = %(streamer_id)s
    """,
    "vods": """
        update control.vods set title = %(title)s, expires = %(expires)s,
            duration = coalesce(nullif(duration, 0), %(duration)s),
            streamer_id = coalesce(
                (select streamer_id from control.streamers where streamer_id = %(streamer_id)s), streamer_id
            )
        where vod_id = %(vod_id)s and title is null
    """,
    "segments": """
        update control.vods set presence = %(presence)s, spans = %(spans)s, chapter_error = %(problem)s,
            recorded_seconds = coalesce(recorded_seconds, %(recorded_seconds)s)
        where vod_id = %(vod_id)s and coalesce(presence, 'unknown') = 'unknown'
    """,
}


def is_pending(control: Connection) -> bool:
    return bool(key_values.recall(control, _PENDING))


def move_to_postgres(control: Connection, read: Callable[[str], Iterable[Mapping[str, Any]]]) -> list[str]:
    """`read` gives a table's rows. Returns the published VODs that they leave short, which a repair must finish."""
    fill(control, "streamers", channels := list(read("streamers")))
    fill(control, "vods", listed := list(read("vods")))
    fill(control, "segments", read("segments"))
    query = """
        select distinct vod_id from control.vods join control.chunks using (vod_id) where published_at is not null
            and (vod_id not in (select unnest(%s::text[]))
                or streamer_id is not null and streamer_id not in (select unnest(%s::text[])))
    """
    short = column(control, query, [[row["vod_id"] for row in listed], [row["streamer_id"] for row in channels]])
    if not short:
        finish(control)
    return short


def fill(control: Connection, table: str, rows: Iterable[Mapping[str, Any]]) -> None:
    execute_each(control, _FILLS[table], ({name: _storable(value) for name, value in row.items()} for row in rows))


def finish(control: Connection) -> None:
    """Where the lake had lost a VOD's row, its chunks stand for its segments, and its channel is listed again."""
    query = """
        update control.vods set presence = 'confirmed', spans = planned.spans,
            duration = coalesce(nullif(duration, 0), planned.seconds)
        from (
            select vod_id, max(upper(span)) as seconds,
                jsonb_agg(jsonb_build_object('start_second', lower(span), 'end_second', upper(span))) as spans
            from (
                select vod_id, unnest(range_agg(int4range(start_second, end_second))) as span
                from control.chunks group by vod_id
            ) as joined group by vod_id
        ) as planned
        where planned.vod_id = vods.vod_id and presence is null
    """
    untitled = "select streamer_id from control.vods where title is null"
    with control.transaction():
        control.execute(query)
        control.execute(f"update control.streamers set refreshed_at = null where streamer_id in ({untitled})")
        key_values.forget(control, _PENDING)


def _storable(value: object) -> object:
    return value.replace("\0", "") if isinstance(value, str) else Jsonb(value) if isinstance(value, list) else value
