"""Logs on standard error: JSON lines for a program, plain lines at a terminal."""

import json
import logging
import sys
from contextvars import ContextVar
from datetime import UTC, datetime

from sfot.errors import ErrorKind, SfotError
from sfot.records import Failure
from sfot.stopping import Stopped, stop_signals

current_chunk: ContextVar[str | None] = ContextVar("current_chunk", default=None)

_STANDARD_ATTRIBUTES = vars(logging.makeLogRecord({})).keys() | {"message", "asctime"}


class _JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"level": record.levelname.lower(), "message": record.getMessage(), "chunk": current_chunk.get()}
        line |= {key: value for key, value in vars(record).items() if key not in _STANDARD_ATTRIBUTES}
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        line["time"] = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        return json.dumps({key: value for key, value in line.items() if value is not None}, default=str)


class _PlainFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        chunk = current_chunk.get()
        return f"sfot: {record.levelname.lower()}: {f'{chunk}: ' if chunk else ''}{record.getMessage()}"


def configure_logging(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_PlainFormatter() if sys.stderr.isatty() else _JsonFormatter())
    # Libraries log whole URLs, tokens included, and repeat errors that we report ourselves.
    handler.addFilter(logging.Filter("sfot"))
    logging.basicConfig(level=level.upper(), handlers=[handler], force=True)
    logging.captureWarnings(True)


def log_failure(failure: Failure) -> None:
    logging.getLogger("sfot").error(failure.message, extra={"kind": failure.kind, "transient": failure.transient})


def failure_of(error: BaseException) -> Failure:
    """Describe any exception in one line. A bug's traceback goes to the debug log."""
    if stop_signals.received:  # whatever the error: a library may have wrapped `Stopped` in one of its own
        return Failure(kind=ErrorKind.STOPPED, message=str(Stopped(stop_signals.received)), transient=True)
    if isinstance(error, SfotError):
        return Failure(kind=error.kind, message=" ".join(str(error).split()), transient=error.transient)
    logging.getLogger("sfot").debug("an unexpected error", exc_info=error)
    message = f"unexpected {type(error).__name__}: {' '.join(str(error).split())} (--log-level debug shows where)"
    return Failure(kind=ErrorKind.INTERNAL, message=message, transient=False)
