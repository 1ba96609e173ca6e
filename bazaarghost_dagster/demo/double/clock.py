"""The double's time: real time until a test moves or stops it."""

from datetime import UTC, datetime, timedelta


class Clock:
    def __init__(self) -> None:
        self._offset = timedelta()
        self._frozen_at: datetime | None = None

    def now(self) -> datetime:
        return (self._frozen_at or datetime.now(UTC)) + self._offset

    def advance(self, seconds: float) -> None:
        self._offset += timedelta(seconds=seconds)

    def freeze(self) -> None:
        self._frozen_at = self._frozen_at or datetime.now(UTC)

    def resume(self) -> None:
        if self._frozen_at:
            self._offset, self._frozen_at = self.now() - datetime.now(UTC), None


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
