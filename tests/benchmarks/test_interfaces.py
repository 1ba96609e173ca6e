"""The benchmark of the interfaces knows them all, and hides no failure. Nothing is timed here."""

import click
import pytest
from starlette.routing import Match

from bazaarghost_dagster.apps.console import app as console
from bazaarghost_dagster.apps.discord.commands import DEFINITIONS
from bazaarghost_dagster.apps.site import api
from bazaarghost_dagster.apps.site import app as site
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.main import cli
from bazaarghost_dagster.defs.loading import load_definitions
from benchmarks.interfaces import rows
from benchmarks.interfaces.__main__ import report, weigh_all
from benchmarks.interfaces.asking import parts_of
from benchmarks.weighing import Cost


def leaves(command, words=()):
    if not isinstance(command, click.Group):
        return [words]
    names = command.list_commands(None)
    return [leaf for name in names for leaf in leaves(command.get_command(None, name), (*words, name))]


def is_asked(route, requests):
    scopes = ({"type": "http", "method": method, "path": path} for method, path, _ in map(parts_of, requests))
    return any(route.matches(scope)[0] == Match.FULL for scope in scopes)


def test_every_interface_is_timed_or_has_a_reason_not_to_be(tmp_path):
    commands = [tuple(row.split()) for row in (*rows.COMMANDS, *rows.PRUNING.values())]
    jobs = {rows.HOUSEKEEPING, *map(rows.words_of, rows.JOBS)}
    asked = [parts_of(row) for row in rows.SITE]
    functions = {path.removeprefix("/rest/v1/rpc/") for _, path, _ in asked}
    bot_commands = {fields["command"] for _, path, fields in asked if path == "/discord"}
    home = Home(tmp_path)

    untimed = [
        *(f"bazaarghost {' '.join(leaf)}" for leaf in leaves(cli) if leaf not in [c[: len(leaf)] for c in commands]),
        *(f"job {job.name}" for job in load_definitions().jobs if job.name not in jobs),
        *(f"console {each.path}" for each in console.create_app(home).routes if not is_asked(each, rows.CONSOLE)),
        *(f"site {each.path}" for each in site.create_app(home, None).routes if not is_asked(each, rows.SITE)),
        *(f"site function {name}" for name in (api.READ_FUNCTIONS | api.INBOX_FUNCTIONS) - functions),
        *(f"bot command {each['name']}" for each in DEFINITIONS if each["name"] not in bot_commands),
    ]

    assert sorted(untimed) == sorted(rows.NOT_TIMED)


@pytest.mark.parametrize(("divisor", "status"), [(1, 0), (0, 1)], ids=["all work", "one fails"])
def test_a_row_that_fails_shows_in_the_table_and_the_exit_status(capsys, divisor, status):
    results = {
        1: weigh_all([("first", lambda: Cost(1, 1, 1, 1)), ("second", lambda: Cost(1, 1, 1, 1))], 1),
        10: weigh_all([("first", lambda: Cost(1, 1 / divisor, 1, 1)), ("second", lambda: Cost(1, 2, 1, 1))], 10),
    }

    assert report(results) == status
    table = capsys.readouterr().out
    assert ("FAILED at 10x  first" in table) == bool(status)
    assert "second  GROWS: cpu_seconds" in table
