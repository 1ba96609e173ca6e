"""The entry point: finds the command, and turns failures into one line and an exit status."""

import ast
import gc
import importlib
import os
import signal
import sys
import traceback
from contextlib import suppress
from pathlib import Path

import click

from bazaarghost_dagster.base.errors import BadInput, GhostError, TransientError, is_disk_full
from bazaarghost_dagster.base.home import CONFIG_FILE, Home
from bazaarghost_dagster.base.processes import SERVICE_MARK, registered
from bazaarghost_dagster.cli.homes import home_for
from sfot.errors import ExitStatus, SfotError

# Each command lives in `cli/<module>.py` under its own name, and is imported only when it is called.
_MODULES = {
    "backfill": "backlog",
    "backup": "backup",
    "cards": "cards",
    "check": "publish",
    "console": "serve",
    "correct": "moderation",
    "dagster": "dagster",
    "db": "db",
    "demo": "demo",
    "discord": "discord",
    "doctor": "doctor",
    "down": "up",
    "held": "held",
    "hide": "moderation",
    "import": "importing",
    "ingest": "ingest",
    "notify": "publish",
    "pause": "steering",
    "prune": "prune",
    "publish": "publish",
    "remove": "moderation",
    "repair": "repair",
    "reports": "reports",
    "rescan": "backlog",
    "restore": "backup",
    "resume": "steering",
    "retry": "backlog",
    "review": "review",
    "search": "search",
    "serve": "serve",
    "site": "serve",
    "sql": "sql",
    "status": "status",
    "streamers": "streamers",
    "sweep": "publish",
    "up": "up",
}
# What `down` stops.
_LONG_RUNNING = _MODULES.keys() - {"dagster", "db", "doctor", "down", "restore", "search", "site", "status"}
# These must work whatever the settings are.
_UNCHECKED = {"doctor", "down"}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        # Most of a short command is imports, which make many objects and no garbage.
        gc.freeze()
        module = importlib.import_module(f"{__package__}.{_MODULES[cmd_name]}")
        gc.freeze()
        commands = (value for value in vars(module).values() if isinstance(value, click.Command))
        return next(command for command in commands if command.name == cmd_name)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """From the commands' docstrings as they stand in their files, since importing them all takes a second."""
        limit = formatter.width - 6 - max(map(len, _MODULES))
        rows = [
            (name, click.Command(name, help=_docstring(name)).get_short_help_str(limit)) for name in sorted(_MODULES)
        ]
        with formatter.section("Commands"):
            formatter.write_dl(rows)


def _docstring(command: str) -> str | None:
    module = ast.parse(Path(__file__).with_name(f"{_MODULES[command]}.py").read_text(encoding="utf-8"))
    functions = {node.name.removesuffix("_"): node for node in module.body if isinstance(node, ast.FunctionDef)}
    return ast.get_docstring(functions[command])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="bazaarghost")
@click.pass_context
def cli(context: click.Context) -> None:
    """Find your ghost's fights in The Bazaar on other people's streams."""
    context.obj = Home.from_environment()
    if {"-h", "--help"}.intersection(sys.argv):
        return
    if context.invoked_subcommand not in _UNCHECKED and SERVICE_MARK not in os.environ:
        _check_spelling(context.obj)
    # `down` and service managers send SIGTERM; it should clean up as Ctrl-C does.
    # A shell's background job starts with SIGINT ignored, and Dagster would copy that to SIGTERM.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) == signal.SIG_DFL:  # which it is not under nohup
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    context.obj = context.with_resource(home_for(context.obj, [str(context.invoked_subcommand), *sys.argv[2:]]))
    if context.invoked_subcommand in _LONG_RUNNING:
        context.with_resource(registered(context.obj))


def _check_spelling(home: Home) -> None:
    from bazaarghost_dagster.cli.services.settings_check import stray_keys

    strays = stray_keys(home)
    if mistakes := [str(key) for key in strays if key.is_mistake]:
        raise BadInput(f"{' '.join(mistakes)} Rename or delete it, in {CONFIG_FILE} or the environment.")
    for key in strays:
        click.echo(f"bazaarghost: {key} It is ignored.", err=True)


def main() -> None:
    try:
        sys.exit(cli.main(prog_name="bazaarghost", standalone_mode=False))
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        sys.exit(ExitStatus.USAGE)
    except click.ClickException as error:
        _fail(error.format_message(), ExitStatus.USAGE)
    except TransientError as error:
        _fail(_on_a_full_disk(error) or str(error), error.exit_status)
    except (GhostError, SfotError) as error:
        _fail(str(error), error.exit_status)
    except (click.Abort, KeyboardInterrupt):
        _fail("Interrupted.", ExitStatus.INTERRUPTED)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except Exception as error:
        _fail(_on_a_full_disk(error) or _explain(error), ExitStatus.INTERNAL)


def _on_a_full_disk(error: Exception) -> str | None:
    """Postgres dies for want of room, and then all that is seen is a refused connection."""
    home = Home.from_environment()
    if home.is_disk_full():
        return f"The disk is full. Free some space, and run this again. The home is {home.path}."
    return f"A disk is full. Free some space, and run this again. {error}" if is_disk_full(error) else None


def _explain(error: Exception) -> str:
    """The traceback goes to the home's logs, if there is a home and room in it."""
    home = Home.from_environment()
    if isinstance(error, OSError):
        return str(error)
    log, message = home.path / "logs" / "commands.log", f"Unexpected {type(error).__name__}: {str(error)[:300]}"
    with suppress(OSError):
        log.parent.mkdir(exist_ok=True)
        with log.open("a") as stream:
            traceback.print_exception(error, file=stream)
        return f"{message} ({log} has the traceback.)"
    return message


def _fail(message: str, status: int) -> None:
    click.echo(f"bazaarghost: {' '.join(message.split())}", err=True)
    sys.exit(status)
