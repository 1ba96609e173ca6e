"""A check states an assumption, tries it, and says what to do if it does not hold."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, ParamSpec, TypeVar

from bazaarghost_dagster.base.errors import GhostError
from sfot.errors import SfotError

Arguments = ParamSpec("Arguments")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Finding:
    name: str
    status: Literal["ok", "warning", "failed", "skipped"]
    expected: str
    found: str
    remedy: str | None = None


class Skipped(Exception):
    """There is nothing to try."""


class Broken(Exception):
    """Its message is what was found. It may know a better remedy than the check's usual one."""

    def __init__(self, found: str, remedy: str | None = None) -> None:
        super().__init__(found)
        self.remedy = remedy


class Doubtful(Broken):
    """Worth knowing, but things will work."""


def needed(value: Value | None, reason: str) -> Value:
    """Skip the check, for this reason, if the value is missing."""
    if not value:
        raise Skipped(reason)
    return value


def check(name: str, expected: str, remedy: str) -> Callable[[Callable[Arguments, str]], Callable[Arguments, Finding]]:
    """Make a check of a function that returns what it found, or raises."""

    def decorate(attempt: Callable[Arguments, str]) -> Callable[Arguments, Finding]:
        def examine(*arguments: Arguments.args, **named: Arguments.kwargs) -> Finding:
            try:
                return Finding(name, "ok", expected, attempt(*arguments, **named))
            except Skipped as reason:
                return Finding(name, "skipped", expected, str(reason))
            except Broken as error:
                status: Literal["warning", "failed"] = "warning" if isinstance(error, Doubtful) else "failed"
                return Finding(name, status, expected, str(error), error.remedy or remedy)
            except (GhostError, SfotError) as error:
                return Finding(name, "failed", expected, str(error), remedy)
            except Exception as error:  # A bug in one check must not hide the checks after it.
                return Finding(name, "failed", expected, f"{type(error).__name__}: {error}", remedy)

        return examine

    return decorate
