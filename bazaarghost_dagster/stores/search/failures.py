"""Tell a failed call's meaning from its Postgres or PostgREST error code, the same way by both routes."""

from bazaarghost_dagster.base.errors import GhostError, PermanentError, TransientError

UNKNOWN_FUNCTION = "PGRST202"
INBOX_FULL = "PT429"
_READ_ONLY = "25006"
# Connections, deadlocks, resources, locks, timeouts and shutdowns, and PostgREST's own want of a connection.
_TRANSIENT = ("08", "40", "53", "55P03", "57", "58", "PGRST00")


class Refused(PermanentError):
    """The database answered, and would not do it. `reason` is its own wording."""

    def __init__(self, message: str, *, code: str, reason: str) -> None:
        super().__init__(message)
        self.code = code
        self.reason = reason


def failure(function: str, code: str, reason: str) -> GhostError:
    if code.startswith(_TRANSIENT):
        return TransientError(f"The search database could not answer {function} just now: {reason}")
    if code == UNKNOWN_FUNCTION:
        message = f"The search database has no function {function} with these arguments: run `bazaarghost db migrate`."
    elif code == _READ_ONLY:
        message = "The search database is read-only: on Supabase's free plan that means it is over its size limit."
    else:
        message = f"The search database refused {function}: {reason}"
    return Refused(message, code=code, reason=reason)
