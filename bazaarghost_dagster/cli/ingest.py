import math
import re

import click

from bazaarghost_dagster.base.errors import BadInput, PermanentError, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import clock, counted
from bazaarghost_dagster.cli.output import plain
from bazaarghost_dagster.pipeline.catalog import added
from bazaarghost_dagster.pipeline.publishing.moderation import set_public_address
from bazaarghost_dagster.pipeline.publishing.publisher import model_and_publish
from bazaarghost_dagster.pipeline.scanning.backfilling import backfill_video
from bazaarghost_dagster.pipeline.scanning.runners.selection import check_worker
from bazaarghost_dagster.platforms.hls import public_address
from bazaarghost_dagster.stores import Stores, open_stores
from bazaarghost_dagster.stores.control import check_requests, chunks, decisions, held_names
from bazaarghost_dagster.stores.lake.public import VodStatus, vod_statuses
from bazaarghost_dagster.stores.lake.warehouse import open_warehouse
from sfot.media.address import parse_source
from sfot.times import parse_time


@click.command()
@click.argument("source")
@click.option("--start", metavar="T", type=parse_time, default="0", help="Seconds, 1h2m3s or 1:02:03.")
@click.option("--end", metavar="T", type=parse_time, help="Default: the end of the video.")
@click.option("--public-url", metavar="URL", type=public_address, help="Where visitors may watch a private playlist.")
@click.pass_obj
def ingest(home: Home, source: str, start: float, end: float | None, public_url: str | None) -> None:
    """Catalog, scan and publish one video.

    SOURCE is a Twitch or YouTube URL, a Twitch VOD id, an HLS URL or a file. An HLS URL with a query or a signed
    path stays out of search until it has a --public-url. To give one later, SOURCE may be the video's id.
    """
    if end is not None and end <= start:
        raise BadInput(f"--end ({end:g} s) must come after --start ({start:g} s).")
    if public_url and re.fullmatch(r"hls-[0-9a-f]+", source):
        with open_stores(home) as stores:
            set_public_address(stores, source, public_url)
            model_and_publish(stores)
            _report(stores, source, f"Gave {source} its public address")
    else:
        ingest_video(home, source, int(start), None if end is None else math.ceil(end), public_url)


def ingest_video(
    home: Home, source: str, start: int = 0, end: int | None = None, public_url: str | None = None
) -> None:
    address = parse_source(source)
    if public_url and address.platform != "hls":
        raise BadInput("--public-url is only for an HLS URL.")
    # Whatever can be refused is refused before anything is stored, and before the slow import of Dagster.
    span = added.requested_span(added.scannable_seconds(info := added.inspect(home, source)), start, end)
    check_worker(home)
    from bazaarghost_dagster.cli.running import open_jobs

    with open_jobs(home) as pipeline:
        planned = backfill_video(stores := pipeline.stores, source, start, end, info)
        vod_id, keys = planned.covered[0].vod_id, chunks.keys_of(planned.queued)
        if public_url:
            set_public_address(stores, vod_id, public_url)
        if not keys and address.platform != "file" and _status(stores, vod_id).availability != "available":
            check_requests.add(stores.control, [vod_id])
        pipeline.scan_and_publish(keys, vod_ids=[vod_id])
        _report(
            stores, vod_id, f"{'Scanned' if keys else 'Already scanned'} {clock(span.end - span.start)} of {vod_id}"
        )


def _status(stores: Stores, vod_id: str) -> VodStatus:
    with open_warehouse(stores, [vod_id]) as session:
        return vod_statuses(session)[0]


def _report(stores: Stores, vod_id: str, done: str) -> None:
    vod = _status(stores, vod_id)
    found = f"{done}: {counted(vod.matchups, 'matchup')}"
    if vod.platform == "file":
        click.echo(f"{found}. A file has no public link, so use `bazaarghost search --all NAME`.")
    elif decisions.withheld_videos(stores.control).get(vod_id) == "private":
        click.echo(
            f"{found}. Its address may hold a secret, so it stays private: use `bazaarghost search --all NAME`, "
            f"or publish it with `bazaarghost ingest {vod_id} --public-url URL`."
        )
    elif vod_id in decisions.hidden_videos(stores.control):
        click.echo(f"{found}, out of search until `bazaarghost hide video {vod_id} --undo`.")
    elif vod.is_public:
        click.echo(f"{found}, searchable with `bazaarghost search NAME`.")
        for held in held_names.listed(stores.control, undecided_only=True):
            if vod_id in held.vod_ids:
                click.echo(f"{plain(held.name)} keeps repeating, so it is held back: see `bazaarghost held --help`.")
    elif vod.availability == "unavailable":
        raise PermanentError(f"{found}, archived because the video is unavailable ({vod.availability_reason}).")
    else:
        raise TransientError(f"{found}, hidden until the link is confirmed to play: run `bazaarghost sweep` later.")
