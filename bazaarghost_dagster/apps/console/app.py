"""Assemble the console."""

import importlib
import pkgutil
from pathlib import Path
from types import ModuleType

import psycopg
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from bazaarghost_dagster.apps.console.forms import Forms
from bazaarghost_dagster.apps.console.framing import Pages
from bazaarghost_dagster.apps.console.guard import MAX_BODY_BYTES, SECURITY_HEADERS, Guard
from bazaarghost_dagster.apps.console.rendering import render
from bazaarghost_dagster.apps.serving import with_default_headers
from bazaarghost_dagster.base.bundle import bundled
from bazaarghost_dagster.base.errors import GhostError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.health.settings import OpsSettings


def create_app(home: Home) -> Starlette:
    """Nothing connects until a page is asked for, so the console starts, and says so, when Postgres is down."""
    password = home.settings(OpsSettings).console_password
    forms = Forms(home)
    return Starlette(
        routes=[
            *(route for module in _modules("pages") for route in module.routes(Pages(home, forms))),
            *forms.routes(*_modules("actions", "moderation")),
            Mount("/static", StaticFiles(directory=Path(__file__).parent / "static")),
            # The public site's colours, controls and art.
            Mount("/site", StaticFiles(directory=bundled("web"))),
        ],
        middleware=[
            Middleware(with_default_headers, SECURITY_HEADERS),
            Middleware(Guard, password.get_secret_value() if password else None),
            Middleware(RequestBodyLimitMiddleware, MAX_BODY_BYTES),
        ],
        exception_handlers=dict.fromkeys((HTTPException, GhostError, psycopg.DataError), _failure_page),
    )


def _modules(*endings: str) -> list[ModuleType]:
    """Each topic has its own `<topic>_pages.py` and `<topic>_actions.py` in this folder."""
    names = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
    return [importlib.import_module(f"{__package__}.{name}") for name in names if name.endswith(endings)]


def _failure_page(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, title, message = error.status_code, "Nothing to show", error.detail
    elif isinstance(error, psycopg.DataError):
        status, title, message = 400, "Nothing to show", "The request holds a value that Postgres cannot take."
    else:
        status, title, message = 503, "The figures cannot be read", str(error)
    return render("failure.html", {"title": title, "message": message, "is_outage": status == 503}, status)
