from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, time
from typing import Any

import click

from bazaarghost_dagster.base.errors import BadInput, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.ingest import ingest_video
from bazaarghost_dagster.cli.output import clock, count, print_table
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.pipeline.catalog.added import vod_id_of
from bazaarghost_dagster.pipeline.catalog.estimate import Estimate, estimate_streamers, estimate_video
from bazaarghost_dagster.pipeline.catalog.vetting import known_streamer
from bazaarghost_dagster.pipeline.scanning.backlog import Selection, requeue, selected_chunks
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control.database import column, scalar
from bazaarghost_dagster.stores.postgres.connection import Connection, Row
from sfot.media.address import parse_source

_DATE = click.DateTime(["%Y-%m-%d"])


@dataclass(frozen=True)
class Request:
    video: str | None
    streamers: tuple[str, ...]
    since: datetime | None
    until: datetime | None
    dry_run: bool
    queue: bool

    def selection(self, control: Connection) -> Selection:
        if self.since and self.until and self.until < self.since:
            raise BadInput("--until must not come before --since.")
        return Selection(
            streamer_ids=[known_streamer(control, text)["streamer_id"] for text in self.streamers] or None,
            vod_ids=[_known_vod(control, self.video)] if self.video else None,
            since=self.since and self.since.replace(tzinfo=UTC),
            until=self.until and datetime.combine(self.until, time.max, UTC),
        )


def _request_options(command: Callable[..., None]) -> Callable[..., None]:
    for decorate in (
        click.pass_obj,
        click.option("--queue", is_flag=True, help="Leave the scanning to `bazaarghost up`."),
        click.option("--dry-run", is_flag=True, help="Show what would be scanned, and change nothing."),
        click.option("--until", type=_DATE, metavar="YYYY-MM-DD", help="Only VODs begun on or before this day (UTC)."),
        click.option("--since", type=_DATE, metavar="YYYY-MM-DD", help="Only VODs begun on or after this day (UTC)."),
        click.option("--streamer", "streamers", multiple=True, help="Only this streamer's VODs. May be repeated."),
        click.argument("video", required=False),
    ):
        command = decorate(command)
    return command


@click.command()
@_request_options
def backfill(home: Home, /, **options: Any) -> None:
    """Scan vetted streamers' past VODs, or one VIDEO by its URL."""
    request = Request(**options)
    if request.video is None:
        _backfill_streamers(home, request)
    elif request.streamers or request.since or request.until:
        raise click.UsageError("Give either a VIDEO, or --streamer, --since and --until.")
    elif request.dry_run:
        with open_stores(home) as stores:
            _print_estimates([estimate_video(stores, request.video)])
    elif request.queue:
        made = _catalog(home, jobs.ADD_VIDEO, jobs.video_config(parse_source(request.video).location))
        click.echo(f"Queued {count(made['chunks']['new_chunks'], 'new chunk')}.")
    else:
        ingest_video(home, request.video)


@click.command()
@_request_options
def retry(home: Home, /, **options: Any) -> None:
    """Scan failed chunks again now, those of parked VODs included."""

    def has_failed(chunk: Row) -> bool:
        waits_out_a_failure = chunk["state"] == "pending" and chunk["error_kind"]
        return bool(chunk["is_permitted"] and (chunk["state"] == "failed" or waits_out_a_failure))

    _scan_selected(home, Request(**options), has_failed)


@click.command()
@click.option("--all", "everything", is_flag=True, help="Up-to-date chunks too.")
@_request_options
def rescan(home: Home, /, everything: bool, **options: Any) -> None:
    """Scan again the chunks that an older worker or another profile read."""

    def is_wanted(chunk: Row) -> bool:
        return bool(chunk["scanned_at"] and chunk["is_active"] and (everything or chunk["is_outdated"]))

    _scan_selected(home, Request(**options), is_wanted)


def _backfill_streamers(home: Home, request: Request) -> None:
    with open_stores(home) as stores:
        selection = request.selection(stores.control)
        vetted = column(stores.control, "select streamer_id from control.streamers where vetted_at is not null")
        streamer_ids = selection.streamer_ids or vetted
        if not streamer_ids or not set(streamer_ids) <= set(vetted):
            raise BadInput("Only vetted streamers are scanned: see `bazaarghost streamers vet`.")
        if request.dry_run:
            _print_estimates(estimate_streamers(stores, streamer_ids, selection.since, selection.until))
            return
    made = _catalog(home, jobs.CATALOG, jobs.streamers_config(streamer_ids))
    _scan_selected(home, request, lambda chunk: chunk["is_active"] and chunk["state"] not in ("done", "failed"))
    if unknown := made["segments"]["unknown"]:
        click.echo(f"The chapters of {count(unknown, 'VOD')} could not be read; they wait for the next listing.")
    if failures := made["vods"]["failures"]:
        raise TransientError(f"{count(len(failures), 'channel')} could not be listed: {next(iter(failures.values()))}")


def _catalog(home: Home, job: str, config: jobs.RunConfig) -> dict[str, dict[str, Any]]:
    from bazaarghost_dagster.cli.foreground import open_foreground

    with open_foreground(home) as pipeline:
        return pipeline.run(job, config)


def _scan_selected(home: Home, request: Request, is_wanted: Callable[[Row], bool]) -> None:
    with open_stores(home) as stores:
        chunks = [
            chunk for chunk in selected_chunks(stores.control, request.selection(stores.control)) if is_wanted(chunk)
        ]
        keys = [chunk["chunk_key"] for chunk in chunks]
        if not request.dry_run:
            requeue(stores.control, keys)
    size = f"{count(len(keys), 'chunk')} ({clock(sum(c['end_second'] - c['start_second'] for c in chunks))} of video)"
    if not keys:
        click.echo("Nothing to scan.")
    elif request.dry_run:
        columns = ["chunk_key", "login", "state", "error_message"]
        print_table(["chunk", "streamer", "state", "problem"], ([chunk[name] for name in columns] for chunk in chunks))
        click.echo(f"Would scan {size}.")
    elif request.queue:
        click.echo(f"Queued {size}.")
    else:
        from bazaarghost_dagster.cli.foreground import open_foreground
        from bazaarghost_dagster.cli.progress import scan_and_publish

        with open_foreground(home) as pipeline:
            scan_and_publish(pipeline, keys)
        click.echo(f"Scanned {size}.")


def _print_estimates(estimates: Iterable[Estimate]) -> None:
    listed = [estimate for estimate in estimates if estimate.to_scan or estimate.problem]
    seconds = [sum(span.end - span.start for span in estimate.to_scan) for estimate in listed]
    if listed:
        rows = (
            [e.vod_id, len(e.to_scan), clock(s), e.problem or e.title] for e, s in zip(listed, seconds, strict=True)
        )
        print_table(["vod", "chunks", "length", "title or problem"], rows)
    click.echo(f"Would scan {count(sum(len(e.to_scan) for e in listed), 'chunk')} ({clock(sum(seconds))} of video).")


def _known_vod(control: Connection, text: str) -> str:
    query = "select vod_id from control.vods where vod_id in (%s, %s)"
    if vod_id := scalar(control, query, [text, vod_id_of(control, parse_source(text))]):
        return str(vod_id)
    raise BadInput(f"{text} is not cataloged: `bazaarghost ingest` adds it.")
