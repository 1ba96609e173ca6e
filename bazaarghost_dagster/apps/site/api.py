"""`/rest/v1/rpc/<function>`: the public search functions, answered as Supabase would answer them."""

import json
import logging
from typing import Any
from urllib.parse import quote

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from bazaarghost_dagster.apps.site.allowance import Allowance, TooOften
from bazaarghost_dagster.apps.site.throttle import Busy, Throttle
from bazaarghost_dagster.base.errors import GhostError
from bazaarghost_dagster.stores.search.failures import INBOX_FULL, UNKNOWN_FUNCTION, Refused

READ_FUNCTIONS = {
    *("get_matchup", "get_player", "get_streamer", "get_vod", "latest_matchups", "list_streamers", "matchup_crops"),
    *("search_matchups", "site_totals", "streamer_vods", "suggest_names", "vod_matchups", "push_key"),
    *("get_vetted_streamer", "list_vods", "list_matchups", "list_cards", "get_card", "get_hero", "player_news"),
    "matchups_csv",
}
INBOX_FUNCTIONS = {"report_stale_video", "report_wrong_name", "report_wrong_result", "set_push_follows", "send_request"}
MAX_BODY_BYTES = 8192
_BAD_BODY = "PGRST102"
_log = logging.getLogger(__name__)


def api_app(throttle: Throttle, allowance: Allowance) -> Starlette:
    async def call(request: Request) -> Response:
        name = request.path_params["name"]
        if isinstance(arguments := await _arguments_or_refusal(name, request), Response):
            return arguments
        # The inbox has caps of its own, and stopping a notification must not wait for a search's.
        if name in READ_FUNCTIONS:
            allowance.spend(request)
        # A proxy may pass on anything as the address, and it goes into a header.
        visitor = quote(request.client.host, safe=":") if name in INBOX_FUNCTIONS and request.client else None
        return JSONResponse(await throttle.run(lambda database: database.rpc(name, arguments, visitor=visitor)))

    cors = Middleware(CORSMiddleware, allow_origins=["*"], allow_methods=["GET", "POST"], allow_headers=["*"])
    routes = [Route("/rpc/{name}", call, methods=["GET", "POST"])]
    return Starlette(routes=routes, middleware=[cors], exception_handlers=FAILURE_HANDLERS)


async def _failure_response(_: Request, error: Exception) -> Response:
    """Visitors learn what was wrong with their request. What is wrong on our side goes only to the log."""
    if isinstance(error, ClientDisconnect):
        return Response(status_code=400)
    if isinstance(error, TooOften):
        return _error(429, "PT429", str(error), retry_seconds=error.wait_seconds)
    if isinstance(error, Refused):
        status = 400 if error.code.startswith("22") else {UNKNOWN_FUNCTION: 404, INBOX_FULL: 429}.get(error.code)
        if status:
            return _error(status, error.code, error.reason)
    if not isinstance(error, Busy):
        _log.warning("%s", error)
    return _error(503, "PGRST000", "The search is not answering just now: try again shortly.", retry_seconds=5)


FAILURE_HANDLERS = {GhostError: _failure_response, ClientDisconnect: _failure_response}


async def _arguments_or_refusal(name: str, request: Request) -> dict[str, Any] | Response:
    if name not in READ_FUNCTIONS | INBOX_FUNCTIONS:
        return _error(404, UNKNOWN_FUNCTION, "There is no such public function.")
    if request.method != "POST":
        if name in INBOX_FUNCTIONS:
            return _error(405, "PGRST101", "Send reports with POST.")
        return dict(request.query_params)

    # Starlette's own limit answers in plain text, and clients of this API expect an error in JSON.
    body = b""
    async for part in request.stream():
        body += part
        if len(body) > MAX_BODY_BYTES:
            return _error(413, _BAD_BODY, f"The body is over {MAX_BODY_BYTES} bytes.")
    try:
        arguments = json.loads(body or "{}")
        # Python also parses NaN and half of a surrogate pair, which cannot be sent on.
        json.dumps(arguments, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        return _error(400, _BAD_BODY, "The body is not valid JSON.")
    if not isinstance(arguments, dict) or any(isinstance(value, dict | list) for value in arguments.values()):
        return _error(400, _BAD_BODY, "The body must be one JSON object of plain values.")
    return arguments


def _error(status: int, code: str, message: str, retry_seconds: int = 0) -> Response:
    headers = {"Retry-After": str(retry_seconds)} if retry_seconds else None
    return JSONResponse({"code": code, "message": message, "details": None, "hint": None}, status, headers)
