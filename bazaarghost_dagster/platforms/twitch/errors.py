"""Failures of a call to Twitch. Messages name the call and the assumption that broke, and never a secret."""

from bazaarghost_dagster.base.errors import TransientError
from sfot.errors import ErrorKind


class TwitchError(TransientError):
    """The default kind, `API_5XX`, also covers a reply that makes no sense."""

    def __init__(self, message: str, kind: ErrorKind = ErrorKind.API_5XX, status: int | None = None) -> None:
        super().__init__(message)
        self.kind = kind
        self.status = status

    @property
    def is_outage(self) -> bool:
        """Whether the next call is likely to fail too, whatever it asks for."""
        return self.kind != ErrorKind.API_4XX or self.status in (401, 429)


class TwitchAuthError(TwitchError):
    """The credentials are wrong, or Helix refused a token that was just issued."""

    def __init__(self, message: str, kind: ErrorKind = ErrorKind.API_4XX, status: int | None = 401) -> None:
        super().__init__(message, kind, status)
