from typing import Any

import click

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.cli.deciding import then_publish
from bazaarghost_dagster.cli.output import print_json, print_table
from bazaarghost_dagster.pipeline.publishing import wrong_readings
from bazaarghost_dagster.pipeline.publishing.visitors import drain_reports
from bazaarghost_dagster.stores import open_stores

_REPORT_ID = click.IntRange(1, 2**62)


@click.group()
def reports() -> None:
    """Review visitors' reports of wrong names and results."""


@reports.command("list")
@click.option("--json", "as_json", is_flag=True)
@click.pass_obj
def list_reports(home: Home, as_json: bool) -> None:
    """Show the open reports, oldest first."""
    with open_stores(home) as stores:
        drain_reports(stores)
        rows = wrong_readings.open_reports(stores)
    if as_json:
        print_json(rows)
    else:
        print_table(["report", "matchup", "shown", "suggested", "reported (UTC)"], map(_report_cells, rows))


def _report_cells(row: dict[str, Any]) -> list[object]:
    change = [row["name"], row["suggested_name"]]
    if row["suggested_winner"]:
        change = [f"{row['winner'] or 'unknown who'} won", f"{row['suggested_winner']} won"]
    return [row["report_id"], row["matchup_id"], *change, row["reported_at"]]


@reports.command()
@click.argument("report_id", type=_REPORT_ID)
@click.pass_obj
def accept(home: Home, report_id: int) -> None:
    """Make a report's suggestion the matchup's name or winner."""
    with then_publish(home) as stores:
        wrong_readings.accept_report(stores, report_id)
    click.echo(f"Report {report_id} is accepted.")


@reports.command()
@click.argument("report_id", type=_REPORT_ID, required=False)
@click.option("--all", "everything", is_flag=True, help="Close every open report, as after a flood.")
@click.pass_obj
def dismiss(home: Home, report_id: int | None, everything: bool) -> None:
    """Close a report and change nothing."""
    if (report_id is None) != everything:
        raise click.UsageError("Give either a REPORT_ID or --all.")
    with open_stores(home) as stores:
        if report_id is None:
            click.echo(f"Dismissed {counted(wrong_readings.dismiss_all_reports(stores), 'report')}.")
            return
        wrong_readings.close_report(stores, report_id, "dismissed")
    click.echo(f"Report {report_id} is dismissed.")
