"""Take a posted form: check its token, act, and go back to a page that tells how it went."""

import asyncio
import hmac
import inspect
import re
import secrets
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import ModuleType

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from bazaarghost_dagster.base.errors import GhostError
from bazaarghost_dagster.base.files import write_atomically
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores import Stores, open_stores
from sfot.errors import SfotError

_NOTICES_KEPT = 100
_DOUBLE_CLICK_SECONDS = 5
_OWN_PAGE = re.compile(r"/(\w[\w/-]*)?(\?[\w%&=.+~-]*)?", re.ASCII)


@dataclass(frozen=True)
class Notice:
    text: str
    is_error: bool = False
    page: str | None = None  # where to show it, if not on the page that held the form
    is_fleeting: bool = False  # the page itself tells the rest, so this goes when that next changes
    refused: Mapping[str, str] | None = None  # the fields of a form that was refused, so that it can be filled in again


Fields = Mapping[str, str]  # one that the form left out reads as empty
Action = Callable[[Stores, Fields], Notice]


class Forms:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._submissions: dict[str, asyncio.Future[Notice]] = {}
        # Kept here and not in the address, so that a crafted link cannot put words on the page.
        self._notices: dict[str, Notice] = {}

    @cached_property
    def token(self) -> str:
        """Kept in the home, so that a page left open over a restart still works."""
        path = self._home.folder(".") / "console.token"
        if not path.is_file():
            write_atomically(path, secrets.token_urlsafe(32), mode=0o600)
        return path.read_text()

    def take_notice(self, request: Request) -> Notice | None:
        return self._notices.pop(request.query_params.get("notice", ""), None)

    def routes(self, *modules: ModuleType) -> list[Route]:
        """Each public function that these modules define is an `Action`, posted to under its name."""
        return [
            self._route(f"/actions/{name}", action)
            for module in modules
            for name, action in inspect.getmembers(module, inspect.isfunction)
            if action.__module__ == module.__name__ and not name.startswith("_")
        ]

    def _route(self, path: str, action: Action) -> Route:
        async def submit(request: Request) -> Response:
            async with request.form(max_files=0) as form:
                fields = defaultdict(str, {name: str(value) for name, value in form.items()})
            if not hmac.compare_digest(fields["token"].encode(errors="replace"), self.token.encode()):
                raise HTTPException(403, "This form is not from this console, so nothing was done.")
            # A double click sends one page's form twice, and both get the first one's answer.
            identity = f"{path} {dict(fields)}" if fields["page_id"] else secrets.token_hex()
            if identity not in self._submissions:
                self._submissions[identity] = asyncio.ensure_future(run_in_threadpool(self._act, path, action, fields))
                asyncio.get_running_loop().call_later(_DOUBLE_CLICK_SECONDS, self._submissions.pop, identity)
            notice = await asyncio.shield(self._submissions[identity])
            return self._redirect(notice.page or fields["back"], notice)

        return Route(path, submit, methods=["POST"])

    def _act(self, path: str, action: Action, fields: Mapping[str, str]) -> Notice:
        try:
            with open_stores(self._home) as stores:
                return action(stores, fields)
        except (GhostError, SfotError) as error:
            typed = {name: value for name, value in fields.items() if name not in ("token", "page_id", "back")}
            return Notice(str(error), is_error=True, refused=typed | {"action": path})

    def _redirect(self, page: str, notice: Notice) -> Response:
        key = secrets.token_hex(8)
        self._notices[key] = notice
        for old in list(self._notices)[:-_NOTICES_KEPT]:
            self._notices.pop(old, None)
        page = page if _OWN_PAGE.fullmatch(page) else "/"
        return RedirectResponse(f"{page}{'&' if '?' in page else '?'}notice={key}", 303)
