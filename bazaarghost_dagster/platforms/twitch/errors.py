"""Failures of a call to Twitch. Messages name the call and the assumption that broke, and never a secret."""

from bazaarghost_dagster.platforms.base import PlatformError
from sfot.errors import ErrorKind


class TwitchError(PlatformError):
    pass


class TwitchAuthError(TwitchError):
    """The credentials are wrong, or Helix refused a token that was just issued."""

    refuses_credentials = True

    def __init__(self, message: str, kind: ErrorKind = ErrorKind.API_4XX, status: int | None = 401) -> None:
        super().__init__(message, kind, status)
