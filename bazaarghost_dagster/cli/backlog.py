from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

import click

from bazaarghost_dagster.base.errors import BadInput, NothingAnswered, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.records import Changes
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.cli.ingest import ingest_video
from bazaarghost_dagster.cli.output import DATE, clock, plain, print_table
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.pipeline.catalog import unfinished
from bazaarghost_dagster.pipeline.catalog.added import vod_id_of
from bazaarghost_dagster.pipeline.catalog.chunks import plan_chunks
from bazaarghost_dagster.pipeline.catalog.estimate import Estimate, estimate_streamers, estimate_video
from bazaarghost_dagster.pipeline.catalog.forecast import describe, forecast
from bazaarghost_dagster.pipeline.catalog.segments import look_up_more
from bazaarghost_dagster.pipeline.catalog.vetting import known_streamer, named_by_link
from bazaarghost_dagster.pipeline.publishing.publisher import model_and_publish
from bazaarghost_dagster.pipeline.scanning import backlog, rescans
from bazaarghost_dagster.pipeline.scanning.undecodable import resume_for_newer_worker
from bazaarghost_dagster.stores import Stores, open_stores
from bazaarghost_dagster.stores.control import chunks, streamers, vods
from bazaarghost_dagster.stores.control.costs import Work
from sfot.media.address import parse_source


@dataclass(frozen=True)
class Request:
    video: str | None
    streamers: tuple[str, ...]
    since: datetime | None
    until: datetime | None
    dry_run: bool
    queue: bool
    vod_ids: list[str] | None = None  # a playlist's

    def selection(self, stores: Stores) -> chunks.Selection:
        return chunks.Selection.between(
            self.since and self.since.date(),
            self.until and self.until.date(),
            streamer_ids=[known_streamer(stores.control, text).streamer_id for text in self.streamers] or None,
            vod_ids=[_known_vod(stores, self.video)] if self.video else self.vod_ids,
        )


def _request_options(command: Callable[..., None]) -> Callable[..., None]:
    for decorate in (
        click.pass_obj,
        click.option("--queue", is_flag=True, help="Leave the scanning to `bazaarghost up`."),
        click.option("--dry-run", is_flag=True, help="Show what would be scanned, and change nothing."),
        click.option("--until", type=DATE, metavar="YYYY-MM-DD", help="Only VODs begun on or before this day (UTC)."),
        click.option("--since", type=DATE, metavar="YYYY-MM-DD", help="Only VODs begun on or after this day (UTC)."),
        click.option("--streamer", "streamers", multiple=True, help="Only this streamer's VODs. May be repeated."),
        click.argument("video", required=False),
    ):
        command = decorate(command)
    return command


@click.command()
@_request_options
def backfill(home: Home, /, **options: Any) -> None:
    """Scan vetted streamers' past VODs, or one VIDEO by its URL.

    VIDEO may also be a vetted YouTube handle, channel URL or playlist.
    """
    request = Request(**options)
    with open_stores(home) as stores:
        if request.video and (named := named_by_link(stores, request.video)):
            request = replace(request, video=None, streamers=(*request.streamers, named[0]), vod_ids=named[1])
    if request.video is None:
        _backfill_streamers(home, request)
    elif request.streamers or request.since or request.until:
        raise click.UsageError("Give either a VIDEO, or --streamer, --since and --until.")
    elif request.dry_run:
        with open_stores(home) as stores:
            _print_estimates(stores, [estimate_video(stores, request.video)])
    elif request.queue:
        made = _catalog(home, jobs.ADD_VIDEO, jobs.video_config(parse_source(request.video).location))
        click.echo(f"Queued {counted(made['chunks']['new_chunks'], 'new chunk')}.")
    else:
        ingest_video(home, request.video)


@click.command()
@_request_options
def retry(home: Home, /, **options: Any) -> None:
    """Scan failed chunks again now, those of parked VODs included, and catalog what could not be."""
    request = Request(**options)
    with open_stores(home) as stores:
        selection = request.selection(stores)
        parked = [] if request.dry_run else _unpark_unplanned(stores, selection)
        failures = unfinished.failures(stores.control) + parked
        planned = {chunk.chunk_key for chunk in chunks.select(stores.control, selection)} if failures else None
        if parked or (failures and not (request.dry_run or request.video)):
            with suppress(NothingAnswered):
                _catalog(
                    home, jobs.CATALOG, jobs.catalog_config(selection.streamer_ids) if selection.streamer_ids else {}
                )
            failures = unfinished.failures(stores.control)

    def failing_or_new(found: list[chunks.Chunk]) -> list[chunks.Chunk]:
        new = [] if planned is None else [c for c in found if c.chunk_key not in planned and not c.is_too_old]
        return backlog.failing(found) + new

    _scan_selected(home, request, failing_or_new)
    if failures and not (request.video or request.streamers):
        click.echo(plain(f"Cataloging still fails for {len(failures):,} of the channels and VODs: {failures[0]}"))


@click.command()
@click.option("--all", "everything", is_flag=True, help="Up-to-date chunks too.")
@click.option("--accept/--discard", default=None, help="Scan nothing, and decide on the rescans that are held.")
@_request_options
def rescan(home: Home, /, everything: bool, accept: bool | None, **options: Any) -> None:
    """Scan again the chunks that an older worker or another profile read.

    A rescan that would lose over a fifth of a VOD's matchups is held, and search keeps the earlier ones.
    """
    if accept is None:
        _scan_selected(home, Request(**options), backlog.rescannable if everything else partial(backlog.outdated, home))
    else:
        _decide_on_held(home, Request(**options), accept=accept)


def _decide_on_held(home: Home, request: Request, *, accept: bool) -> None:
    with open_stores(home) as stores:
        held = [chunk for chunk in chunks.select(stores.control, request.selection(stores)) if chunk.is_unapplied]
        if not held:
            raise BadInput("No rescan of those videos is held.")
        if request.dry_run:
            print_table(["chunk", *Changes._fields], ([chunk.chunk_key, *(chunk.changes or ())] for chunk in held))
            return
        changes = rescans.decide(stores, vod_ids := {chunk.vod_id for chunk in held}, accept=accept)
        done = f"the rescan of {counted(len(vod_ids), 'VOD')}"
        click.echo(f"Accepted {done}: {changes}." if accept else f"Discarded {done}. The earlier results stay.")
        if accept and not request.queue:
            model_and_publish(stores)


def _backfill_streamers(home: Home, request: Request) -> None:
    with open_stores(home) as stores:
        selection, vetted = request.selection(stores), streamers.vetted_ids(stores.control)
        streamer_ids = selection.streamer_ids or vetted
        if not streamer_ids or not set(streamer_ids) <= set(vetted):
            raise BadInput("Only vetted streamers are scanned: see `bazaarghost streamers vet`.")
        if request.dry_run:
            estimates = estimate_streamers(stores, streamer_ids, selection.since, selection.until)
            _print_estimates(stores, (e for e in estimates if request.vod_ids is None or e.vod_id in request.vod_ids))
            return
        _unpark_unplanned(stores, selection)
        # What was planned before can be scanned whatever Twitch's API says now. Its failures are on the channels' rows.
        with suppress(NothingAnswered):
            _catalog(home, jobs.CATALOG, jobs.catalog_config(streamer_ids))
        while look_up_more(stores, streamer_ids, selection.since):
            plan_chunks(stores, streamer_ids)
        channels = streamers.find(stores.control, ids=streamer_ids)

    def waiting(found: list[chunks.Chunk]) -> list[chunks.Chunk]:
        unscanned = [c for c in found if c.is_active and c.state not in ("done", "failed")]
        return [chunk for chunk in unscanned if request.since or not chunk.is_too_old]

    _scan_selected(home, request, waiting)
    if selection.since:
        with open_stores(home) as stores:
            older = waiting(chunks.select(stores.control, chunks.Selection(streamer_ids, until=selection.since)))
        if count := sum(not chunk.is_too_old for chunk in older):
            limit = "`bazaarghost streamers set` gives an age limit"
            click.echo(f"`bazaarghost up` will also scan {counted(count, 'older chunk')}, unless {limit}.")
    if unknown := sum(channel.unknown_vods for channel in channels):
        click.echo(f"The chapters of {counted(unknown, 'VOD')} could not be read; they wait for the next listing.")
    if failures := [channel.refresh_error for channel in channels if channel.refresh_error]:
        raise TransientError(f"{counted(len(failures), 'channel')} could not be listed: {failures[0]}")


def _unpark_unplanned(stores: Stores, selection: chunks.Selection) -> list[str]:
    vods.unpark(
        stores.control, parked := vods.parked_unplanned(stores.control, selection.streamer_ids, selection.vod_ids)
    )
    return parked


def _catalog(home: Home, job: str, config: jobs.RunConfig) -> dict[str, dict[str, Any]]:
    from bazaarghost_dagster.cli.running import open_jobs

    with open_jobs(home) as pipeline:
        return pipeline.run(job, config)


def _scan_selected(home: Home, request: Request, choose: Callable[[list[chunks.Chunk]], list[chunks.Chunk]]) -> None:
    with open_stores(home) as stores:
        if not request.dry_run:
            resume_for_newer_worker(stores.control)
        chosen = choose(chunks.select(stores.control, request.selection(stores)))
        keys = [chunk.chunk_key for chunk in chosen]
        if not request.dry_run:
            backlog.requeue(stores.control, keys)
    size = f"{counted(len(keys), 'chunk')} ({clock(sum(c.end_second - c.start_second for c in chosen))} of video)"
    if not keys:
        click.echo("Nothing to scan.")
    elif request.dry_run:
        rows = ([chunk.chunk_key, chunk.login, chunk.state, chunk.error_message] for chunk in chosen)
        print_table(["chunk", "streamer", "state", "problem"], rows)
        click.echo(f"Would scan {size}.")
    elif request.queue:
        click.echo(f"Queued {size}.")
    else:
        from bazaarghost_dagster.cli.progress import scan_and_publish
        from bazaarghost_dagster.cli.running import open_jobs

        with open_jobs(home) as pipeline:
            scan_and_publish(pipeline, keys)
        click.echo(f"Scanned {size}.")


def _print_estimates(stores: Stores, estimates: Iterable[Estimate]) -> None:
    listed = [estimate for estimate in estimates if estimate.to_scan or estimate.problem]
    seconds = [sum(span.end - span.start for span in estimate.to_scan) for estimate in listed]
    if listed:
        rows = (
            [e.vod_id, len(e.to_scan), clock(s), e.problem or e.title] for e, s in zip(listed, seconds, strict=True)
        )
        print_table(["vod", "chunks", "length", "title or problem"], rows)
    if line := [Work(e.streamer_id, e.started_at, s) for e, s in zip(listed, seconds, strict=True) if s]:
        click.echo(describe(forecast(stores.home, stores.control, line)))
    click.echo(f"Would scan {counted(sum(len(e.to_scan) for e in listed), 'chunk')} ({clock(sum(seconds))} of video).")


def _known_vod(stores: Stores, text: str) -> str:
    if vod := vods.find(stores.control, text) or vods.find(stores.control, vod_id_of(stores, parse_source(text))):
        return vod.vod_id
    raise BadInput(f"{text} is not cataloged: `bazaarghost ingest` adds it.")
