"""Read the models in `dbt_like_sql/accuracy`."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, datetime

from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.lake.warehouse import Session, keep_rows, open_warehouse, records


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


@dataclass(frozen=True)
class FoundOnDay:
    day: date
    found: int | None
    unseen: int | None
    share: float | None


@dataclass(frozen=True)
class FoundFights:
    overall: FoundOverall
    by_streamer: list[FoundByStreamer]  # the worst first
    by_day: list[FoundOnDay]  # the last 30


def found_fights(stores: Stores, vod_ids: Collection[str] | None = None) -> FoundFights:
    with open_warehouse(stores, vod_ids, only=["found_overall", "found_by_streamer", "found_by_day"]) as session:
        return read_found_fights(session)


def read_found_fights(session: Session) -> FoundFights:
    by_streamer = "from found_by_streamer order by has_fallen desc, latest_share, fights desc, streamer"
    by_day = """
        select day, sum(found) as found, sum(fights - found) as unseen, sum(found) / sum(fights) as share
        from (select now()::date - days_ago::integer as day from range(30) as days (days_ago))
        left join found_by_day using (day)
        group by day order by day
    """
    keep_rows(session, "clock_fights")
    [overall] = records(session, FoundOverall, "from found_overall")
    return FoundFights(overall, records(session, FoundByStreamer, by_streamer), records(session, FoundOnDay, by_day))


def exact_names(stores: Stores) -> ExactNames:
    with open_warehouse(stores, only=["exact_names"]) as session:
        return records(session, ExactNames, "from exact_names")[0]
