"""Steer the backlog: `pause`, `resume`, `streamers set` and `streamers profile`."""

import json
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.records import DEFAULT_TITLE_FILTER
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.cli.output import DATE, plain, print_json
from bazaarghost_dagster.pipeline.catalog import new_profile, profiles, shared_profile
from bazaarghost_dagster.pipeline.catalog.vetting import known_streamer
from bazaarghost_dagster.pipeline.scanning.steering import limit_age, set_paused, steer
from bazaarghost_dagster.platforms.registry import platform_of_id
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control import steering, streamers
from bazaarghost_dagster.stores.control.database import open_control
from sfot.profiles import read_profile


@click.command()
@click.pass_obj
def pause(home: Home) -> None:
    """Stop the backlog and previews. Live streams go on."""
    with open_control(home) as control:
        click.echo(set_paused(control, True))


@click.command()
@click.pass_obj
def resume(home: Home) -> None:
    """Take up the backlog again."""
    with open_control(home) as control:
        click.echo(set_paused(control, False))


def _days(text: str) -> int | str:
    return text if text == "default" else 0 if text == "none" else click.IntRange(0, steering.MOST_DAYS)(text)


@click.command("set")
@click.argument("channels", nargs=-1)
@click.option("--default", "for_all", is_flag=True, help="Set the age limit of those who have none of their own.")
@click.option(
    "--priority", type=click.IntRange(-steering.MOST_PRIORITY, steering.MOST_PRIORITY), help="Higher goes first."
)
@click.option("--max-age", type=_days, metavar="DAYS|none|default", help="Leave older videos unscanned.")
@click.option("--titles", metavar="PHRASES", help="On YouTube: a title must hold one. Commas between, or * for all.")
@click.pass_obj
def set_steering(
    home: Home,
    channels: tuple[str, ...],
    for_all: bool,
    priority: int | None,
    max_age: int | str | None,
    titles: str | None,
) -> None:
    """Show or change streamers' priority, age limit and title filter."""
    if bool(channels) == for_all or (for_all and (priority is not None or titles is not None)):
        raise click.UsageError("Name channels, or give --default with only --max-age.")
    changes: dict[str, Any] = {} if priority is None else {"priority": priority}
    changes |= {} if max_age is None else {"max_age_days": None if max_age == "default" else max_age}
    changes |= {} if titles is None else {"title_filter": titles.strip() or None}
    with open_control(home) as control, control.transaction():
        if for_all and changes:
            limit_age(control, changes["max_age_days"])
        default = steering.default_max_age(control)
        for streamer in [known_streamer(control, channel) for channel in channels]:
            wanted = steer(control, streamer.streamer_id, **changes)
            limit = f"{_limit(default)} (the default)" if wanted.max_age_days is None else _limit(wanted.max_age_days)
            filtered = f", titles with {wanted.title_filter or DEFAULT_TITLE_FILTER!r}"
            shown = f"{streamer.display_name}: priority {wanted.priority}, age limit {limit}"
            click.echo(plain(f"{shown}{filtered * (not platform_of_id(streamer.streamer_id).has_chapters)}."))
    if for_all:
        click.echo(f"Default age limit: {_limit(default)}.")


@click.command()
@click.argument("channel", required=False)
@click.option("--everyone", is_flag=True, help="The profile that holds for all streamers, as after a patch.")
@click.option("--set", "file", type=click.Path(dir_okay=False, path_type=Path), help="Store this new profile.")
@click.option("--edit", is_flag=True, help="Open all of it in your editor.")
@click.option("--clear", is_flag=True, help="Remove all of it, or the period of --from and --to.")
@click.option("--from", "first", type=DATE, metavar="YYYY-MM-DD", help="Only for videos begun on or after this day.")
@click.option("--to", "last", type=DATE, metavar="YYYY-MM-DD", help="Only for videos begun on or before this day.")
@click.option("--yes", is_flag=True, help="Let --clear remove every period without asking.")
@click.pass_obj
def profile(
    home: Home,
    channel: str | None,
    everyone: bool,
    file: Path | None,
    edit: bool,
    clear: bool,
    first: datetime | None,
    last: datetime | None,
    yes: bool,
) -> None:
    """Show a streamer's stored profile as JSON, or everyone's, or change it.

    For a streamer who has been scanned, --set without days starts a dated period, and older videos keep their profile.
    """
    days = first and first.date(), last and last.date()
    if bool(channel) == everyone:
        raise click.UsageError("Name a channel, or give --everyone.")
    if bool(file) + edit + clear > 1 or (any(days) and not (file or clear)):
        raise click.UsageError("Give one of --set, --edit and --clear. --from and --to go with --set or --clear.")
    given = read_profile(file) if file else None
    if not channel:
        if edit or last or bool(file or clear) != bool(first):
            raise click.UsageError("With --everyone, --set and --clear need --from, and there is no --to or --edit.")
        with open_control(home) as control:
            if first:
                hint = " `bazaarghost rescan --unseen` looks again for the fights that were missed." if file else ""
                click.echo(shared_profile.change(control, first.date(), given) + hint, err=True)
            print_json(shared_profile.stored(control))
        return
    with open_stores(home) as stores:
        streamer = known_streamer(stores.control, channel)
        stored = streamers.profile_of(stores.control, streamer.streamer_id)
        if clear and not (any(days) or yes) and (periods := stored.get("periods")):
            click.confirm(f"Remove {counted(len(periods), 'period')} too?", abort=True, err=True)
        if (file or clear) and (dating := new_profile.change(stores, streamer, given, days)):
            click.echo(dating, err=True)
        elif edit and (text := click.edit(json.dumps(stored, indent=2), extension=".json")) is not None:
            profiles.store(stores.control, streamer.streamer_id, _edited(text))
        now_stored = streamers.profile_of(stores.control, streamer.streamer_id)
    if now_stored != stored:
        click.echo(f"Stored. `bazaarghost rescan --streamer {streamer.login}` applies it to what is scanned.", err=True)
    print_json(now_stored)


def _edited(text: str) -> dict[str, Any]:
    try:
        return profiles.parsed(text)
    except Exception:
        click.echo(text)  # so that the edit is not lost
        raise


def _limit(days: int) -> str:
    return counted(days, "day") if days else "none"
