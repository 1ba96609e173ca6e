import click

from bazaarghost_dagster.base.errors import PermanentError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.cli.output import print_table
from bazaarghost_dagster.pipeline.publishing.modeling import run_tests
from bazaarghost_dagster.stores import open_stores


@click.command()
@click.pass_obj
def check(home: Home) -> None:
    """Run the SQL tests on the whole lake."""
    with open_stores(home) as stores:
        outcomes = run_tests(stores)
    print_table(["test", "result"], ([o.name, f"FAILED: {o.summary}" if o.offending_rows else "ok"] for o in outcomes))
    if failed := [outcome.name for outcome in outcomes if outcome.offending_rows]:
        raise PermanentError(f"{counted(len(failed), 'test')} failed: {', '.join(failed)}.")
