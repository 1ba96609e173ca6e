"""Take a posted form: check its token, act, and go back to a page that tells how it went."""

import hmac
import re
import secrets
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from bazaarghost_dagster.base.errors import GhostError
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.stores import Stores, open_stores
from sfot.errors import SfotError

_NOTICES_KEPT = 100
_OWN_PAGE = re.compile(r"/(\w[\w/-]*)?(\?[\w%&=.+~-]*)?", re.ASCII)


@dataclass(frozen=True)
class Notice:
    text: str
    is_error: bool = False
    page: str | None = None  # where to show it, if not on the page that held the form


Action = Callable[[Stores, Mapping[str, str]], Notice]  # a field that the form left out reads as empty


class Forms:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.token = secrets.token_urlsafe(32)
        # Kept here and not in the address, so that a crafted link cannot put words on the page.
        self._notices: dict[str, Notice] = {}

    def take_notice(self, request: Request) -> Notice | None:
        return self._notices.pop(request.query_params.get("notice", ""), None)

    def route(self, path: str, action: Action) -> Route:
        async def submit(request: Request) -> Response:
            async with request.form(max_files=0) as form:
                fields = defaultdict(str, {name: str(value) for name, value in form.items()})
            if not hmac.compare_digest(fields["token"].encode(errors="replace"), self.token.encode()):
                raise HTTPException(403, "This form is older than the console's last start. Reload its page.")
            notice = await run_in_threadpool(self._act, action, fields)
            return self._redirect(notice.page or fields["back"], notice)

        return Route(path, submit, methods=["POST"])

    def _act(self, action: Action, fields: Mapping[str, str]) -> Notice:
        try:
            with open_stores(self._home) as stores:
                return action(stores, fields)
        except (GhostError, SfotError) as error:
            return Notice(str(error), is_error=True)

    def _redirect(self, page: str, notice: Notice) -> Response:
        key = secrets.token_hex(8)
        self._notices[key] = notice
        for old in list(self._notices)[:-_NOTICES_KEPT]:
            self._notices.pop(old, None)
        page = page if _OWN_PAGE.fullmatch(page) else "/"
        return RedirectResponse(f"{page}{'&' if '?' in page else '?'}notice={key}", 303)
