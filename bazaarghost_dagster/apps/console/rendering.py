"""Turn a template into a page. Everything is escaped, and no template marks anything as safe."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

import jinja2
from starlette.responses import HTMLResponse

from bazaarghost_dagster.base import wording
from bazaarghost_dagster.pipeline.health.kinds import kind_of

_WORDINGS = ("ago", "clock", "counted", "duration", "number", "percent", "size", "utc")
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("bazaarghost_dagster.apps.console"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)
_TEMPLATES.filters |= {
    **{name: getattr(wording, name) for name in _WORDINGS},
    "kind": kind_of,
    "day": lambda day: f"{day.day} {day:%b}",
}


def render(template: str, values: Mapping[str, Any], status: int = 200) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(template).render(values, now=datetime.now(UTC)), status)
