import click

from bazaarghost_dagster.base.errors import PermanentError, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.orchestration import jobs


@click.command()
@click.option("--force", is_flag=True, help="Believe the answers however many videos they hide.")
@click.pass_obj
def sweep(home: Home, force: bool) -> None:
    """Check every video's availability now, and publish the outcome."""
    from bazaarghost_dagster.cli.running import open_jobs

    with open_jobs(home) as pipeline:
        outcome = pipeline.run(jobs.SWEEP, jobs.publish_config("all", force=force))["availability"]
    if outcome["stopped"]:
        raise TransientError(outcome["stopped"])
    click.echo(
        f"Checked {counted(outcome['checked'], 'video')}: {outcome['hidden']} archived, {outcome['returned']} back, "
        f"{outcome['unanswered']} without a definite answer and left as they were."
    )


@click.command()
@click.option("--rebuild", is_flag=True, help="Compare every VOD, which also restores an empty search database.")
@click.pass_obj
def publish(home: Home, rebuild: bool) -> None:
    """Bring the search database up to date."""
    from bazaarghost_dagster.cli.running import open_jobs

    with open_jobs(home) as pipeline:
        outcome = pipeline.run(jobs.REPUBLISH)["published"] if rebuild else pipeline.publish()
        click.echo(
            f"Wrote {counted(outcome['vods_written'], 'VOD')} with {counted(outcome['matchups_written'], 'matchup')}; "
            f"removed {outcome['vods_removed']}."
        )
        pipeline.raise_failed_tests()
    if outcome["mismatched_vods"]:
        raise PermanentError(
            f"The search database still differs from the lake on {counted(outcome['mismatched_vods'], 'VOD')}, "
            f"such as {outcome['mismatched'][0]}. `bazaarghost status` gives the cause."
        )
