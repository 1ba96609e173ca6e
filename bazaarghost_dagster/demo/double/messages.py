"""Requests and responses as the double's services see them, with the original host restored."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path


@dataclass(frozen=True)
class Request:
    method: str
    host: str
    path: str
    query: dict[str, list[str]]
    headers: dict[str, str]  # names in lower case
    body: bytes
    base_url: str  # how this client reached the double

    def get(self, name: str, default: str = "") -> str:
        return self.query.get(name, [default])[0]

    def all(self, name: str) -> list[str]:
        return self.query.get(name, [])


@dataclass
class Response:
    status: int
    body: bytes | Path = b""
    content_type: str = "text/plain"
    headers: dict[str, str] = field(default_factory=dict)


Service = Callable[[Request], Response]


class Refusal(Exception):
    """Ends a request with Twitch's JSON error body."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.response = json_error(status, message)


def json_response(value: object, status: int = 200) -> Response:
    return Response(status, json.dumps(value).encode(), "application/json")


def json_error(status: int, message: str) -> Response:
    phrase = next((known.phrase for known in HTTPStatus if known == status), "Error")
    return json_response({"error": phrase, "status": status, "message": message}, status)


def access_denied() -> Response:
    """The CDN's answer for anything it lacks."""
    xml = b'<?xml version="1.0"?>\n<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>'
    return Response(403, xml, "application/xml")
