"""Failures that the commands report as one line and an exit status, without a traceback."""

import errno
import os

from sfot.errors import ExitStatus


class GhostError(Exception):
    """Its message names the cause and, where there is one, the remedy."""

    exit_status: int = ExitStatus.INTERNAL


class BadInput(GhostError):
    """An argument, a setting or a file's content is wrong."""

    exit_status = ExitStatus.USAGE


class PermanentError(GhostError):
    """Trying again will not help."""

    exit_status = ExitStatus.PERMANENT


class LakeDamaged(PermanentError):
    """Part of the lake is missing or is not as it was written, so nothing may be concluded from it."""

    def __init__(
        self, cause: str, remedy: str = "Run `bazaarghost repair`, or `bazaarghost restore` a backup."
    ) -> None:
        super().__init__(f"{cause} {remedy}")
        self.cause = cause


class TransientError(GhostError):
    """Trying again later may help."""

    exit_status = ExitStatus.TRANSIENT


class NothingAnswered(TransientError):
    """Every call that a step made to a platform failed."""


class MissingDependency(GhostError):
    """A program, font or optional package is not installed."""

    exit_status = ExitStatus.MISSING_DEPENDENCY


class Incomplete(GhostError):
    """Some seconds could not be scanned. What was found in the rest is kept."""

    exit_status = ExitStatus.GAPS


class AlreadyInUse(GhostError):
    """A port is taken, or this home is already running."""

    exit_status = 7


def error_for_status(exit_status: int, message: str) -> GhostError:
    """Carry on the worker's verdict, since the two commands share their exit statuses."""
    kinds = (BadInput, PermanentError, TransientError, MissingDependency)
    return next((kind for kind in kinds if kind.exit_status == exit_status), GhostError)(message)


def causes(error: BaseException) -> list[BaseException]:
    """The error, and then each that led to it. Dagster makes circles of them."""
    chain = [error]
    while (earlier := chain[-1].__cause__ or chain[-1].__context__) and earlier not in chain:
        chain.append(earlier)
    return chain


def is_disk_full(error: BaseException) -> bool:
    """Postgres, DuckDB, Polars and Delta each wrap the system's error in their own, but all keep its words."""
    words = [os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT)]
    return any(each in str(cause) for cause in causes(error) for each in words)
