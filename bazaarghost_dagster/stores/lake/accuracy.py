"""Read the models in `dbt_like_sql/accuracy`."""

from dataclasses import dataclass
from datetime import datetime

from bazaarghost_dagster.stores.lake.warehouse import Row, Session, fetch, records


@dataclass(frozen=True)
class Found:
    """Of the latest fights on the clock."""

    latest_found: int
    latest_fights: int
    latest_share: float | None
    has_fallen: bool
    has_recovered: bool


@dataclass(frozen=True)
class FoundOverall(Found):
    streamers: int
    streamers_with_misses: int


@dataclass(frozen=True)
class FoundByStreamer(Found):
    streamer_id: str | None
    streamer: str
    found: int
    fights: int
    share: float
    played_at: datetime
    clock_shows: bool


@dataclass(frozen=True)
class ExactNames:
    names: int
    exact: int
    share: float | None
    low: float | None
    high: float | None


def found_overall(session: Session) -> FoundOverall:
    return records(session, FoundOverall, "from found_overall")[0]


def found_by_streamer(session: Session) -> list[FoundByStreamer]:
    """The worst first."""
    query = "from found_by_streamer order by has_fallen desc, latest_share, fights desc, streamer"
    return records(session, FoundByStreamer, query)


def found_by_day(session: Session, streamer_id: str | None) -> list[Row]:
    """For one streamer or for all, each of the last 30 days."""
    query = """
        select day, sum(found) as found, sum(fights - found) as unseen, sum(found) / sum(fights) as share
        from (select now()::date - days_ago::integer as day from range(30) as days (days_ago))
        left join (from found_by_day where $1::text is null or streamer_id = $1) using (day)
        group by day order by day
    """
    return fetch(session, query, [streamer_id])


def exact_names(session: Session) -> ExactNames:
    return records(session, ExactNames, "from exact_names")[0]
