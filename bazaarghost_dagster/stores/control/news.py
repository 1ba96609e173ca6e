"""`control.news` and `control.seen_matchups`: what has become searchable for the first time."""

from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from typing import Any

from psycopg.types.json import Jsonb

from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.control.database import column, execute_each
from bazaarghost_dagster.stores.postgres.connection import Connection

_RESTORED = "news_restored"

_NOTE = """
    with shown as (
        select *, slot || ':=' || lower(name) || mark as reading,
            slot || ':' || control.name_key(name) || mark as earlier_reading  -- as earlier releases stored it
        from jsonb_to_recordset(%(rows)s)
                as rows (vod_id text, slot integer, name text, state text, confidence float, time float),
            concat(case when state = 'partial' then '+' end) as mark
    ), videos as (
        select vod_id, started_at from control.vods where vod_id = any(%(vod_ids)s)
    ), noted as (
        insert into control.seen_matchups as old (vod_id, readings)
        select vod_id, array_remove(array_agg(reading), null)
        from unnest(%(vod_ids)s::text[]) as vod_id left join shown using (vod_id) group by vod_id order by vod_id
        on conflict (vod_id) do update
        set readings = array(select distinct unnest(old.readings || excluded.readings)), quiet_before = null
        where old.quiet_before is not null or not old.readings @> excluded.readings
    ), timed as (
        update control.chunks set search_delay = greatest(search_delay, seconds)
        from (
            -- A stream may have begun long before its channel was vetted.
            select chunk_key, extract(
                epoch from now() - greatest(videos.started_at + make_interval(secs => min(time)), planned_at)
            ) as seconds
            from shown
            join videos using (vod_id)
            join (select * from control.chunks where vod_id = any(%(vod_ids)s) and lane = 'live') as live using (vod_id)
            left join control.seen_matchups as before using (vod_id)
            where time >= start_second and time < end_second
                and not exists (select from unnest(before.readings) as old where starts_with(old, slot || ':'))
            group by chunk_key, videos.started_at, planned_at
        ) as first_shown
        where chunks.chunk_key = first_shown.chunk_key
    )
    insert into control.news (vod_id, slot, name, state, confidence)
    select vod_id, slot, shown.name, state, confidence
    from shown
    join videos using (vod_id)
    left join control.seen_matchups as before using (vod_id)
    left join control.corrections using (vod_id, slot)
    where (
        started_at + make_interval(secs => time) <= before.quiet_before
        or array[reading, earlier_reading] && before.readings
    ) is not true and (
        corrections.name is not null
        or time >= coalesce(before.quiet_until_second, 0) and started_at + make_interval(secs => time)
            > coalesce((select noted_at from control.facts where key = %(restored)s), '-infinity')
    )
"""


def note_published(control: Connection, matchups_by_vod: Mapping[str, Sequence[Mapping[str, Any]]]) -> None:
    """Takes all that is now searchable of these VODs. A matchup is news once under each spelling that it is given.

    A live chunk's delay is noted here too, when each of its matchups is first shown.
    """
    rows = [
        {"vod_id": vod_id, **{key: matchup[key] for key in ("slot", "name", "state", "confidence", "time")}}
        for vod_id, matchups in matchups_by_vod.items()
        for matchup in matchups
        if matchup["name"]
    ]
    control.execute(_NOTE, {"rows": Jsonb(rows), "vod_ids": list(matchups_by_vod), "restored": _RESTORED})
    trim(control, timedelta(days=7))  # where nothing delivers it


def note_summaries(control: Connection, summaries: Mapping[str, str | None]) -> None:
    """What search holds of each VOD. None where it holds nothing, or not what it should."""
    query = """
        update control.seen_matchups as old set summary = new.summary
        from unnest(%s::text[], %s::text[]) as new (vod_id, summary)
        where old.vod_id = new.vod_id and old.summary is distinct from new.summary
    """
    control.execute(query, [list(summaries), list(summaries.values())])


def resume_unchanged(control: Connection, summaries: Mapping[str, str]) -> list[str]:
    """After a restore: the VODs that neither side has changed. They need no publication to end their quiet."""
    query = """
        update control.seen_matchups set quiet_before = null
        where (vod_id, summary) in (select * from unnest(%s::text[], %s::text[]))
            and vod_id not in (select vod_id from control.unpublished)
        returning vod_id
    """
    return column(control, query, [list(summaries), list(summaries.values())])


def keep_quiet(control: Connection, vod_ids: Collection[str]) -> None:
    """In their next publication, no fight played until now is news."""
    query = """
        insert into control.seen_matchups (vod_id, quiet_before)
        select vod_id, now() from control.vods where vod_id = any(%s) order by vod_id
        on conflict (vod_id) do update set quiet_before = now()
    """
    control.execute(query, [list(vod_ids)])


def note_told_elsewhere(control: Connection, last_seconds: Mapping[str, int]) -> None:
    """No fight before these seconds of these VODs is ever news."""
    query = """
        insert into control.seen_matchups as old (vod_id, quiet_until_second) values (%s, %s)
        on conflict (vod_id) do update
        set quiet_until_second = greatest(old.quiet_until_second, excluded.quiet_until_second)
    """
    execute_each(control, query, sorted(last_seconds.items()))


def note_restored(control: Connection, vod_ids: Collection[str]) -> None:
    """A backup does not know what was sent after it, so no fight played until now is news."""
    control.execute("delete from control.news")
    keep_quiet(control, vod_ids)
    key_values.note(control, _RESTORED)


def vods_on_air(control: Connection) -> list[str]:
    """Those of the streams now running. One that is still marked as recording may be of the stream before."""
    query = """
        select vod_id from control.vods join control.streamers using (streamer_id)
        where recording and live_stream_id is not null
            and started_at + make_interval(secs => recorded_seconds) > now() - interval '30 minutes'
            and not exists (
                select from control.vods as later
                where later.streamer_id = vods.streamer_id and later.started_at > vods.started_at
            )
    """
    return column(control, query)


def trim(control: Connection, age: timedelta) -> None:
    control.execute("delete from control.news where searchable_at < now() - %s", [age])
