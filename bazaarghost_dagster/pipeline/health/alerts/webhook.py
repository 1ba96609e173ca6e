"""Post a message to Discord or Slack. The address is a secret, so no error quotes it."""

import html
import logging
import re
from typing import Any
from urllib.parse import urlsplit

import httpx
from pydantic import HttpUrl, Secret

from bazaarghost_dagster.base.wording import printable
from bazaarghost_dagster.pipeline.health.alerts.episodes import Message
from bazaarghost_dagster.platforms.discord import quiet_message
from bazaarghost_dagster.platforms.messaging import NotDelivered, post_once

_DETAIL_CHARACTERS = 800  # Discord takes 2,000 in all, and counts an emoji as two
_DISCORD_HOST = re.compile(r"(\w+\.)?discord(app)?\.com")


def send(url: Secret[HttpUrl], message: Message) -> None:
    status = post(url, payload(str(url.get_secret_value()), message))
    if not httpx.codes.is_success(status):
        raise NotDelivered(f"The alert webhook answered HTTP {status}, where 2xx was expected.")


def post(url: Secret[HttpUrl], body: dict[str, Any]) -> int:
    """Returns the answer's status."""
    # At level INFO, httpx logs the address of every request.
    logging.getLogger("httpx").setLevel(logging.WARNING)
    return post_once("The alert webhook", str(url.get_secret_value()), json=body).status_code


def payload(url: str, message: Message) -> dict[str, Any]:
    """An address of neither service, such as a relay's, gets both forms."""
    # In a code block nothing is a link or a mention, so the detail only has to be kept from ending the block.
    detail = printable(message.detail).replace("`", "'")
    detail = re.sub(r"@(?=\w)", "@\u200b", detail[:_DETAIL_CHARACTERS])
    discord = quiet_message(f"**Bazaar Ghost. {message.headline}**\n```\n{detail}\n```\n{message.footer}")
    slack = {
        "text": f"*Bazaar Ghost. {message.headline}*\n```\n{html.escape(detail, quote=False)}\n```\n{message.footer}",
        "unfurl_links": False,
    }
    parts = urlsplit(url)
    if parts.hostname == "hooks.slack.com" or parts.path.endswith("/slack"):
        return slack
    return discord if _DISCORD_HOST.fullmatch(parts.hostname or "") else discord | slack
