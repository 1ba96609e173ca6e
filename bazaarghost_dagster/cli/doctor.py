"""`bazaarghost doctor`: check the installation and each outside service."""

from collections import Counter
from dataclasses import asdict

import click

from bazaarghost_dagster.base.errors import GhostError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.cli.doctor_checks.findings import Finding
from bazaarghost_dagster.cli.output import plain, print_json

_LOOKS = {
    "ok": ("ok", "green"),
    "skipped": ("skipped", None),
    "warning": ("WARNING", "yellow"),
    "failed": ("FAILED", "red"),
}

_TOPICS = ("machine", "databases", "lake", "twitch", "video", "callback", "discord", "alerts", "backups")


@click.command()
@click.option("--json", "as_json", is_flag=True)
@click.option("--video", "videos", multiple=True, metavar="URL", help="The Twitch VOD, or the YouTube video, to try.")
@click.option("--test-alert", is_flag=True, help="Post a message to the alert webhook.")
@click.option("--only", "topics", type=click.Choice(_TOPICS), multiple=True, help="Check just this, and the settings.")
@click.pass_obj
def doctor(home: Home, as_json: bool, videos: tuple[str, ...], test_alert: bool, topics: tuple[str, ...]) -> None:
    """Check settings, programs, databases and each outside service. It changes no stored data."""
    from bazaarghost_dagster.cli.doctor_checks.examination import examine

    findings = []
    for finding in examine(home, videos, test_alert=test_alert, topics=topics):
        findings.append(finding)
        if not as_json:
            _print(finding)
    tally = Counter(finding.status for finding in findings)
    if as_json:
        print_json([asdict(finding) for finding in findings])
    else:
        click.echo(f"\n{tally['ok']} ok, {counted(tally['warning'], 'warning')}, {tally['skipped']} skipped.")
    if tally["failed"]:
        names = ", ".join(finding.name for finding in findings if finding.status == "failed")
        raise GhostError(f"{counted(tally['failed'], 'check')} failed: {names}.")


def _print(finding: Finding) -> None:
    label, colour = _LOOKS[finding.status]
    heading = f"{click.style(f'{label:<9}', fg=colour)}{finding.name}"
    if finding.remedy is None:
        click.echo(f"{heading}: {plain(finding.found)}")
        return
    click.echo(heading)
    for part, text in (("Expected:", finding.expected), ("Found:", finding.found), ("To mend:", finding.remedy)):
        click.echo(f"{'':<11}{part:<10}{plain(text)}")
