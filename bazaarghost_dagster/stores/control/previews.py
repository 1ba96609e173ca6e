"""`control.previews`: each streamer's latest verdict, and whose preview is due. `streamers.find` reads the verdicts."""

from collections.abc import Sequence
from datetime import datetime

from bazaarghost_dagster.stores.control.database import scalar
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.samples import Judgement, Verdict


def record(
    control: Connection,
    streamer_id: str,
    judgement: Judgement,
    game_seconds: Sequence[tuple[datetime, int]],
    bytes_per_second: float | None = None,
) -> None:
    query = """
        insert into control.previews
            (streamer_id, verdict, reason, previewed_at, vod_starts, game_seconds, bytes_per_second)
        values (%s, %s, %s, now(), %s::timestamptz[], %s::integer[], %s)
    """
    starts, seconds = [start for start, _ in game_seconds], [length for _, length in game_seconds]
    with control.transaction():
        control.execute("select from control.streamers where streamer_id = %s for no key update", [streamer_id])
        control.execute("delete from control.previews where streamer_id = %s", [streamer_id])
        values = [streamer_id, judgement.verdict.value, judgement.reason, starts, seconds, bytes_per_second]
        control.execute(query, values)


def postpone(control: Connection, streamer_id: str, problem: str) -> None:
    """After a try that gave no verdict. An earlier verdict stands meanwhile."""
    query = """
        insert into control.previews as old (streamer_id, problem, failing_since, retry_at)
        values (%s, %s, now(), now() + interval '15 minutes')
        on conflict (streamer_id) do update
        set problem = excluded.problem, failing_since = coalesce(old.failing_since, now()),
            retry_at = now() + control.backoff(now() - coalesce(old.failing_since, now()), '15 minutes', '2 days')
    """
    control.execute(query, [streamer_id, problem])


def redo_failed(control: Connection, streamer_id: str | None) -> None:
    """Those whose sample did not read well, as after a new profile. With no id, everyone's."""
    query = """
        update control.previews set retry_at = now()
        where streamer_id = coalesce(%s, streamer_id) and verdict <> %s and bytes_per_second is not null
    """
    control.execute(query, [streamer_id, Verdict.READS_WELL.value])


def next_due(control: Connection) -> str | None:
    """An unvetted Twitch channel whose verdict is missing, stale or to be tried again. Those that failed come last.

    A verdict goes stale only while the channel goes on streaming the game, or has VODs that expire. Its age is taken at
    the full hour, so that many fall due together and share a run.
    """
    query = """
        select streamer_id from control.streamers left join control.previews using (streamer_id),
        lateral (select date_trunc('hour', now()) - previewed_at as age) as aged
        where vetted_at is null and hidden_at is null and platform = 'twitch' and case
            when retry_at is not null then retry_at <= now()
            when verdict is null then true
            when last_seen_at > previewed_at and age > interval '1 day' * (
                case verdict when %(no_vods)s then 1 when %(good)s then 7 else 3 end
            ) then true
            else cardinality(vod_starts) > 0 and age > interval '14 days'
        end
        order by problem is not null, retry_at is null, previewed_at nulls first, last_seen_at desc nulls last, login
        limit 1
    """
    found: str | None = scalar(control, query, {"no_vods": Verdict.NO_VODS.value, "good": Verdict.READS_WELL.value})
    return found
