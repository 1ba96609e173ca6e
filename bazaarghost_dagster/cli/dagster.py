import os
import sys
from importlib import import_module
from importlib.metadata import entry_points

import click

from bazaarghost_dagster.base.bundle import bundled
from bazaarghost_dagster.base.home import Home

_LOCATION_OPTIONS = {"-w", "--workspace", "-m", "--module-name", "-f", "--python-file", "--package-name"}
_MODULE = "bazaarghost_dagster.definitions"


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@click.argument("arguments", metavar="ARGS...", nargs=-1, type=click.UNPROCESSED)
@click.pass_obj
def dagster(home: Home, arguments: tuple[str, ...]) -> None:
    """Run a Dagster command on this home, such as `asset list` or `run list`."""
    from bazaarghost_dagster.orchestration.config import dagster_environment

    command = [sys.executable, "-P", "-m", "dagster", *arguments, *_location(arguments)]
    os.execve(sys.executable, command, dagster_environment(home))


def _location(arguments: tuple[str, ...]) -> list[str]:
    """The option that points the command at our definitions, if it takes one and has been given none."""
    (script,) = entry_points(group="console_scripts", name="dagster")
    command: click.Command | None = import_module(script.module).cli
    for word in arguments:
        if isinstance(command, click.Group):
            command = command.commands.get(word)
    accepted = {name for option in (command.params if command else ()) for name in option.opts}
    if _LOCATION_OPTIONS.intersection(word.partition("=")[0] for word in arguments):
        return []
    if "--workspace" in accepted:
        return ["--workspace", str(bundled("workspace.yaml"))]
    return ["--module-name", _MODULE] if "--module-name" in accepted else []
