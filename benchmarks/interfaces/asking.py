"""Send a row to the console or the site as a browser, Twitch or Discord would, and tell whether it worked."""

import asyncio
import hmac
import json
import re
import secrets
from datetime import UTC, datetime
from functools import partial
from urllib.parse import parse_qsl

import httpx

from bazaarghost_dagster.apps.console.forms import Forms
from bazaarghost_dagster.apps.discord.interactions import AUTOCOMPLETE, COMMAND
from bazaarghost_dagster.demo.double.control import EVENTSUB_SECRET
from bazaarghost_dagster.platforms.settings import Permission
from benchmarks.interfaces.rows import words_of
from benchmarks.interfaces.subjects import DISCORD_USER

# These come with a good status: a subject that was not found, an action's refusal, and the bot's apology.
_FAILURE = re.compile(r'^\[\]$|id="notice" class="[^"]*bad"[^<]*|That did not work')


def parts_of(row):
    """Its method, its path and its fields."""
    method, _, target = words_of(row).rpartition(" ")
    path, _, query = target.partition("?")
    return method or "GET", path, dict(parse_qsl(query))


def request_for(app, row, subjects):
    """Returns the call that sends it."""
    method, path, fields = parts_of(row)
    fields = {name.format_map(subjects): value.format_map(subjects) for name, value in fields.items()}
    content = _posted(path, fields, subjects) if method == "POST" else {"params": fields}
    return partial(_send, app, method, path.format_map(subjects), **content)


def check(app, response):
    if response.status_code == httpx.codes.SEE_OTHER:  # to the page that tells how an action went
        response = _send(app, "GET", response.headers["location"])
    if not response.url.path.startswith("/open/") or not response.is_redirect:
        response.raise_for_status()
    if failure := _FAILURE.search(response.text):
        raise ValueError(f"It answered {failure[0].rpartition('>')[2]}")


def _send(app, method, path, **content):
    client = httpx.AsyncClient(transport=httpx.ASGITransport(app), base_url="http://localhost")
    return asyncio.run(client.request(method, path, **content))


def _posted(path, fields, subjects):
    if path.startswith("/actions/"):
        return {"data": fields | {"token": Forms(subjects.stores.home).token, "back": "/accuracy/answer"}}
    if path == "/discord":
        return subjects.twitch.discord.signed(_interaction(fields))
    return _signed_event(fields) if path == "/eventsub" else {"json": fields}


def _interaction(fields):
    return {
        "type": AUTOCOMPLETE if "while" in fields else COMMAND,
        "data": {"name": fields["command"], "options": [{"name": "name", "value": fields.get("name", "")}]},
        "member": {"user": {"id": DISCORD_USER}, "permissions": str(Permission.MANAGE_CHANNELS.value)},
        "guild_id": "1",
        "channel_id": "2",
    }


def _signed_event(event):
    body = json.dumps({"subscription": {"type": "stream.online"}, "event": event})
    message_id, sent_at = secrets.token_hex(), datetime.now(UTC).isoformat()
    signature = hmac.new(EVENTSUB_SECRET.encode(), f"{message_id}{sent_at}{body}".encode(), "sha256").hexdigest()
    about = {"Id": message_id, "Timestamp": sent_at, "Signature": f"sha256={signature}", "Type": "notification"}
    return {"content": body, "headers": {f"Twitch-Eventsub-Message-{name}": text for name, text in about.items()}}
