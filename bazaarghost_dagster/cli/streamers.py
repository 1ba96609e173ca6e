import json
import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.cli.output import clock, print_json, print_table
from bazaarghost_dagster.pipeline.catalog import vetting
from bazaarghost_dagster.pipeline.catalog.channel_lists import read_logins
from bazaarghost_dagster.pipeline.catalog.preview import DEFAULT_MINUTES, make_preview, saved_preview
from bazaarghost_dagster.platforms.twitch.links import parse_channel
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control.streamers import StreamerState, find
from bazaarghost_dagster.stores.control.streamers import unvet as store_unvetted

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.group()
def streamers() -> None:
    """List, preview and approve streamers."""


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
    login = parse_channel(channel)
    with open_stores(home) as stores:
        if not (streamer := vetting.resolve(stores, [login]).get(login)):
            raise vetting.unknown_channels(stores, [login])
        seen = make_preview(stores, streamer.streamer_id, minutes)
    click.echo(f"{counted(len(seen.plates), 'plate')} in {seen.url} from {clock(seen.start)} to {clock(seen.end)}.")
    if seen.cost_warning:
        click.echo(seen.cost_warning)
    if not seen.plates:
        click.echo("Try more --minutes. If there are still none, the plate may be covered on this channel.")
        return
    columns = ["name", "state", "rank", "confidence"]
    print_table(["at", *columns], ([clock(plate["time"]), *(plate[c] for c in columns)] for plate in seen.plates))
    click.echo(f"\nContact sheet: {seen.contact_sheet}\nProposed profile: {json.dumps(seen.profile)}")
    click.echo(f"\n`bazaarghost streamers vet {login}` approves the channel with this profile.")


@streamers.command()
@click.argument("channels", nargs=-1)
@click.option("--file", "files", type=_FILE, multiple=True, help="A text or CSV file of logins or channel URLs.")
@click.option("--profile", type=_FILE, help="A profile to store. Default: the one that `preview` proposed.")
@click.option("--no-profile", is_flag=True, help="Use the built-in profile.")
@click.pass_obj
def vet(home: Home, channels: tuple[str, ...], files: tuple[Path, ...], profile: Path | None, no_profile: bool) -> None:
    """Approve streamers, so that their VODs are scanned.

    Each of CHANNELS is a login, a channel URL, or a file of them.
    """
    if not channels and not files:
        raise click.UsageError("Name a channel, or a file of them.")
    if profile and no_profile:
        raise click.UsageError("Give --profile or --no-profile, not both.")
    named = [login for text in channels for login in _logins(text)]
    logins = list(dict.fromkeys(named + [login for path in files for login in read_logins(path)]))
    given = {} if no_profile else _read_profile(profile) if profile else None
    with open_stores(home) as stores:
        found = vetting.resolve(stores, logins)
        for login in filter(found.__contains__, logins):
            if found[login].hidden_at:
                click.echo(f"Skipped {login}, who asked to be hidden.")
                continue
            chosen = given if given is not None else _proposed(home, found[login])
            vetting.vet(stores.control, found[login].streamer_id, chosen)
            click.echo(f"Vetted {login}{' with a new profile' if chosen else ''}.")
        if missing := [login for login in logins if login not in found]:
            raise vetting.unknown_channels(stores, missing)


@streamers.command()
@click.argument("channels", nargs=-1, required=True)
@click.pass_obj
def unvet(home: Home, channels: tuple[str, ...]) -> None:
    """Stop scanning streamers. Their matchups stay searchable."""
    with open_stores(home) as stores:
        for streamer in [vetting.known_streamer(stores.control, channel) for channel in channels]:
            store_unvetted(stores.control, streamer.streamer_id)
            click.echo(f"Unvetted {streamer.login}.")


def _logins(text: str) -> list[str]:
    return read_logins(Path(text)) if os.path.isfile(text) else [parse_channel(text)]  # noqa: PTH113 (never raises)


def _proposed(home: Home, streamer: StreamerState) -> dict[str, Any] | None:
    """A preview older than the last vetting has been decided on."""
    seen = saved_preview(home, streamer.streamer_id, after=streamer.vetted_at)
    return seen.profile if seen else None


def _read_profile(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise BadInput(f"{path} is not a profile in JSON: {error}") from None


def _cells(row: StreamerState) -> list[object]:
    state = "hidden" if row.hidden_at else "live" if row.live else "vetted" if row.vetted_at else "unvetted"
    counts = [row.eligible_vods, row.unknown_vods]
    return [row.login, row.streamer_id, state, *counts, row.last_seen_at, row.refreshed_at, row.refresh_error]
