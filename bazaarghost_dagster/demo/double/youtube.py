"""YouTube's oEmbed endpoint, whose status tells whether a video can still be watched."""

import re
from typing import Literal

from bazaarghost_dagster.demo.double.messages import Request, Response, json_response

State = Literal["public", "no_embed", "private", "removed"]
REFUSALS = {"no_embed": (401, b"Unauthorized"), "private": (403, b"Forbidden"), "removed": (404, b"Not Found")}


class YouTube:
    def __init__(self) -> None:
        self.videos: dict[str, tuple[State, str]] = {}

    def __call__(self, request: Request) -> Response:
        named = re.search(r"(?:[?&]v=|youtu\.be/)([\w-]{11})(?:$|[&?#])", request.get("url"))
        if request.path != "/oembed" or not named:
            return Response(400, b"Bad Request")
        state, title = self.videos.get(named[1], ("removed", ""))
        if state in REFUSALS:
            return Response(*REFUSALS[state])
        return json_response({"type": "video", "version": "1.0", "provider_name": "YouTube", "title": title})
