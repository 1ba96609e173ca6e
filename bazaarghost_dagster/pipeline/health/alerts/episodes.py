"""Which alerts are due. Pure rules.

Incidents of one key that follow each other closely are one episode, so a condition that comes and goes alerts once.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta

from bazaarghost_dagster.base.wording import duration, utc
from bazaarghost_dagster.pipeline.health.kinds import kind_of
from bazaarghost_dagster.stores.control.incidents import Incident


@dataclass(frozen=True)
class Message:
    headline: str
    detail: str  # the only part that may quote outside text, and so is escaped
    footer: str = ""


@dataclass(frozen=True)
class Episode:
    incidents: list[Incident]

    @property
    def is_announced(self) -> bool:
        return any(incident.is_announced for incident in self.incidents)

    def deserves_announcing(self, now: datetime) -> bool:
        lasted = sum(((each.closed_at or now) - each.opened_at for each in self.incidents), timedelta())
        patience = kind_of(self.incidents[0].key).patience_seconds
        return not self.is_announced and (not patience or lasted.total_seconds() >= patience)

    def is_over(self, now: datetime, calm: timedelta) -> bool:
        closed_at = self.incidents[-1].closed_at
        return closed_at is not None and now - closed_at >= calm

    def opening(self) -> Message:
        first, last = self.incidents[0], self.incidents[-1]
        kind = kind_of(first.key)
        return Message(f"Problem: {kind.title}", last.message, f"Began {utc(first.opened_at)}. {kind.advice}")

    def recovery(self) -> Message:
        first, last = self.incidents[0], self.incidents[-1]
        ended_at = last.closed_at or last.opened_at
        footer = f"Ended {utc(ended_at)}, after {duration((ended_at - first.opened_at).total_seconds())}."
        return Message(f"Resolved: {kind_of(first.key).title}", f"It was: {last.message}", footer)


def episodes_of(incidents: Iterable[Incident], calm: timedelta) -> list[Episode]:
    """Oldest first."""
    found: list[Episode] = []
    latest: dict[str, Episode] = {}
    for incident in sorted(incidents, key=lambda each: each.incident_id):
        if incident.key not in latest or latest[incident.key].is_over(incident.opened_at, calm):
            latest[incident.key] = Episode([])
            found.append(latest[incident.key])
        latest[incident.key].incidents.append(incident)
    return found
