"""Videos that the operator asks for in the console: the request, and how it went."""

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.stores.control.job_requests import request_job
from bazaarghost_dagster.stores.postgres.connection import Connection, Row
from sfot.media.address import parse_source

_MAX_URL_BYTES = 2000  # a request's config is part of an index, whose entries Postgres limits


def request_backfill(control: Connection, url: str) -> str:
    """Returns the video's canonical URL. Whoever has the console need not have this machine's files."""
    from bazaarghost_dagster.pipeline.catalog.added import vod_id_of

    if not url.strip().lower().startswith(("http://", "https://")):
        raise BadInput("Give the http:// or https:// address of a Twitch VOD, a YouTube video or an HLS playlist.")
    if len(url.encode(errors="replace")) > _MAX_URL_BYTES:
        raise BadInput(f"An address may be {_MAX_URL_BYTES:,} bytes long at most.")
    address = parse_source(url)
    with control.transaction():
        control.execute(
            """
            insert into control.backfills (source, vod_id) values (%s, %s)
            on conflict (source) do update set requested_at = now(), state = 'waiting', problem = null
            """,
            [address.location, vod_id_of(control, address)],
        )
        request_job(control, jobs.ADD_VIDEO, jobs.video_config(address.location))
    return address.location


def waiting_backfills(control: Connection) -> list[Row]:
    return control.execute("select source, requested_at from control.backfills where state = 'waiting'").fetchall()


def settle_backfill(control: Connection, backfill: Row, problem: str | None) -> None:
    """A request that has been repeated meanwhile stays waiting."""
    control.execute(
        "update control.backfills set state = %s, problem = %s where source = %s and requested_at = %s",
        ["failed" if problem else "cataloged", problem, backfill["source"], backfill["requested_at"]],
    )


def recent_backfills(control: Connection, limit: int = 10) -> list[Row]:
    return control.execute(
        """
        select * from control.backfills, lateral (
            select count(*) as chunks, count(*) filter (where state = 'done') as done,
                count(*) filter (where is_failing) as failing, coalesce(sum(matchups), 0) as matchups,
                max(error_message) filter (where is_failing) as error_message, max(parked_reason) as parked_reason
            from ops.chunks where chunks.vod_id = backfills.vod_id
        ) as progress
        order by requested_at desc limit %s
        """,
        [limit],
    ).fetchall()
