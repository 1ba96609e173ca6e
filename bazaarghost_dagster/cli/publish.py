"""Test, publish and tell of what has been scanned: `check`, `sweep`, `publish` and `notify`."""

import click

from bazaarghost_dagster.base.errors import PermanentError, TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.cli.output import print_table
from bazaarghost_dagster.orchestration import jobs
from bazaarghost_dagster.pipeline.notifying import delivery
from bazaarghost_dagster.pipeline.publishing.modeling import run_tests
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control.waiting_work import announce


@click.command()
@click.pass_obj
def check(home: Home) -> None:
    """Run the SQL tests on the whole lake."""
    with open_stores(home) as stores:
        outcomes = run_tests(stores)
    print_table(["test", "result"], ([o.name, f"FAILED: {o.summary}" if o.offending_rows else "ok"] for o in outcomes))
    if failed := [outcome.name for outcome in outcomes if outcome.offending_rows]:
        raise PermanentError(f"{counted(len(failed), 'test')} failed: {', '.join(failed)}.")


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


@click.command()
@click.option("--retry", is_flag=True, help="Also what is waiting out a failure.")
@click.pass_obj
def notify(home: Home, retry: bool) -> None:
    """Deliver the notifications that are due now."""
    with open_stores(home) as stores:
        if retry:
            delivery.resend(stores.control)
        outcome = delivery.notify(stores)
        announce(stores.control, f"The operator had {counted(outcome.sent, 'message')} sent.", "notifications")
    click.echo(f"Sent {counted(outcome.sent, 'message')}, dropped {outcome.dropped} and postponed {outcome.postponed}.")
    if outcome.problems:
        raise TransientError(" ".join(outcome.problems.values()))
