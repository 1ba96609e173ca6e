import json
import math
import os
import shlex
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import click

from bazaarghost_dagster.base.errors import GhostError, error_for_status
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import clock, counted, size
from bazaarghost_dagster.cli import steering
from bazaarghost_dagster.cli.output import plain, print_json, print_table
from bazaarghost_dagster.pipeline.catalog import profiles, vetting
from bazaarghost_dagster.pipeline.catalog.channel_columns import as_channel
from bazaarghost_dagster.pipeline.catalog.channel_lists import ChannelList, read_channels
from bazaarghost_dagster.pipeline.catalog.preview import DEFAULT_MINUTES, make_preview
from bazaarghost_dagster.pipeline.catalog.saved_previews import frame_file, saved_preview
from bazaarghost_dagster.pipeline.catalog.skipping import allow as allow_skipping
from bazaarghost_dagster.pipeline.catalog.vetting import QUEUE_PAGE, Candidate
from bazaarghost_dagster.pipeline.scanning.steering import check_now
from bazaarghost_dagster.pipeline.scanning.steering import unvet as stop_scanning
from bazaarghost_dagster.platforms.registry import list_link
from bazaarghost_dagster.platforms.twitch.links import parse_channel
from bazaarghost_dagster.stores import Stores, open_stores
from bazaarghost_dagster.stores.control.steering import is_paused as is_backlog_paused
from bazaarghost_dagster.stores.control.streamers import StreamerState, find
from sfot.profiles import read_profile
from sfot.samples import Verdict

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group()
def streamers() -> None:
    """List, preview and approve streamers."""


streamers.add_command(steering.set_steering)
streamers.add_command(steering.profile)


@streamers.command("list")
@click.option("--vetted/--unvetted", default=None, help="Only these.")
@click.option("--json", "as_json", is_flag=True)
@click.pass_obj
def list_streamers(home: Home, vetted: bool | None, as_json: bool) -> None:
    """Show the streamers found so far."""
    with open_stores(home) as stores:
        rows = [row for row in find(stores.control) if vetted in (None, bool(row.vetted_at))]
    if as_json:
        print_json([asdict(row) for row in rows])
    elif rows:
        headers = ["login", "id", "state", "eligible vods", "unknown", "last seen", "refreshed", "problem"]
        print_table(headers, map(_cells, rows))
    else:
        click.echo("No streamers. With Twitch credentials, `bazaarghost up` discovers them every hour.")


@streamers.command()
@click.option("--page", type=click.IntRange(1), default=1, show_default=True, help=f"Of {QUEUE_PAGE} streamers.")
@click.pass_obj
def queue(home: Home, page: int) -> None:
    """Show those who wait to be vetted, with their previews' verdicts."""
    with open_stores(home) as stores:
        if not (waiting := vetting.queue(stores.control)):
            click.echo("Nobody is waiting. With Twitch credentials, `bazaarghost up` discovers streamers every hour.")
            return
        rows, is_paused = vetting.show_page(stores.control, waiting, page), is_backlog_paused(stores.control)
    headers = ["login", "eligible vods", "download", "verdict", "names, or the reason"]
    print_table(headers, (_queue_cells(home, row) for row in rows))
    verdicts = Counter(row.verdict or "not previewed" for row in waiting).most_common()
    totals = ", ".join(f"{verdict}: {amount:,}" for verdict, amount in verdicts)
    click.echo(f"\nPage {page} of {math.ceil(len(waiting) / QUEUE_PAGE)}. In all, {totals}.")
    if is_paused:
        click.echo("No previews are made in the background until `bazaarghost resume`.")
    if good := [row for row in waiting if vetting.is_recommended(row)]:
        download = size(sum(row.download_bytes or 0 for row in good))
        click.echo(
            f"`bazaarghost streamers vet --reads-well` vets {len(good):,}, whose VODs would download {download}."
        )


@streamers.command()
@click.argument("channel")
@click.option("--minutes", type=click.IntRange(1, 120), default=DEFAULT_MINUTES, show_default=True)
@click.pass_obj
def preview(home: Home, channel: str, minutes: int) -> None:
    """Sample a recent VOD: show the plates found and the profile proposed."""
    login = list_link(channel) or parse_channel(channel)
    with open_stores(home) as stores:
        streamer, list_url = vetting.resolve_one(stores, channel)
        seen = make_preview(stores, streamer.streamer_id, minutes, list_url)
        (streamer,) = find(stores.control, ids=[streamer.streamer_id])
    click.echo(f"{counted(len(seen.plates), 'plate')} in {seen.url} from {clock(seen.start)} to {clock(seen.end)}.")
    for remark in filter(
        None, (f"Verdict: {streamer.verdict}. {streamer.verdict_reason}", seen.cost_warning, seen.clock)
    ):
        click.echo(remark)
    if seen.frames:
        folder = frame_file(home, streamer.streamer_id, seen.frames[0]).parent
        click.echo(f"Frames: {folder}. Their page in the console makes a profile from a click on an emblem.")
    if not seen.plates:
        click.echo("More --minutes look for longer.")
        return
    columns = ["name", "state", "rank", "confidence"]
    print_table(["at", *columns], ([clock(plate["time"]), *(plate[c] for c in columns)] for plate in seen.plates))
    if seen.profile:
        sheet = seen.contact_sheet or "none, as it showed a hidden player"
        click.echo(f"\nContact sheet: {sheet}\nProposed profile: {json.dumps(seen.profile)}")
    name = shlex.quote(login) if list_url else streamer.login
    click.echo(
        f"\n`bazaarghost streamers vet {name}` approves the channel{' with this profile' if seen.profile else ''}."
    )


@streamers.command()
@click.argument("channels", nargs=-1)
@click.option("--file", "files", type=_FILE, multiple=True, help="A text or CSV file of logins, channel URLs or ids.")
@click.option("--reads-well", is_flag=True, help="All in the queue whose preview reads well.")
@click.option("--page", type=click.IntRange(1), help="The previewed whom `streamers queue` last showed on this page.")
@click.option("--include-failed", is_flag=True, help="Of a list or a page, also those whose preview failed.")
@click.option("--profile", type=_FILE, help="A profile to store. Default: the one that `preview` proposed.")
@click.option("--no-profile", is_flag=True, help="Use the built-in profile.")
@click.option("--column", metavar="NAME", help="The files' column of channels: its heading, or its number from 1.")
@click.option("--dry-run", is_flag=True, help="Show who would be vetted, and change nothing.")
@click.pass_obj
def vet(
    home: Home,
    channels: tuple[str, ...],
    files: tuple[Path, ...],
    reads_well: bool,
    page: int | None,
    include_failed: bool,
    profile: Path | None,
    no_profile: bool,
    column: str | None,
    dry_run: bool,
) -> None:
    """Approve streamers, so that their VODs are scanned.

    Each of CHANNELS is a Twitch login or channel URL, a YouTube handle, channel URL or playlist, or a file of those.
    Of a file or of several, those whose preview failed are named and left out. For a streamer who has been scanned, a
    new profile starts a dated period, and older videos keep theirs.
    """
    if bool(channels or files) == bool(reads_well or page):
        raise click.UsageError("Name a channel, or a file of them. Or else give --reads-well or --page.")
    if profile and no_profile:
        raise click.UsageError("Give --profile or --no-profile, not both.")
    lists = [*(_listed(text, column) for text in channels), *(read_channels(path, column) for path in files)]
    is_named_alone = len(channels) == 1 and not files and not os.path.isfile(channels[0])  # noqa: PTH113
    given = {} if no_profile else profiles.usable(read_profile(profile)) if profile else None
    for note in (note for each in lists for note in each.skipped):
        click.echo(note)
    with open_stores(home) as stores:
        candidates, failures = _named(stores, lists, dry_run) if lists else (_queued(stores, page, reads_well), [])
        outcomes = vetting.approve_all(
            stores, candidates, given, include_failed=include_failed or is_named_alone, dry_run=dry_run
        )
    # Those left out come last, where they are seen.
    for one, outcome in sorted(zip(candidates, outcomes, strict=True), key=lambda pair: pair[1].kind == "left out"):
        if outcome.error:
            failures.append(outcome.error)
        elif one.list_url and outcome.kind == "vetted" and not dry_run:
            click.echo(
                plain(f"{outcome.told} `bazaarghost streamers set {one.streamer_id} --titles` chooses its videos.")
            )
        else:
            click.echo(plain(outcome.told))
    if left_out := sum(outcome.kind == "left out" for outcome in outcomes):
        click.echo(f"{left_out:,} of {len(outcomes):,} left out. --include-failed vets them too.")
    if not is_named_alone and (unseen := sum(outcome.is_unseen for outcome in outcomes)):
        note = f"{unseen:,} of {len(outcomes):,} had no preview yet, so nobody has checked that their plates read."
        click.echo(note, err=True)
    if not lists and not candidates:
        click.echo("There is nobody to vet. See `bazaarghost streamers queue`.")
    if failures:
        raise error_for_status(failures[0].exit_status, " ".join(map(str, failures)))


@streamers.command()
@click.argument("channels", nargs=-1, required=True)
@click.pass_obj
def unvet(home: Home, channels: tuple[str, ...]) -> None:
    """Stop scanning streamers. Their matchups stay searchable."""
    with open_stores(home) as stores:
        for streamer in [vetting.known_streamer(stores.control, channel) for channel in channels]:
            stop_scanning(stores.control, streamer.streamer_id)
            click.echo(f"Unvetted {streamer.login}.")


@streamers.command()
@click.argument("channel")
@click.pass_obj
def check(home: Home, channel: str) -> None:
    """Look for a vetted streamer's new videos now, and not at their next turn."""
    with open_stores(home) as stores:
        click.echo(plain(check_now(stores.control, vetting.known_streamer(stores.control, channel))))


@streamers.command()
@click.argument("channel")
@click.argument("setting", type=click.Choice(["on", "off"]))
@click.pass_obj
def skipping(home: Home, channel: str, setting: str) -> None:
    """Allow or forbid skipping what the game's clock rules out. Forbidding it rescans what was skipped."""
    with open_stores(home) as stores:
        streamer = vetting.known_streamer(stores.control, channel)
        queued = allow_skipping(stores.control, streamer.streamer_id, allowed=setting == "on")
    rescans = f" Queued {counted(queued, 'chunk')} to be scouted whole." if queued else ""
    click.echo(f"Skipping is {setting} for {streamer.login}.{rescans}")


def _named(stores: Stores, lists: list[ChannelList], dry_run: bool) -> tuple[list[Candidate], list[GhostError]]:
    """Those that the lists name, and why any could not be found."""
    named = list(dict.fromkeys(text for each in lists for text in each.channels))
    ids = list(dict.fromkeys(streamer_id for each in lists for streamer_id in each.ids))
    for each in lists:
        vetting.check_ids(stores, each.ids)
    return vetting.find_channels(stores, named, ids, dry_run=dry_run)


def _queued(stores: Stores, page: int | None, reads_well: bool) -> list[Candidate]:
    waiting = vetting.as_shown(stores.control, page) if page else vetting.queue(stores.control)
    rows = [row for row in waiting if row.verdict and not row.unvetted_at]
    return [Candidate.of(row) for row in rows if vetting.is_recommended(row) or not reads_well]


def _queue_cells(home: Home, row: StreamerState) -> list[object]:
    seen = saved_preview(home, row.streamer_id) if row.verdict == Verdict.READS_WELL else None
    names = seen and ", ".join(plate["name"] for plate in seen.plates if plate["name"])
    verdict = (row.verdict or "not previewed") + (" (you unvetted them)" if row.unvetted_at else "")
    remark = names or row.verdict_reason or row.preview_problem
    return [row.login, row.eligible_vods, size(row.download_bytes), verdict, remark]


def _listed(text: str, column: str | None) -> ChannelList:
    is_file = os.path.isfile(text)  # noqa: PTH113 (never raises)
    return read_channels(Path(text), column) if is_file else ChannelList([as_channel(text) or parse_channel(text)])


def _cells(row: StreamerState) -> list[object]:
    state = "hidden" if row.hidden_at else "live" if row.live else "vetted" if row.vetted_at else "unvetted"
    counts = [row.eligible_vods, row.unknown_vods]
    return [row.login, row.streamer_id, state, *counts, row.last_seen_at, row.refreshed_at, row.refresh_error]
