"""Follow YouTube channels. A video whose title passes its channel's filter counts as the game throughout."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime

from bazaarghost_dagster.base.errors import GhostError, PermanentError
from bazaarghost_dagster.base.records import Segments, Span, Streamer, Vod
from bazaarghost_dagster.pipeline import worker
from bazaarghost_dagster.pipeline.catalog.streamers import store_streamers
from bazaarghost_dagster.platforms.twitch.chapters import Lookup
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import check_requests, key_values, vods, youtube_channels
from bazaarghost_dagster.stores.control.incidents import YOUTUBE_BLOCKED, close_incident, open_incident
from bazaarghost_dagster.stores.control.steering import DEFAULT_TITLE_FILTER
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.errors import TURNED_AWAY
from sfot.records import Uploads

NEWEST = 30  # one page of a channel
LOOKUPS_PER_RUN = 100
BLOCKED_SECONDS = 900  # asking sooner would only prolong it
_FAILURES_IN_AN_OUTAGE = 3
_ROUNDING_SECONDS = 2


def as_streamer(found: Uploads) -> Streamer:
    streamer_id = f"yt-{found.channel_id}"
    return Streamer(
        streamer_id,
        streamer_id,
        found.channel_name,
        found.avatar_url,
        None,
        "youtube",
        found.handle and found.handle.lower(),
    )


def store_channel(stores: Stores, found: Uploads) -> str:
    """Returns its id. A playlist does not show the channel's avatar."""
    streamer = as_streamer(found)
    store_streamers(stores, [streamer])
    return streamer.streamer_id


def lasting(url: str, found: Uploads) -> str:
    """A handle can change hands, and a channel's id cannot."""
    return url if "?list=" in url else f"https://www.youtube.com/channel/{found.channel_id}"


def passes(title: str, title_filter: str | None) -> bool:
    """A filter is phrases with commas between, of which a title must hold one in any case. `*` lets all pass."""
    phrases = [each.strip().casefold() for each in (title_filter or DEFAULT_TITLE_FILTER).split(",")]
    return any(phrase == "*" or (phrase and phrase in title.casefold()) for phrase in phrases)


def videos_of(lists: Iterable[Uploads], title_filter: str | None) -> list[Vod]:
    """Their dates are rough until they are looked up."""
    now, found = datetime.now(UTC), {}
    for listed in lists:
        for video in (each for each in listed.videos if passes(each.title, title_filter)):
            url, channel = f"https://www.youtube.com/watch?v={video.id}", as_streamer(listed).streamer_id
            date = datetime.fromtimestamp(video.timestamp, UTC) if video.timestamp else now
            found[video.id] = Vod(f"yt-{video.id}", "youtube", channel, url, video.title, date, video.duration, False)
    return list(found.values())


def as_known(listed: Vod, known: Vod | None) -> Vod:
    """A lookup's exact date and length stand, unless the video has become shorter, which calls for another."""
    if known and listed.duration < known.duration - _ROUNDING_SECONDS:
        return replace(known, duration=listed.duration)
    return known or listed


def read_lists(stores: Stores, channel: youtube_channels.Followed, *, in_full: bool) -> list[Uploads]:
    """A playlist can have its newest videos anywhere."""
    return [worker.uploads(stores.home, url, None if in_full or "?list=" in url else NEWEST) for url in channel.urls]


def is_resting(control: Connection) -> bool:
    return key_values.age(control, YOUTUBE_BLOCKED) < BLOCKED_SECONDS


def note_if_turned_away(control: Connection, failure: str) -> bool:
    if is_turned_away := failure.startswith(TURNED_AWAY):
        key_values.note(control, YOUTUBE_BLOCKED)
        open_incident(control, YOUTUBE_BLOCKED, failure)
    return is_turned_away


def look_up_new(
    stores: Stores, streamer_ids: list[str] | None, since: datetime | None
) -> tuple[list[Vod], list[Lookup]]:
    """The exact date and length of the videos that are only listed so far, and how each lookup went."""
    control, failures_in_a_row = stores.control, 0
    exact: list[Vod] = []
    lookups: list[Lookup] = []
    due = vods.youtube_due_for_lookup(control, streamer_ids, since, LOOKUPS_PER_RUN)
    listed = vods.read(stores.control, due)
    for vod in map(listed.__getitem__, due):
        if failures_in_a_row == _FAILURES_IN_AN_OUTAGE or is_resting(control):
            break
        try:
            info = worker.probe(stores.home, vod.source)
        except PermanentError as error:
            vods.park(control, vod.vod_id, str(error))
            check_requests.add(control, [vod.vod_id])
        except GhostError as error:
            failures_in_a_row += 1
            lookups.append(Lookup(Segments(vod.vod_id, "unknown", str(error)), "failed"))
            note_if_turned_away(control, str(error))
        else:
            failures_in_a_row, seconds = 0, round(info.duration)
            close_incident(control, YOUTUBE_BLOCKED)
            date = datetime.fromisoformat(info.started_at) if info.started_at else vod.started_at
            exact.append(replace(vod, started_at=date, duration=seconds))
            lookups.append(Lookup(Segments(vod.vod_id, "confirmed", None, seconds, False, (Span(0, seconds),)), "sure"))
    return exact, lookups
