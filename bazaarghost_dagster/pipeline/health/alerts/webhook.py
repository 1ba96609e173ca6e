"""Post a message to Discord or Slack. The address is a secret, so no error quotes it."""

import html
import logging
import re
from typing import Any
from urllib.parse import urlsplit

import httpx
from pydantic import HttpUrl, Secret

from bazaarghost_dagster.base.errors import TransientError
from bazaarghost_dagster.pipeline.health.alerts.episodes import Message
from bazaarghost_dagster.platforms.twitch.calls import describe_failure, open_client

_DETAIL_CHARACTERS = 800  # Discord takes 2,000 in all, and counts an emoji as two
_DISCORD_HOST = re.compile(r"(\w+\.)?discord(app)?\.com")
_DISCORD_SUPPRESS_EMBEDS = 4


class WebhookFailed(TransientError):
    """The message may or may not have arrived."""


def send(url: Secret[HttpUrl], message: Message) -> None:
    status = post(url, payload(str(url.get_secret_value()), message))
    if not httpx.codes.is_success(status):
        raise WebhookFailed(f"The alert webhook answered HTTP {status}, where 2xx was expected.")


def post(url: Secret[HttpUrl], body: dict[str, Any]) -> int:
    """Returns the answer's status."""
    # At level INFO, httpx logs the address of every request.
    logging.getLogger("httpx").setLevel(logging.WARNING)
    try:
        with open_client(address := str(url.get_secret_value())) as client:
            return client.post(address, json=body).status_code
    except httpx.HTTPError as error:
        raise WebhookFailed(f"The alert webhook gave no answer: {describe_failure(error)}.") from None


def payload(url: str, message: Message) -> dict[str, Any]:
    """An address of neither service, such as a relay's, gets both forms."""
    # In a code block nothing is a link or a mention, so the detail only has to be kept from ending the block.
    detail = "".join(char if char.isprintable() else " " for char in message.detail).replace("`", "'")
    detail = re.sub(r"@(?=\w)", "@\u200b", detail[:_DETAIL_CHARACTERS])
    discord = {
        "content": f"**Bazaar Ghost. {message.headline}**\n```\n{detail}\n```\n{message.footer}",
        "allowed_mentions": {"parse": []},
        "flags": _DISCORD_SUPPRESS_EMBEDS,
    }
    slack = {
        "text": f"*Bazaar Ghost. {message.headline}*\n```\n{html.escape(detail, quote=False)}\n```\n{message.footer}",
        "unfurl_links": False,
    }
    parts = urlsplit(url)
    if parts.hostname == "hooks.slack.com" or parts.path.endswith("/slack"):
        return slack
    return discord if _DISCORD_HOST.fullmatch(parts.hostname or "") else discord | slack
