import click

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.cli.output import plain
from bazaarghost_dagster.pipeline.upkeep import repair as repairing
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control.chunks import Chunk

_LISTED = 20


@click.command()
@click.option("--dry-run", is_flag=True, help="Show what would be done, and change nothing.")
@click.pass_obj
def repair(home: Home, dry_run: bool) -> None:
    """Set the lake's damaged files aside, and queue the chunks that they held to be scanned again."""
    with open_stores(home) as stores:
        outcome = repairing.repair(stores, dry_run=dry_run)
    for line in _report(outcome, dry_run) or ["The lake is whole: nothing to repair."]:
        click.echo(line)


def _report(outcome: repairing.Repair, dry_run: bool) -> list[str]:
    lines = [str(damage) for damage in outcome.damage]
    if dry_run and any(damage.path.exists() for damage in outcome.damage):
        lines.append("Would set aside what is damaged.")
    if outcome.set_aside:
        lines.append(f"What was damaged is now in {outcome.set_aside}. Delete it once all is well.")
    if outcome.recataloged:
        lines.append(
            f"{'Would catalog' if dry_run else 'Cataloged'} {counted(len(outcome.recataloged), 'video')} again."
        )
    if queued := [chunk for chunk in (*outcome.lost, *outcome.without_crops) if chunk.is_active]:
        lines.append(
            f"{'Would queue' if dry_run else 'Queued'} {counted(len(queued), 'chunk')}, for `bazaarghost up` or "
            "`bazaarghost retry` to scan. Search keeps its rows meanwhile; ids and corrections return."
        )
    if beyond := _beyond_repair(outcome):
        return [*lines, "Only a backup can bring back:", *(f"  {line}" for line in beyond)]
    return lines and [*lines, "Nothing needs a backup, as long as the videos still play."]


def _beyond_repair(outcome: repairing.Repair) -> list[str]:
    lines = []
    for what, listed in (("matchups", outcome.lost), ("plate pictures", outcome.without_crops)):
        stuck = [chunk for chunk in listed if not chunk.is_active]
        lines += [f"the {what} of {chunk.chunk_key}: {_obstacle(chunk)}" for chunk in stuck[:_LISTED]]
        lines += [f"and those of {counted(len(stuck) - _LISTED, 'more chunk')}"] if stuck[_LISTED:] else []
    if any(not chunk.is_active for chunk in outcome.lost):
        lines.append("(If they had been pruned, `bazaarghost import` takes their export.)")
    if outcome.recataloged:
        lines.append("the titles of videos that are neither in search nor in a vetted channel's list")
    if "availability_checks" in outcome.tables:
        lines.append("the history of availability checks")
    return lines


def _obstacle(chunk: Chunk) -> str:
    return plain(chunk.parked_reason or "Its streamer is unvetted or hidden.")
