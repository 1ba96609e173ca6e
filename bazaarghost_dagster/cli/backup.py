from contextlib import nullcontext
from datetime import UTC, datetime
from pathlib import Path

import click

from bazaarghost_dagster.base.errors import BadInput, GhostError, PermanentError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted, size
from bazaarghost_dagster.cli.output import plain, print_table
from bazaarghost_dagster.pipeline.publishing.publisher import model_and_publish
from bazaarghost_dagster.pipeline.upkeep.backup import DamagedBackup, back_up, open_backup
from bazaarghost_dagster.pipeline.upkeep.backup_names import newest_first
from bazaarghost_dagster.pipeline.upkeep.daily_backups import back_up_daily, daily_sizes
from bazaarghost_dagster.pipeline.upkeep.off_site import BACKUP_COPIED, daily_names, fetched
from bazaarghost_dagster.pipeline.upkeep.remote import Remote
from bazaarghost_dagster.pipeline.upkeep.settings import UpkeepSettings
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control import key_values
from bazaarghost_dagster.stores.control.waiting_work import announce


@click.command()
@click.argument("target", type=click.Path(path_type=Path), required=False)
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
@click.option("--daily", is_flag=True, help="Make the daily backup now, and copy it to BAZAARGHOST_BACKUP_REMOTE.")
@click.pass_obj
def backup(home: Home, target: Path | None, overwrite: bool, daily: bool) -> None:
    """Write the lake and the pipeline's database to one zip file, while the pipeline runs or not.

    TARGET is a file, or a folder to put a dated one in. The default is this folder.
    """
    if daily and target:
        raise BadInput("--daily takes no TARGET: it writes to BAZAARGHOST_BACKUP_FOLDER.")
    if daily:
        _back_up_daily(home)
        return
    target = target or Path()
    if target.is_dir():
        target /= f"bazaarghost-{datetime.now(UTC):%Y%m%d-%H%M%S}.zip"
    if target.exists() and not target.is_file():
        raise BadInput(f"{target} is not a file or a folder.")
    if target.exists() and not overwrite:
        raise BadInput(f"{target} exists. `--overwrite` replaces it.")
    if not target.parent.is_dir():
        raise BadInput(f"There is no folder {target.parent}.")
    with open_stores(home) as stores:
        manifest = back_up(stores, target)
    click.echo(
        f"Backed up {counted(manifest.vods, 'VOD')} to {target} ({target.stat().st_size / 1e6:.1f} MB, verified)."
    )


def _back_up_daily(home: Home) -> None:
    with open_stores(home) as stores:
        if (path := back_up_daily(stores)) is None:
            raise BadInput("Daily backups are off, since BAZAARGHOST_BACKUP_KEEP is 0.")
        click.echo(f"Backed up to {path} ({size(path.stat().st_size)}, verified).")
        if remote := Remote.of(home):
            is_copied = key_values.recall(stores.control, BACKUP_COPIED) == [remote.label, path.name]
            click.echo(f"Copied to {remote.label}." if is_copied else "It is not copied, as the home has no VOD yet.")


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path), required=False)
@click.option("--remote", is_flag=True, help="Take FILE, or else the newest whole one, from BAZAARGHOST_BACKUP_REMOTE.")
@click.option("--list", "only_list", is_flag=True, help="Only list the daily backups, here and in the remote.")
@click.option("--overwrite", is_flag=True, help="Replace what this home holds, but for later decisions.")
@click.option("--as-backed-up", is_flag=True, help="Undo later decisions too. Whoever is hidden or forgotten stays so.")
@click.option("--check", is_flag=True, help="Only verify the file.")
@click.pass_obj
def restore(
    home: Home, file: Path | None, remote: bool, only_list: bool, overwrite: bool, as_backed_up: bool, check: bool
) -> None:
    """Restore a backup into this home, and publish it.

    What was decided since is kept: vetting, profiles, steering, corrections, hides, followers and visitors' requests.
    """
    if only_list:
        _list_backups(home)
        return
    if not (file or remote):
        raise BadInput("Name a backup's file, or pass --remote. `bazaarghost restore --list` shows the daily ones.")
    names = [str(file)] if file else daily_names(home)
    for name in names:
        try:
            with fetched(home, name) if remote else nullcontext(Path(name)) as chosen:
                if not check:
                    _restore(home, chosen, overwrite, as_backed_up)
                    return
                with open_backup(chosen) as (_, manifest):
                    click.echo(
                        f"{name} is whole: {counted(manifest.vods, 'VOD')}, as of {plain(manifest.made_at)} UTC."
                    )
                return
        except DamagedBackup as damage:
            if check or name == names[-1]:
                raise
            # A machine that dies while it sends one can leave its beginning.
            click.echo(f"{damage} Taking the one before it.", err=True)


def _list_backups(home: Home) -> None:
    folder = home.settings(UpkeepSettings).backups(home)
    here = daily_sizes(folder)
    rows = [("here", size(here[name]), str(folder / name)) for name in newest_first(here)]
    if remote := Remote.of(home):
        there = remote.sizes()
        rows += [(remote.label, size(there[name]), f"--remote {name}") for name in newest_first(there)]
    if rows:
        print_table(["Where", "Size", "To restore it, pass"], rows)
    else:
        click.echo(f"There is no daily backup in {folder}{f' or {remote.label}' if remote else ''}.")


def _restore(home: Home, chosen: Path, overwrite: bool, as_backed_up: bool) -> None:
    from bazaarghost_dagster.orchestration.instance import open_instance
    from bazaarghost_dagster.pipeline.upkeep.restore import restore as restore_home

    def make_dagster_tables() -> None:
        with open_instance(home):
            pass

    done = restore_home(home, chosen, make_dagster_tables, overwrite=overwrite, as_backed_up=as_backed_up)
    click.echo(f"Restored {counted(done.manifest.vods, 'VOD')}, as of {plain(done.manifest.made_at)} UTC.")
    if kept := [f"{label} ({count:,})" for label, count in done.later_decisions.items() if count]:
        click.echo(f"Kept the later changes to: {', '.join(kept)}.")
    for source in done.later_videos:
        click.echo(plain(f"Not in the backup, so `bazaarghost ingest` it again: {source}"))
    if done.replaced:
        click.echo(
            f"The backup was another home's. What this one held is in {done.replaced}. Delete it once all is well."
        )
    if done.orphan:
        click.echo("Of what was decided since the backup, only hides and unfollowing outlive a lost database.")
        click.echo(f"The lake that had lost its database is now in {done.orphan}. Delete it once all is well.")
    with open_stores(home) as stores:
        announce(stores.control, f"Restored from {chosen.name}.", "streamers", "vods", "segments", "chunks")
        try:
            held = model_and_publish(stores).vods_held
        except GhostError as error:
            error.args = (f"The home is restored, but not published yet: {error}",)
            raise
    if held:
        raise PermanentError(f"A failed test holds back {counted(held, 'VOD')} from search. See `bazaarghost check`.")
    click.echo("The search database matches it. `bazaarghost sweep` finds the videos that have gone since.")
