"""Assemble the console."""

from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from bazaarghost_dagster.errors import BadInput
from bazaarghost_dagster.home import Home
from bazaarghost_dagster.ops.console.guard import Guard, is_loopback
from bazaarghost_dagster.ops.settings import OpsSettings


def check_exposure(home: Home, host: str) -> None:
    if not is_loopback(host) and home.settings(OpsSettings).console_password is None:
        raise BadInput(f"The console would be open to anyone who can reach {host}: set BAZAARGHOST_CONSOLE_PASSWORD.")


def create_app(home: Home) -> Starlette:
    password = home.settings(OpsSettings).console_password
    return Starlette(
        routes=[Route("/", PlainTextResponse("See `bazaarghost status`."))],
        middleware=[Middleware(Guard, password and password.get_secret_value())],
    )
