import math

import click

from bazaarghost_dagster.base.errors import BadInput, PermanentError, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.cli.output import clock
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.pipeline.catalog import added
from bazaarghost_dagster.pipeline.scanning.backlog import requeue
from bazaarghost_dagster.pipeline.scanning.runners.selection import check_worker
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import check_requests, chunks
from bazaarghost_dagster.stores.lake.public import VodStatus, vod_statuses
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse
from sfot.media.address import parse_source
from sfot.times import parse_time


@click.command()
@click.argument("source")
@click.option("--start", metavar="T", type=parse_time, default="0", help="Seconds, 1h2m3s or 1:02:03.")
@click.option("--end", metavar="T", type=parse_time, help="Default: the end of the video.")
@click.pass_obj
def ingest(home: Home, source: str, start: float, end: float | None) -> None:
    """Catalog, scan and publish one video.

    SOURCE is a Twitch or YouTube URL, a Twitch VOD id, an HLS URL or a file.
    """
    if end is not None and end <= start:
        raise BadInput(f"--end ({end:g} s) must come after --start ({start:g} s).")
    ingest_video(home, source, int(start), None if end is None else math.ceil(end))


def ingest_video(home: Home, source: str, start: int = 0, end: int | None = None) -> None:
    address = parse_source(source)
    # Whatever can be refused is refused before anything is stored, and before the slow import of Dagster.
    span = added.requested_span(added.scannable_seconds(added.inspect(home, source)), start, end)
    check_worker(home)
    from bazaarghost_dagster.cli.progress import scan_and_publish
    from bazaarghost_dagster.cli.running import open_jobs

    with open_jobs(home) as pipeline:
        control = pipeline.stores.control
        vod_id = pipeline.run(jobs.ADD_VIDEO, jobs.video_config(address.location, start, end))["vods"]["vod_id"]
        planned = chunks.select(control, chunks.Selection(vod_ids=[vod_id]))
        keys = [chunk.chunk_key for chunk in planned if chunk.span.overlaps(span) and chunk.state != "done"]
        requeue(control, keys)
        if not keys and address.platform != "file" and _status(pipeline.stores, vod_id).availability != "available":
            check_requests.add(control, [vod_id])
        scan_and_publish(pipeline, keys, vod_ids=[vod_id])
        _report(_status(pipeline.stores, vod_id), span.end - span.start, scanned_now=bool(keys))


def _status(stores: Stores, vod_id: str) -> VodStatus:
    with open_warehouse(stores, [vod_id]) as session:
        return vod_statuses(session)[0]


def _report(vod: VodStatus, seconds: int, *, scanned_now: bool) -> None:
    found = f"{'Scanned' if scanned_now else 'Already scanned'} {clock(seconds)} of {vod.vod_id}"
    found += f": {counted(vod.matchups, 'matchup')}"
    if vod.platform == "file":
        click.echo(f"{found}. A file has no public link, so use `bazaarghost search --all NAME`.")
    elif vod.is_public:
        click.echo(f"{found}, searchable with `bazaarghost search NAME`.")
    elif vod.availability == "unavailable":
        raise PermanentError(f"{found}, archived because the video is unavailable ({vod.availability_reason}).")
    else:
        raise TransientError(f"{found}, hidden until the link is confirmed to play: run `bazaarghost sweep` later.")
