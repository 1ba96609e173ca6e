from datetime import UTC, datetime
from pathlib import Path

import click

from bazaarghost_dagster.base.errors import BadInput, GhostError, PermanentError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.cli.output import plain
from bazaarghost_dagster.pipeline.publishing.publisher import model_and_publish
from bazaarghost_dagster.pipeline.upkeep.backup import back_up, open_backup
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control.waiting_work import announce


@click.command()
@click.argument("target", type=click.Path(path_type=Path), default=".")
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
@click.pass_obj
def backup(home: Home, target: Path, overwrite: bool) -> None:
    """Write the lake and the pipeline's database to one zip file, while the pipeline runs or not.

    TARGET is a file, or a folder to put a dated one in.
    """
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


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--overwrite", is_flag=True, help="Replace what this home holds, but for later decisions.")
@click.option("--as-backed-up", is_flag=True, help="Undo later decisions too. Whoever is hidden or forgotten stays so.")
@click.option("--check", is_flag=True, help="Only verify the file.")
@click.pass_obj
def restore(home: Home, file: Path, overwrite: bool, as_backed_up: bool, check: bool) -> None:
    """Restore a backup into this home, and publish it.

    What was decided since is kept: vetting, profiles, steering, corrections, hides, followers and visitors' requests.
    """
    if check:
        with open_backup(file) as (_, manifest):
            click.echo(f"{file} is whole: {counted(manifest.vods, 'VOD')}, as of {plain(manifest.made_at)} UTC.")
        return
    from bazaarghost_dagster.orchestration.instance import open_instance
    from bazaarghost_dagster.pipeline.upkeep.restore import restore as restore_home

    def make_dagster_tables() -> None:
        with open_instance(home):
            pass

    done = restore_home(home, file, make_dagster_tables, overwrite=overwrite, as_backed_up=as_backed_up)
    click.echo(f"Restored {counted(done.manifest.vods, 'VOD')}, as of {plain(done.manifest.made_at)} UTC.")
    if kept := [f"{label} ({count:,})" for label, count in done.later_decisions.items() if count]:
        click.echo(f"Kept the later changes to: {', '.join(kept)}.")
    for source in done.later_videos:
        click.echo(plain(f"Not in the backup, so `bazaarghost ingest` it again: {source}"))
    if done.orphan:
        click.echo("Of what was decided since the backup, only hides and unfollowing outlive a lost database.")
        click.echo(f"The lake that had lost its database is now in {done.orphan}. Delete it once all is well.")
    with open_stores(home) as stores:
        announce(stores.control, f"Restored from {file.name}.", "streamers", "vods", "segments", "chunks")
        try:
            held = model_and_publish(stores).vods_held
        except GhostError as error:
            error.args = (f"The home is restored, but not published yet: {error}",)
            raise
    if held:
        raise PermanentError(f"A failed test holds back {counted(held, 'VOD')} from search. See `bazaarghost check`.")
    click.echo("The search database matches it. `bazaarghost sweep` finds the videos that have gone since.")
