"""Twitch's official API."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Generic, TypeVar

import httpx
from pydantic import AliasPath, BaseModel, Field

from bazaarghost_dagster.base.batches import in_batches
from bazaarghost_dagster.platforms.base import CredentialsRefused, PlatformError
from bazaarghost_dagster.platforms.http import TIMEOUT_SECONDS, ServiceClient
from bazaarghost_dagster.platforms.twitch.calls import explanation, parse, send, unexpected
from bazaarghost_dagster.platforms.twitch.models import Id, Stream, Subscription, User, Video
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.platforms.twitch.tokens import AppToken
from sfot.errors import ErrorKind

BATCH = 100
MOST_PAGES = 1000
MOST_EMPTY_PAGES = 3
SUBSCRIPTIONS = "/eventsub/subscriptions"

Item = TypeVar("Item")
Listed = TypeVar("Listed", Stream, Video, Subscription)
Parameters = Mapping[str, str | int | list[str]]


class _Page(BaseModel, Generic[Item]):
    data: list[Item]
    cursor: str | None = Field(None, validation_alias=AliasPath("pagination", "cursor"))


@dataclass(frozen=True)
class _Game:
    id: Id


class _BrokenWalk(PlatformError):
    """Helix refused, or repeated, a cursor that it had given us."""


class Helix(ServiceClient):
    def __init__(
        self, settings: TwitchSettings, token_file: Path | None = None, *, timeout: float = TIMEOUT_SECONDS
    ) -> None:
        super().__init__(settings.base_url, timeout)
        self._settings = settings
        self._token = AppToken(self.client, settings, token_file)

    def game_id(self, name: str) -> str:
        games = self._page("/games", {"name": name}, _Page[_Game]).data
        if not games:
            message = f"Helix GET /games knows no game named {name!r}: TWITCH_GAME_NAME must be the exact title."
            raise PlatformError(message, ErrorKind.API_4XX, 200)
        return games[0].id

    def users(self, *, ids: Iterable[str] = (), logins: Iterable[str] = ()) -> list[User]:
        """Unknown and banned users are left out."""
        found = {
            user.id: user
            for key, values in (("id", ids), ("login", logins))
            for batch in batches(values, BATCH)
            for user in self._page("/users", {key: batch}, _Page[User]).data
        }
        return list(found.values())

    def streams(self, *, game_id: str | None = None, user_ids: Iterable[str] = ()) -> list[Stream]:
        """Of the users named, exactly those who look live. By game alone, the list may miss some."""
        filters: Parameters = {"first": BATCH, **({"game_id": game_id} if game_id else {})}
        user_ids = list(user_ids)
        if game_id and not user_ids:
            return self._walk("/streams", filters, _Page[Stream], partial_will_do=True)
        return _look_up(
            user_ids,
            lambda batch: self._page("/streams", {**filters, "user_id": batch}, _Page[Stream]),
            key=lambda stream: stream.user_id,
        )

    def videos_of_game(self, game_id: str) -> list[Video]:
        """The newest archives, as many as Helix will give: 500 at most."""
        filters: Parameters = {"game_id": game_id, "type": "archive", "first": BATCH}
        return self._walk("/videos", filters, _Page[Video], partial_will_do=True)

    def videos_of_user(self, user_id: str, *, since: datetime | None = None) -> list[Video]:
        """All archives created from `since` on, newest first. That one is missing does not mean it is gone."""

        def is_too_old(video: Video) -> bool:
            return since is not None and video.created_at < since

        filters: Parameters = {"user_id": user_id, "type": "archive", "sort": "time", "first": BATCH}
        videos = self._walk("/videos", filters, _Page[Video], is_past_the_end=is_too_old)
        return sorted((each for each in videos if not is_too_old(each)), key=lambda each: each.created_at, reverse=True)

    def videos(self, ids: Iterable[str]) -> list[Video]:
        """A video left out is definitely gone; anything less certain raises."""

        def ask(batch: list[str]) -> _Page[Video]:
            response = self._call("GET", "/videos", {"id": batch})
            if response.status_code == 404 and explanation(response) is not None:
                return _Page[Video](data=[])
            return parse("Helix GET /videos", response, _Page[Video])

        return _look_up(ids, ask, key=lambda video: video.id)

    def subscriptions(self, user_id: str | None = None) -> list[Subscription]:
        return self._walk(SUBSCRIPTIONS, {"user_id": user_id} if user_id else {}, _Page[Subscription])

    def subscribe(self, kind: str, version: str, user_id: str, callback: str, secret: str) -> None:
        body = {
            "type": kind,
            "version": version,
            "condition": {"broadcaster_user_id": user_id},
            "transport": {"method": "webhook", "callback": callback, "secret": secret},
        }
        response = self._call("POST", SUBSCRIPTIONS, {}, body)
        parse(f"Helix POST {SUBSCRIPTIONS} for {kind}", response, _Page[Subscription], secret)

    def unsubscribe(self, subscription_id: str) -> None:
        response = self._call("DELETE", SUBSCRIPTIONS, {"id": subscription_id})
        if response.status_code not in (204, 404):
            raise unexpected(f"Helix DELETE {SUBSCRIPTIONS}", response)

    def _walk(
        self,
        path: str,
        filters: Parameters,
        shape: type[_Page[Listed]],
        *,
        partial_will_do: bool = False,
        is_past_the_end: Callable[[Listed], bool] = lambda item: False,
    ) -> list[Listed]:
        """Every page's items, each once. A walk that breaks midway starts over, once."""
        found: dict[str, Listed] = {}
        for is_last_try in (False, True):
            try:
                for items in self._pages(path, filters, shape):
                    found.update((item.id, item) for item in items)
                    if items and is_past_the_end(items[-1]):
                        break
                break
            except _BrokenWalk:
                if is_last_try and not partial_will_do:
                    raise
        return list(found.values())

    def _pages(self, path: str, filters: Parameters, shape: type[_Page[Item]]) -> Iterator[list[Item]]:
        page = self._page(path, filters, shape)
        cursors: set[str] = set()
        empty_pages = 0
        while True:
            yield page.data
            empty_pages = 0 if page.data else empty_pages + 1
            if not page.cursor or empty_pages == MOST_EMPTY_PAGES or (page.cursor in cursors and not page.data):
                return
            if page.cursor in cursors or len(cursors) == MOST_PAGES:
                raise _BrokenWalk(f"Helix GET {path} keeps giving cursors and never reaches a last page.")
            cursors.add(page.cursor)
            try:
                page = self._page(path, {**filters, "after": page.cursor}, shape)
            except PlatformError as error:
                if error.status != 400 or isinstance(error, CredentialsRefused):
                    raise
                raise _BrokenWalk(f"{error} It refused its own cursor.", error.kind, error.status) from None

    def _page(self, path: str, parameters: Parameters, shape: type[_Page[Item]]) -> _Page[Item]:
        return parse(f"Helix GET {path}", self._call("GET", path, parameters), shape)

    def _call(self, method: str, path: str, parameters: Parameters, body: object = None) -> httpx.Response:
        call, url = f"Helix {method} {path}", self._settings.url(f"https://api.twitch.tv/helix{path}")
        # A token can die before it expires.
        for obtain in (self._token.current, self._token.renew):
            token = obtain()
            # Never add Accept-Language: with it, a game's videos come back empty.
            headers = {"Authorization": f"Bearer {token}", "Client-Id": self._token.client_id}
            response = send(self.client, call, method, url, params=parameters, json=body, headers=headers)
            if response.status_code not in (401, 403):
                return response
        message = f"{unexpected(call, response, token)} It refused a new token too: check TWITCH_CLIENT_ID."
        raise CredentialsRefused(message, ErrorKind.API_4XX, 401)


def batches(values: Iterable[str], size: int) -> Iterator[list[str]]:
    """The distinct values, in order."""
    return in_batches(dict.fromkeys(values), size)


def _look_up(keys: Iterable[str], ask: Callable[[list[str]], _Page[Item]], key: Callable[[Item], str]) -> list[Item]:
    """After a short page, ask again for what is missing: following the cursor could skip an entry."""
    found: dict[str, Item] = {}
    for batch in batches(keys, BATCH):
        while batch:
            page = ask(batch)
            found.update((key(item), item) for item in page.data)
            missing = [each for each in batch if each not in found]
            batch = missing if page.cursor and missing != batch else []
    return list(found.values())
