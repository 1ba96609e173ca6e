from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

import click

from bazaarghost_dagster.base.errors import BadInput, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.records import Changes
from bazaarghost_dagster.base.wording import clock, counted
from bazaarghost_dagster.cli.ingest import ingest_video
from bazaarghost_dagster.cli.output import DATE, plain, print_table
from bazaarghost_dagster.pipeline.catalog import unfinished
from bazaarghost_dagster.pipeline.catalog.added import vod_id_of
from bazaarghost_dagster.pipeline.catalog.estimate import (
    MOST_LISTED_AFRESH,
    Estimate,
    estimate_streamers,
    estimate_video,
)
from bazaarghost_dagster.pipeline.catalog.forecast import describe, forecast
from bazaarghost_dagster.pipeline.catalog.vetting import known_streamer, named_by_link
from bazaarghost_dagster.pipeline.publishing.publisher import model_and_publish
from bazaarghost_dagster.pipeline.scanning import backfilling, backlog, rescans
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
    elif not (request.dry_run or request.queue):
        ingest_video(home, request.video)
    else:
        with open_stores(home) as stores:
            if request.dry_run:
                _print_estimates(stores, [estimate_video(stores, request.video)])
            else:
                _scan(home, request, backfilling.backfill_video(stores, request.video).queued)


@click.command()
@_request_options
def retry(home: Home, /, **options: Any) -> None:
    """Scan failed chunks again now, those of parked VODs included, and catalog what could not be."""
    request = Request(**options)
    with open_stores(home) as stores:
        selection, new = request.selection(stores), []
        if not request.dry_run:
            new = backfilling.catalog_again(stores, selection)
        _scan(home, request, backlog.retry(stores.control, selection, dry_run=request.dry_run) + new)
        if not (request.video or request.streamers) and (failures := unfinished.failures(stores.control)):
            click.echo(plain(f"Cataloging still fails for {len(failures):,} of the channels and VODs: {failures[0]}"))


@click.command()
@click.option("--all", "everything", is_flag=True, help="Up-to-date chunks too.")
@click.option("--unseen", is_flag=True, help="Only the stretches in which the clock showed a fight without a plate.")
@click.option("--cards", is_flag=True, help="Only chunks whose boards today's catalogue could improve.")
@click.option("--accept/--discard", default=None, help="Scan nothing, and decide on the rescans that are held.")
@_request_options
def rescan(home: Home, /, everything: bool, unseen: bool, cards: bool, accept: bool | None, **options: Any) -> None:
    """Scan again the chunks that an older worker, other weights, another profile or fewer cards read.

    A rescan that would lose over a fifth of a VOD's matchups is held, and search keeps the earlier ones.
    """
    if (unseen or cards) and everything + unseen + cards + (accept is not None) > 1:
        raise click.UsageError("Give one of --all, --unseen, --cards, --accept and --discard.")
    request = Request(**options)
    with open_stores(home) as stores:
        selection = request.selection(stores)
        if accept is None:
            usual = partial(backlog.rescan, everything=everything)
            choose = backlog.rescan_unseen if unseen else backlog.rescan_for_cards if cards else usual
            _scan(home, request, choose(stores, selection, dry_run=request.dry_run))
        elif not (held := _undecided(stores, selection)):
            raise BadInput("No rescan of those videos is held.")
        elif request.dry_run:
            print_table(["chunk", *Changes._fields], ([chunk.chunk_key, *(chunk.changes or ())] for chunk in held))
        else:
            changes = rescans.decide(stores, vod_ids := {chunk.vod_id for chunk in held}, accept=accept)
            done = f"the rescan of {counted(len(vod_ids), 'VOD')}"
            click.echo(f"Accepted {done}: {changes}." if accept else f"Discarded {done}. The earlier results stay.")
            if accept and not request.queue:
                model_and_publish(stores)


def _undecided(stores: Stores, selection: chunks.Selection) -> list[chunks.Chunk]:
    """A rescan that is half done has not been judged, so it counts only if its video is named."""
    found = chunks.select(stores.control, selection)
    return [chunk for chunk in found if chunk.is_unapplied and (chunk.is_held or selection.vod_ids)]


def _backfill_streamers(home: Home, request: Request) -> None:
    with open_stores(home) as stores:
        streamer_ids = backfilling.vetted_among(stores, selection := request.selection(stores))
        if request.dry_run:
            if len(streamer_ids) > MOST_LISTED_AFRESH:
                click.echo("Channels that were listed lately are not asked again, so their newest VODs may be missing.")
            estimates = estimate_streamers(stores, streamer_ids, selection.since, selection.until)
            _print_estimates(stores, (e for e in estimates if request.vod_ids is None or e.vod_id in request.vod_ids))
            return
        planned = backfilling.backfill_streamers(stores, selection)
        if left_out := len(request.vod_ids or ()) - len(vods.active_ids(stores.control, request.vod_ids or ())):
            click.echo(
                f"Left out: {counted(left_out, 'video')} of the playlist. `streamers vet PLAYLIST` follows it, "
                "and `streamers set --titles` changes the title filter."
            )
        _scan(home, request, planned.queued)
        older = chunks.select(stores.control, chunks.Selection(streamer_ids, until=selection.since))
        if selection.since and (count := sum(not chunk.is_too_old for chunk in backlog.unscanned(older))):
            limit = "`bazaarghost streamers set` gives an age limit"
            click.echo(f"`bazaarghost up` will also scan {counted(count, 'older chunk')}, unless {limit}.")
        if unknown := sum(channel.unknown_vods for channel in streamers.find(stores.control, ids=streamer_ids)):
            click.echo(f"The chapters of {counted(unknown, 'VOD')} could not be read; they wait for the next listing.")
    if planned.problem:
        raise TransientError(planned.problem)


def _scan(home: Home, request: Request, chosen: list[chunks.Chunk]) -> None:
    size = f"{counted(len(chosen), 'chunk')} ({clock(sum(chunk.seconds_to_scan for chunk in chosen))} of video)"
    if not chosen:
        click.echo("Nothing to scan.")
    elif request.dry_run:
        rows = ([chunk.chunk_key, chunk.login, chunk.state, chunk.error_message] for chunk in chosen)
        print_table(["chunk", "streamer", "state", "problem"], rows)
        click.echo(f"Would scan {size}.")
    elif request.queue:
        click.echo(f"Queued {size}.")
    else:
        from bazaarghost_dagster.cli.running import open_jobs

        with open_jobs(home) as pipeline:
            pipeline.scan_and_publish(chunks.keys_of(chosen))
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
