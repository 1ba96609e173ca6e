"""What every page of the console shares: its frame, and its way of paging through a list."""

import json
import secrets
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any
from urllib.parse import urlencode

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from bazaarghost_dagster.apps.console.forms import Forms
from bazaarghost_dagster.apps.console.rendering import render
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.health.problems import current_problems
from bazaarghost_dagster.pipeline.settings import SiteSettings
from bazaarghost_dagster.platforms.registry import platform_named
from bazaarghost_dagster.stores import Stores, open_stores
from bazaarghost_dagster.stores.control import (
    reports,
)
from bazaarghost_dagster.stores.lake.plates import Plate

PAGE_SIZE = 50

Values = dict[str, Any]


@dataclass(frozen=True)
class Pages:
    home: Home
    forms: Forms

    def route(self, path: str, template: str, read: Callable[[Stores, Request], Values]) -> Route:
        def show(request: Request) -> Response:
            query = urlencode({name: value for name, value in request.query_params.items() if name != "notice"})
            with open_stores(self.home) as stores:
                frame = {
                    "problems": current_problems(stores.control),
                    "reports_open": reports.count(stores.control, reports.REPORTS),
                    "requests_open": reports.count(stores.control, reports.REQUESTS),
                    "token": self.forms.token,
                    "page_id": secrets.token_hex(8),
                    "services": services(self.home, request),
                    "here": f"{request.url.path}?{query}".removesuffix("?"),
                    "notice": self.forms.take_notice(request),
                    "link_to": partial(_link_to, self.home),
                }
                return render(template, frame | read(stores, request))

        return Route(path, show)


def services(home: Home, request: Request) -> dict[str, str]:
    """Where `up` last put the site and the Dagster UI, on the host by which the console was reached."""
    path = home.path / "ports.json"
    ports = json.loads(path.read_text()) if path.is_file() else {}
    found = {name: str(request.base_url.replace(scheme="http", port=port)) for name, port in ports.items()}
    return found | ({"site": url} if (url := home.settings(SiteSettings).public_url) else {})


def listing_of(request: Request, counts: dict[str, int], if_all_empty: str, **query: str) -> Values:
    """Which of a page's lists is shown, from which row, and the links to its neighbouring pages."""
    shown, start = request.query_params.get("show", ""), request.query_params.get("from", "")
    shown = shown if shown in counts else next((name for name in counts if counts[name]), if_all_empty)
    first = int(start) if start.isdecimal() and len(start) < 10 else 0
    paging = {
        label: f"?{urlencode({'show': shown, **query, 'from': row})}"
        for label, row in (("Previous", first - PAGE_SIZE), ("Next", first + PAGE_SIZE))
        if 0 <= row < counts[shown]
    }
    return {"counts": counts, "shown": shown, "first": first, "paging": paging}


def _link_to(home: Home, plate: Plate) -> str | None:
    return platform_named(home, plate.platform).moment_url(plate.source, int(plate.matchup["time"]))
