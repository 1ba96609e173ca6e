"""What can go wrong in the worker, and the exit status that tells a caller whether to try again."""

from enum import IntEnum, StrEnum

# How the message of YouTube's bot check, or of its rate limit, begins.
TURNED_AWAY = "YouTube is turning this address away for now"


class ExitStatus(IntEnum):
    OK = 0
    INTERNAL = 1
    USAGE = 2
    PERMANENT = 3
    TRANSIENT = 4
    MISSING_DEPENDENCY = 5
    GAPS = 6
    INTERRUPTED = 130
    BROKEN_PIPE = 141
    TERMINATED = 143


class ErrorKind(StrEnum):
    USAGE = "usage"
    DEPENDENCY = "dependency"
    NETWORK = "network"
    DECODE = "decode"
    OCR = "ocr"
    API_4XX = "api_4xx"
    API_5XX = "api_5xx"
    UNAVAILABLE = "unavailable"
    STOPPED = "stopped"
    INTERNAL = "internal"


class SfotError(Exception):
    """A failure whose message is one line fit to show a person."""

    def __init__(self, kind: ErrorKind, message: str, *, transient: bool = False) -> None:
        super().__init__(message)
        self.kind = kind
        self.transient = transient

    @property
    def exit_status(self) -> ExitStatus:
        return exit_status_for(self.kind, transient=self.transient)


class EmblemsUnreadable(SfotError):
    """A profile names a folder of emblems that this machine cannot use."""


def exit_status_for(kind: ErrorKind, *, transient: bool) -> ExitStatus:
    fixed = {
        ErrorKind.USAGE: ExitStatus.TRANSIENT if transient else ExitStatus.USAGE,
        ErrorKind.DEPENDENCY: ExitStatus.MISSING_DEPENDENCY,
        ErrorKind.STOPPED: ExitStatus.TERMINATED,
        ErrorKind.INTERNAL: ExitStatus.INTERNAL,
    }
    return fixed.get(kind, ExitStatus.TRANSIENT if transient else ExitStatus.PERMANENT)
