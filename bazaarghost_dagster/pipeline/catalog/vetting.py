"""Find streamers by name, and approve them for scanning."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from bazaarghost_dagster.base.errors import BadInput, GhostError
from bazaarghost_dagster.base.records import DEFAULT_TITLE_FILTER, Channel, Streamer
from bazaarghost_dagster.base.wording import counted
from bazaarghost_dagster.pipeline.catalog import new_profile
from bazaarghost_dagster.pipeline.catalog.clients import open_helix
from bazaarghost_dagster.pipeline.catalog.saved_previews import standing_proposal
from bazaarghost_dagster.pipeline.catalog.streamers import store_streamers
from bazaarghost_dagster.platforms.registry import WITH_CHANNELS, platform_of_id, platform_of_link
from bazaarghost_dagster.platforms.twitch.links import parse_channel
from bazaarghost_dagster.platforms.twitch.platform import as_streamer
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores import Stores
from bazaarghost_dagster.stores.control import channels, key_values, streamers
from bazaarghost_dagster.stores.control.streamers import StreamerState
from bazaarghost_dagster.stores.control.waiting_work import announce
from bazaarghost_dagster.stores.postgres.connection import Connection
from sfot.samples import Verdict

QUEUE_PAGE = 50
_PAGE_SHOWN = "queue_page_shown"
_SEVERAL = 3


@dataclass(frozen=True)
class Candidate:
    streamer_id: str
    name: str
    list_url: str | None = None  # off Twitch, the list of videos that was named

    @classmethod
    def of(cls, streamer: Streamer | StreamerState, list_url: str | None = None) -> "Candidate":
        return cls(streamer.streamer_id, spoken_name(streamer), list_url)


@dataclass(frozen=True)
class Outcome:
    kind: Literal["vetted", "left out", "hidden", "refused"]
    told: str
    error: GhostError | None = None
    is_unseen: bool = False  # newly vetted with no preview


def look_up(stores: Stores, logins: Sequence[str], ids: Sequence[str] = ()) -> list[Streamer]:
    """Who holds each login or id now, by Twitch or else by our catalog. Those that are unknown are left out."""
    if (logins or ids) and stores.home.settings(TwitchSettings).has_credentials:
        with open_helix(stores) as helix:
            return [as_streamer(user) for user in (*helix.users(logins=logins), *helix.users(ids=ids))]
    known = streamers.find(stores.control, ids=[*streamers.ids_of_logins(stores.control, logins), *ids])
    return [Streamer(each.streamer_id, each.login, each.display_name) for each in known]


def resolve(stores: Stores, logins: Sequence[str], ids: Sequence[str] = ()) -> dict[str, StreamerState]:
    """As `look_up`, but catalogs them. Returns them by login."""
    found = look_up(stores, logins, ids)
    if stores.home.settings(TwitchSettings).has_credentials:
        store_streamers(stores, found)
    return {each.login: each for each in streamers.find(stores.control, ids=[one.streamer_id for one in found])}


def check_ids(stores: Stores, logins_by_id: Mapping[str, str]) -> None:
    """Some logins change hands, but if none of several fits its id, the ids are not Twitch's."""
    named = {streamer_id: login for streamer_id, login in logins_by_id.items() if login}
    found = look_up(stores, [], list(named)) if len(named) >= _SEVERAL else []
    if found and not any(named[each.streamer_id] == each.login for each in found):
        raise BadInput(
            f"On Twitch the id {found[0].streamer_id} is {found[0].login}, not {named[found[0].streamer_id]}, and no "
            "other fits its login either. Name the right column with `--column`."
        )


def _unknown(stores: Stores, logins: Sequence[str]) -> BadInput:
    """Why `resolve` left these out."""
    if stores.home.settings(TwitchSettings).has_credentials:
        return BadInput(f"Twitch has no channel called {', '.join(logins)}.")
    return BadInput(f"Looking up {', '.join(logins)} needs TWITCH_CLIENT_ID and TWITCH_CLIENT_SECRET.")


def twitch_login(text: str) -> str | None:
    try:
        return parse_channel(text)
    except BadInput:
        return None


def find_channels(
    stores: Stores, named: Sequence[str], ids: Sequence[str] = (), *, dry_run: bool = False
) -> tuple[list[Candidate], list[GhostError]]:
    """Catalog the channels that logins, handles, links and Twitch ids name. Also returns why any was not found.

    A bare `@name` is another platform's only if Twitch has nobody of that name.
    """
    logins = list(filter(None, map(twitch_login, named)))
    found = look_up(stores, logins, ids) if dry_run else resolve(stores, logins, ids).values()
    id_of, by_id = {x.login: x.streamer_id for x in found}, {x.streamer_id: Candidate.of(x) for x in found}
    candidates = [by_id[x] for x in dict.fromkeys([*(id_of.get(login, "") for login in logins), *ids]) if x in by_id]

    others = {text: platform_of_link(text) for text in named if twitch_login(text) not in id_of}
    missing = [parse_channel(x) for x in others if not others[x]] + [f"id {x}" for x in ids if x not in by_id]
    failures: list[GhostError] = [_unknown(stores, missing)] if missing else []
    for text, platform in ((text, platform) for text, platform in others.items() if platform):
        try:
            owner, link = platform(stores.home).find_channel(str(platform.list_link(text)))
        except GhostError as error:
            nor, login = f"Nor was it found on {platform.service_name}", twitch_login(text)
            failures.append(BadInput(f"{_unknown(stores, [login])} {nor}: {error}") if login else error)
            continue
        if not dry_run:
            store_streamers(stores, [owner])
        candidates.append(Candidate.of(owner, link))
    return candidates, failures


def resolve_one(stores: Stores, text: str) -> tuple[StreamerState, str | None]:
    """As `find_channels`. Any channel but Twitch's comes with the list that was named."""
    found, failures = find_channels(stores, [text])
    if failures:
        raise failures[0]
    return streamers.find(stores.control, ids=[found[0].streamer_id])[0], found[0].list_url


def known_streamer(control: Connection, text: str) -> StreamerState:
    """Find a streamer in our own catalog, by login, channel URL or id. This works for banned channels too."""
    ids, platform = [text] if streamers.find(control, ids=[text]) else [], platform_of_link(text)
    if not ids and (twitch_login(text) or not platform):
        ids = streamers.ids_of_logins(control, [parse_channel(text)])
    if not ids and platform:
        ids = channels.ids_at(control, platform.id_prefix, str(platform.list_link(text)))
    for streamer in streamers.find(control, ids=ids):
        return streamer
    raise BadInput(f"No streamer {text!r} is known. See `bazaarghost streamers list`.")


def named_by_link(stores: Stores, text: str) -> tuple[str, list[str] | None] | None:
    """The id of the channel that a link names and, of a playlist, those of its videos. None for any other text."""
    if not (kind := platform_of_link(text)):
        return None
    platform, link = kind(stores.home), str(kind.list_link(text))
    if not platform.is_playlist(link):
        with suppress(BadInput):
            return known_streamer(stores.control, text).streamer_id, None
    owner, _ = platform.find_channel(link)
    if not platform.is_playlist(link):
        return owner.streamer_id, None
    listed = platform.list_videos(Channel(owner.streamer_id, owner.platform, [link], "*"), in_full=True)
    return owner.streamer_id, [vod.vod_id for vod in listed.vods]


def followed_links(control: Connection, streamer_id: str) -> list[str]:
    channel = channels.of(control, streamer_id)
    return WITH_CHANNELS[channel.platform].followed_links(channel)


def spoken_name(streamer: Streamer | StreamerState) -> str:
    """Off Twitch, a login is only our id."""
    platform = platform_of_id(streamer.streamer_id)
    return streamer.login if platform.name == "twitch" else f"{streamer.display_name} on {platform.service_name}"


def queue(control: Connection) -> list[StreamerState]:
    """Those who wait to be vetted, by their eligible VODs."""
    return [each for each in streamers.find(control) if not each.vetted_at and not each.hidden_at]


def show_page(control: Connection, waiting: Sequence[StreamerState], page: int) -> Sequence[StreamerState]:
    """It is remembered for `as_shown`, because each preview and each vetting moves the queue."""
    if not (rows := waiting[(page - 1) * QUEUE_PAGE :][:QUEUE_PAGE]):
        raise BadInput(f"The queue has only {counted(math.ceil(len(waiting) / QUEUE_PAGE), 'page')}.")
    key_values.note(control, f"{_PAGE_SHOWN}:{page}", {row.streamer_id: row.verdict for row in rows})
    return rows


def as_shown(control: Connection, page: int) -> list[StreamerState]:
    """Those who were on that page when it was last shown, and who still wait with the verdict that it gave."""
    if (shown := key_values.recall(control, f"{_PAGE_SHOWN}:{page}")) is None:
        raise BadInput(f"Look at the page first: `bazaarghost streamers queue --page {page}`.")
    return [each for each in queue(control) if (each.streamer_id, each.verdict) in shown.items()]


def is_recommended(streamer: StreamerState) -> bool:
    """Vetting in bulk must not undo the operator's own unvetting."""
    return streamer.verdict == Verdict.READS_WELL and not streamer.unvetted_at


def approve(
    stores: Stores, streamer: StreamerState, list_url: str | None = None, profile: dict[str, Any] | None = None
) -> str:
    """Vet one who was named alone, whatever their preview. Returns what to tell the operator."""
    (outcome,) = approve_all(stores, [Candidate.of(streamer, list_url)], profile, include_failed=True)
    if outcome.kind != "vetted":
        raise outcome.error or BadInput(f"{streamer.login} asked to be hidden. See `bazaarghost hide streamer --undo`.")
    return outcome.told


def approve_all(
    stores: Stores,
    candidates: Sequence[Candidate],
    profile: dict[str, Any] | None = None,
    *,
    include_failed: bool = False,
    dry_run: bool = False,
) -> list[Outcome]:
    """Vet each who is not hidden and whose preview has not failed. One's error does not stop the rest.

    An empty profile is the built-in one. With none, they get their preview's standing proposal, or keep their own.
    """
    control, outcomes = stores.control, []
    known = {each.streamer_id: each for each in streamers.find(control, ids=[one.streamer_id for one in candidates])}
    for candidate in candidates:
        name, streamer = candidate.name, known.get(candidate.streamer_id)  # a dry run catalogs nobody
        failure = _failure_of_preview(streamer) if streamer else None
        warning = f" Their preview failed: {failure}" if failure else ""
        is_unseen = not (failure or (streamer and (streamer.verdict or streamer.vetted_at)))
        if streamer and streamer.hidden_at:
            outcomes.append(Outcome("hidden", f"Skipped {name}, who asked to be hidden."))
        elif failure and not include_failed:
            outcomes.append(Outcome("left out", f"Left out {name}, whose preview failed: {failure}"))
        elif dry_run or not streamer:
            outcomes.append(Outcome("vetted", f"Would vet {name}.{warning}", is_unseen=is_unseen))
        else:
            try:
                told = _vet(stores, streamer, candidate.list_url, profile) + warning
                outcomes.append(Outcome("vetted", told, is_unseen=is_unseen))
            except GhostError as error:
                outcomes.append(Outcome("refused", str(error), error))
    vetted = [one.streamer_id for one, outcome in zip(candidates, outcomes, strict=True) if outcome.kind == "vetted"]
    if vetted and not dry_run:
        whom = f"Streamer {vetted[0]} was" if len(vetted) == 1 else f"{len(vetted):,} streamers were"
        announce(control, f"{whom} vetted.", "streamers")
    return outcomes


def _failure_of_preview(streamer: StreamerState) -> str | None:
    """Of one who is vetted already, the operator has judged that."""
    if streamer.vetted_at or streamer.verdict == Verdict.READS_WELL:
        return None
    return f"{streamer.verdict}. {streamer.verdict_reason}" if streamer.verdict else streamer.preview_problem


def _vet(stores: Stores, streamer: StreamerState, list_url: str | None, profile: dict[str, Any] | None) -> str:
    control, streamer_id = stores.control, streamer.streamer_id
    if profile is None:
        profile = standing_proposal(stores, streamer)
    with control.transaction():
        dating = "" if profile is None else new_profile.adopt(stores, streamer, profile)
        if not streamers.vet(control, streamer_id):
            raise BadInput(f"{streamer.login} has just asked to be hidden.")
        following = follow_list(control, streamer, list_url) if list_url else ""
    said = f"Vetted {spoken_name(streamer)}{' with a new profile' if profile else ''}.", dating, following
    return " ".join(filter(None, said))


def follow_list(control: Connection, streamer: StreamerState, link: str) -> str:
    """Beside the lists that a vetted streamer has. Of a playlist, returns what that comes to."""
    streamer_id, platform = streamer.streamer_id, WITH_CHANNELS[platform_of_id(streamer.streamer_id).name]
    for each in [*(followed_links(control, streamer_id) if streamer.vetted_at else ()), link]:
        channels.follow(control, streamer_id, each)
    if not platform.is_playlist(link):
        return ""
    titles = channels.of(control, streamer_id).title_filter or DEFAULT_TITLE_FILTER
    taken = "" if titles == "*" else f" Only titles with “{titles}” are scanned: a title filter of * takes them all."
    if all(map(platform.is_playlist, followed_links(control, streamer_id))):
        return f"The playlist is followed.{taken}"
    return f"Their whole channel is followed, and so the playlist too.{taken}"
