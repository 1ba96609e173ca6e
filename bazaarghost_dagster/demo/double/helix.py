"""Helix: games, users, streams and videos."""

from collections.abc import Iterable, Mapping
from datetime import timedelta

from bazaarghost_dagster.demo.double.clock import timestamp
from bazaarghost_dagster.demo.double.messages import Refusal, Request, Response, Service, json_response
from bazaarghost_dagster.demo.double.oauth import Bucket, OAuth
from bazaarghost_dagster.demo.double.paging import page
from bazaarghost_dagster.demo.double.player import avatar_url
from bazaarghost_dagster.demo.double.world import Channel, Vod, World

MOST_IDS = 100
MOST_VIDEOS_OF_A_GAME = 500
PERIOD_DAYS = {"all": None, "day": 1, "week": 7, "month": 30}


class Helix:
    def __init__(self, world: World, oauth: OAuth, more_routes: Mapping[tuple[str, str], Service]) -> None:
        self._world = world
        self._oauth = oauth
        self._bucket = Bucket(world)
        self._routes = {
            ("GET", "/helix/games"): self._games,
            ("GET", "/helix/users"): self._users,
            ("GET", "/helix/streams"): self._streams,
            ("GET", "/helix/videos"): self._videos,
            **more_routes,
        }

    def __call__(self, request: Request) -> Response:
        self._oauth.check(request)
        with self._world.lock:
            granted, headers = self._bucket.take()
        try:
            if not granted:
                raise Refusal(429, "Too many requests")
            if (request.method, request.path) not in self._routes:
                raise Refusal(404, "Not found")
            response = self._routes[request.method, request.path](request)
        except Refusal as refusal:
            response = refusal.response
        response.headers.update(headers)
        return response

    def _games(self, request: Request) -> Response:
        _require_keys(request, "id", "name", "igdb_id")
        games = [
            {"id": game.id, "name": game.name, "box_art_url": "", "igdb_id": ""}
            for game in list(self._world.games.values())
            if game.id in request.all("id") or game.name in request.all("name")
        ]
        return json_response({"data": games})

    def _users(self, request: Request) -> Response:
        _require_keys(request, "id", "login")
        ids, logins = set(request.all("id")), {login.lower() for login in request.all("login")}
        users = [
            {
                "id": channel.id,
                "login": channel.login,
                "display_name": channel.display_name,
                "type": "",
                "broadcaster_type": channel.broadcaster_type,
                "description": "",
                "profile_image_url": avatar_url(request.base_url, channel),
                "offline_image_url": "",
                "created_at": "2020-01-01T00:00:00Z",
            }
            for channel in list(self._world.channels.values())
            if not channel.banned and (channel.id in ids or channel.login in logins)
        ]
        return json_response({"data": users})

    def _streams(self, request: Request) -> Response:
        if any(len(request.all(name)) > MOST_IDS for name in ("user_id", "user_login", "game_id", "language")):
            raise Refusal(400, f"At most {MOST_IDS} values are allowed")
        ids, logins, games = (set(request.all(name)) for name in ("user_id", "user_login", "game_id"))
        with self._world.lock:
            live = [
                channel
                for channel in self._world.channels.values()
                if (broadcast := channel.broadcast)
                and self._world.looks_live(channel)
                and (not (ids or logins) or channel.id in ids or channel.login in logins)
                and (not games or broadcast.game.id in games)
                and "en" in request.query.get("language", ["en"])
            ]
            live.sort(key=lambda channel: -channel.broadcast.viewers if channel.broadcast else 0)
            quirks = self._world.quirks
            return json_response(page(request, live, _stream, quirks, drift=quirks.stream_drift))

    def _videos(self, request: Request) -> Response:
        ids, users, games = (request.all(name) for name in ("id", "user_id", "game_id"))
        if bool(ids) + len(users) + len(games) != 1 or len(ids) > MOST_IDS:
            raise Refusal(400, f"Give exactly one of id (at most {MOST_IDS}), user_id and game_id")
        if not all(each.isdecimal() for each in ids):
            raise Refusal(400, "A video id must be a number")
        world = self._world
        with world.lock:
            if ids:
                found = [vod for each in dict.fromkeys(ids) if (vod := world.find_vod(each))]
                if not found and world.quirks.unknown_videos_give_404:
                    raise Refusal(404, f"vods {','.join(ids)} not found")
                return json_response({"data": [self._video(vod) for vod in found], "pagination": {}})
            if users:
                channel = world.channels.get(users[0])
                vods = self._filtered(request, channel.vods if channel and channel.lists_videos else [])
                return json_response(page(request, vods, self._video, world.quirks))
            if games[0] not in world.games:
                raise Refusal(404, "game not found")
            of_game = (vod for vod in world.vods.values() if vod.game and vod.game.id == games[0])
            vods = [] if "accept-language" in request.headers else self._filtered(request, of_game)
            reply = page(request, vods[:MOST_VIDEOS_OF_A_GAME], self._video, world.quirks)
            return json_response(reply if world.quirks.game_videos_have_cursor else {**reply, "pagination": {}})

    def _filtered(self, request: Request, vods: Iterable[Vod]) -> list[Vod]:
        kind, period = request.get("type", "all"), request.get("period", "all")
        if kind not in ("all", "archive", "highlight", "upload") or period not in PERIOD_DAYS:
            raise Refusal(400, "Invalid type or period")
        days, now = PERIOD_DAYS[period], self._world.clock.now()
        matching = (
            vod
            for vod in vods
            if kind in ("all", vod.type)
            and self._world.is_listed(vod)
            and (days is None or now - vod.created_at <= timedelta(days=days))
        )
        return sorted(matching, key=lambda vod: (vod.created_at, vod.id), reverse=True)

    def _video(self, vod: Vod) -> dict[str, object]:
        minutes, seconds = divmod(self._world.reported_seconds(vod), 60)
        hours, minutes = divmod(minutes, 60)
        return {
            "id": vod.id,
            "stream_id": vod.stream_id,
            **_owner(vod.channel),
            "title": vod.title,
            "description": "",
            "created_at": timestamp(vod.created_at),
            "published_at": timestamp(vod.created_at),
            "url": vod.url,
            "thumbnail_url": "",
            "viewable": "public",
            "view_count": 7,
            "language": "en",
            "type": vod.type,
            "duration": f"{hours}h{minutes}m{seconds}s".removeprefix("0h").removeprefix("0m" if not hours else ""),
            "muted_segments": None,
        }


def _stream(channel: Channel) -> dict[str, object]:
    assert channel.broadcast
    return {
        "id": channel.broadcast.id,
        **_owner(channel),
        "game_id": channel.broadcast.game.id,
        "game_name": channel.broadcast.game.name,
        "type": "live",
        "title": f"{channel.display_name} is live",
        "viewer_count": channel.broadcast.viewers,
        "started_at": timestamp(channel.broadcast.started_at),
        "language": "en",
        "thumbnail_url": "",
        "tags": [],
        "is_mature": False,
    }


def _owner(channel: Channel) -> dict[str, str]:
    return {"user_id": channel.id, "user_login": channel.login, "user_name": channel.display_name}


def _require_keys(request: Request, *names: str) -> None:
    if not 1 <= sum(len(request.all(name)) for name in names) <= MOST_IDS:
        raise Refusal(400, f"Give between 1 and {MOST_IDS} of {', '.join(names)}")
