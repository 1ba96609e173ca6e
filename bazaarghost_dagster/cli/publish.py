import click

from bazaarghost_dagster.base.errors import PermanentError, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.output import count
from bazaarghost_dagster.orchestration import jobs


@click.command()
@click.option("--force", is_flag=True, help="Believe the answers however many videos they hide.")
@click.pass_obj
def sweep(home: Home, force: bool) -> None:
    """Check every video's availability now, and publish the outcome."""
    from bazaarghost_dagster.cli.foreground import open_foreground

    with open_foreground(home) as pipeline:
        outcome = pipeline.run(jobs.SWEEP, jobs.publish_config("all", force=force))["availability"]
    if outcome["stopped"]:
        raise TransientError(outcome["stopped"])
    click.echo(
        f"Checked {count(outcome['checked'], 'video')}: {outcome['hidden']} archived, {outcome['returned']} back, "
        f"{outcome['unanswered']} without a definite answer and left as they were."
    )


@click.command()
@click.option("--rebuild", is_flag=True, help="Compare every VOD, which also restores an empty search database.")
@click.pass_obj
def publish(home: Home, rebuild: bool) -> None:
    """Bring the search database up to date."""
    from bazaarghost_dagster.cli.foreground import open_foreground

    with open_foreground(home) as pipeline:
        outcome = pipeline.run(jobs.REPUBLISH if rebuild else jobs.PUBLISH)["published"]
    click.echo(
        f"Wrote {count(outcome['vods_written'], 'VOD')} with {count(outcome['matchups_written'], 'matchup')}; "
        f"removed {outcome['vods_removed']}."
    )
    if outcome["mismatched_vods"]:
        raise PermanentError(
            f"The search database still differs from the lake on {count(outcome['mismatched_vods'], 'VOD')}, "
            f"such as {outcome['mismatched'][0]}. `bazaarghost status` gives the cause."
        )
