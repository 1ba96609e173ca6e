import click

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.pipeline.notifying import delivery
from bazaarghost_dagster.stores import open_stores
from bazaarghost_dagster.stores.control.waiting_work import announce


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
