"""The ways in which Discord and the push services turn a message down."""

from bazaarghost_dagster.base.errors import PermanentError, TransientError


class Unreachable(PermanentError):
    """The recipient is gone, or takes no messages from us."""


class RateLimited(TransientError):
    def __init__(self, seconds: float, *, is_global: bool) -> None:
        super().__init__(f"Rate limited for {seconds:g} s.")
        self.seconds, self.is_global = seconds, is_global


class NotDelivered(TransientError):
    """It may or may not have arrived. `hits_all`: the next message would fare no better."""

    def __init__(self, message: str, *, hits_all: bool = False) -> None:
        super().__init__(message)
        self.hits_all = hits_all
