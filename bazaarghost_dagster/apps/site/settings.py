"""Where the site and our server are found, and how to reach the operator."""

import re
from typing import Annotated

from pydantic import AfterValidator

from bazaarghost_dagster.base.settings import BaseUrl, SettingsGroup


def _checked_contact(value: str) -> str:
    if not re.fullmatch(r"https?://\S+|[^\s@:]+@[^\s@]+", value):
        raise ValueError("it must be an email address or an http(s) link")
    return value


class SiteSettings(SettingsGroup):
    site_url: BaseUrl | None = None
    server_url: BaseUrl | None = None
    trusted_proxies: str = "127.0.0.1,::1"
    contact: Annotated[str, AfterValidator(_checked_contact)] | None = None
