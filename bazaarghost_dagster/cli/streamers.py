import json
import os
import shlex
from dataclasses import asdict
from functools import partial
from pathlib import Path

import click

from bazaarghost_dagster.base.errors import GhostError, error_for_status
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.cli import steering
from bazaarghost_dagster.cli.output import clock, plain, print_json, print_table
from bazaarghost_dagster.pipeline.catalog import profiles, vetting
from bazaarghost_dagster.pipeline.catalog.channel_columns import as_channel
from bazaarghost_dagster.pipeline.catalog.channel_lists import ChannelList, read_channels
from bazaarghost_dagster.pipeline.catalog.preview import DEFAULT_MINUTES, make_preview
from bazaarghost_dagster.pipeline.catalog.profiles import Json
from bazaarghost_dagster.pipeline.catalog.skipping import allow as allow_skipping
from bazaarghost_dagster.pipeline.catalog.streamers import store_streamers
from bazaarghost_dagster.pipeline.scanning.steering import unvet as stop_scanning
from bazaarghost_dagster.platforms.registry import list_link
from bazaarghost_dagster.platforms.twitch.links import parse_channel
from bazaarghost_dagster.stores import Stores, open_stores
from bazaarghost_dagster.stores.control.streamers import StreamerState, find, hidden_ids
from sfot.profiles import read_profile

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
@click.argument("channel")
@click.option("--minutes", type=click.IntRange(1, 120), default=DEFAULT_MINUTES, show_default=True)
@click.pass_obj
def preview(home: Home, channel: str, minutes: int) -> None:
    """Sample a recent VOD: show the plates found and the profile proposed."""
    login = list_link(channel) or parse_channel(channel)
    with open_stores(home) as stores:
        streamer, list_url = vetting.resolve_one(stores, channel)
        seen = make_preview(stores, streamer.streamer_id, minutes, list_url)
    click.echo(f"{counted(len(seen.plates), 'plate')} in {seen.url} from {clock(seen.start)} to {clock(seen.end)}.")
    for remark in filter(None, (seen.cost_warning, seen.clock)):
        click.echo(remark)
    if not seen.plates:
        click.echo("Try more --minutes. If there are still none, the plate may be covered on this channel.")
        return
    columns = ["name", "state", "rank", "confidence"]
    print_table(["at", *columns], ([clock(plate["time"]), *(plate[c] for c in columns)] for plate in seen.plates))
    sheet = seen.contact_sheet or "none, as it showed a hidden player"
    click.echo(f"\nContact sheet: {sheet}\nProposed profile: {json.dumps(seen.profile)}")
    name = shlex.quote(login) if list_url else streamer.login
    click.echo(f"\n`bazaarghost streamers vet {name}` approves the channel with this profile.")


@streamers.command()
@click.argument("channels", nargs=-1)
@click.option("--file", "files", type=_FILE, multiple=True, help="A text or CSV file of logins, channel URLs or ids.")
@click.option("--profile", type=_FILE, help="A profile to store. Default: the one that `preview` proposed.")
@click.option("--no-profile", is_flag=True, help="Use the built-in profile.")
@click.option("--column", metavar="NAME", help="The files' column of channels: its heading, or its number from 1.")
@click.option("--dry-run", is_flag=True, help="Show who would be vetted, and change nothing.")
@click.pass_obj
def vet(
    home: Home,
    channels: tuple[str, ...],
    files: tuple[Path, ...],
    profile: Path | None,
    no_profile: bool,
    column: str | None,
    dry_run: bool,
) -> None:
    """Approve streamers, so that their VODs are scanned.

    Each of CHANNELS is a Twitch login or channel URL, a YouTube handle, channel URL or playlist, or a file of those.
    For a streamer who has been scanned, a new profile starts a dated period, and older videos keep theirs.
    """
    if not channels and not files:
        raise click.UsageError("Name a channel, or a file of them.")
    if profile and no_profile:
        raise click.UsageError("Give --profile or --no-profile, not both.")
    lists = [*(_listed(text, column) for text in channels), *(read_channels(path, column) for path in files)]
    named = list(dict.fromkeys(text for each in lists for text in each.channels))
    ids = list(dict.fromkeys(streamer_id for each in lists for streamer_id in each.ids))
    given = {} if no_profile else profiles.usable(read_profile(profile)) if profile else None
    for note in (note for each in lists for note in each.skipped):
        click.echo(note)
    with open_stores(home) as stores:
        for each in lists:
            vetting.check_ids(stores, each.ids)
        logins = list(filter(None, map(vetting.twitch_login, named)))
        found = vetting.look_up(stores, logins, ids) if dry_run else vetting.resolve(stores, logins, ids).values()
        id_of, login_of = {x.login: x.streamer_id for x in found}, {x.streamer_id: x.login for x in found}
        on_twitch = dict.fromkeys([*(id_of.get(login, "") for login in logins), *ids])
        others = {text: list_link(text) for text in named if vetting.twitch_login(text) not in id_of}
        approvals = [partial(_vet, stores, x, login_of[x], None) for x in on_twitch if x in login_of]
        approvals += [partial(_vet_by_link, stores, text) for text, url in others.items() if url]
        failures = []
        for approve in approvals:
            try:
                approve(given, dry_run=dry_run)
            except GhostError as error:
                failures.append(error)
        if missing := [x for x in others if not others[x]] + [f"id {x}" for x in ids if x not in login_of]:
            failures.insert(0, vetting.unknown_channels(stores, missing))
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
@click.argument("setting", type=click.Choice(["on", "off"]))
@click.pass_obj
def skipping(home: Home, channel: str, setting: str) -> None:
    """Allow or forbid skipping what the game's clock rules out. Forbidding it rescans what was skipped."""
    with open_stores(home) as stores:
        streamer = vetting.known_streamer(stores.control, channel)
        queued = allow_skipping(stores.control, streamer.streamer_id, allowed=setting == "on")
    rescans = f" Queued {counted(queued, 'chunk')} to be scouted whole." if queued else ""
    click.echo(f"Skipping is {setting} for {streamer.login}.{rescans}")


def _vet(stores: Stores, streamer_id: str, name: str, url: str | None, profile: Json | None, *, dry_run: bool) -> None:
    if streamer_id in hidden_ids(stores.control):
        click.echo(f"Skipped {name}, who asked to be hidden.")
    elif dry_run:
        click.echo(f"Would vet {name}.")
    else:
        told = vetting.approve(stores, find(stores.control, ids=[streamer_id])[0], url, profile)
        titles = f" `bazaarghost streamers set {streamer_id} --titles` chooses its videos." if url else ""
        click.echo(plain(told + titles))


def _vet_by_link(stores: Stores, text: str, profile: Json | None, *, dry_run: bool) -> None:
    found, link = vetting.find_by_link(stores, text)
    if not dry_run:
        store_streamers(stores, [found])
    _vet(stores, found.streamer_id, plain(vetting.spoken_name(found)), link, profile, dry_run=dry_run)


def _listed(text: str, column: str | None) -> ChannelList:
    is_file = os.path.isfile(text)  # noqa: PTH113 (never raises)
    return read_channels(Path(text), column) if is_file else ChannelList([as_channel(text) or parse_channel(text)])


def _cells(row: StreamerState) -> list[object]:
    state = "hidden" if row.hidden_at else "live" if row.live else "vetted" if row.vetted_at else "unvetted"
    counts = [row.eligible_vods, row.unknown_vods]
    return [row.login, row.streamer_id, state, *counts, row.last_seen_at, row.refreshed_at, row.refresh_error]
