"""Call the search functions of a Supabase project through supabase-py."""

from collections.abc import Mapping
from typing import Any

import httpx
from supabase import Client, ClientOptions

from bazaarghost_dagster.base.errors import GhostError, PermanentError, TransientError
from bazaarghost_dagster.stores.search.failures import INBOX_FULL, failure

_QUOTA_SPENT = 402
_PAUSED_PROJECT = 540


class HostedDatabase:
    def __init__(self, url: str, key: str, *, key_setting: str, timeout: float, secret_key: str | None = None) -> None:
        self._key, self._secret_key = key, secret_key or key
        self._key_setting = key_setting
        # The client's own errors drop the HTTP status, which is all that a gateway's refusal has to say.
        self._http = httpx.Client(timeout=httpx.Timeout(timeout, connect=10), event_hooks={"response": [self._check]})
        self._client = Client(url, key, ClientOptions(httpx_client=self._http, auto_refresh_token=False))

    def rpc(self, name: str, arguments: Mapping[str, Any] | None = None, *, visitor: str | None = None) -> Any:
        call = self._client.rpc(name, dict(arguments or {}))
        if visitor:
            # To Supabase all our visitors have our address. It takes our word for theirs only with the secret key.
            vouching = {"apikey": self._secret_key, "Authorization": f"Bearer {self._secret_key}"}
            call.request.headers.update({**vouching, "X-BazaarGhost-Visitor": visitor})
        try:
            return call.execute().data
        except httpx.HTTPError as error:
            raise TransientError(
                f"Cannot reach Supabase: {self._scrubbed(str(error) or type(error).__name__)}"
            ) from None

    def close(self) -> None:
        self._http.close()

    def _check(self, response: httpx.Response) -> None:
        response.read()
        if not response.is_success or "json" not in response.headers.get("content-type", ""):
            raise self._failure(response)
        try:
            response.json()
        except ValueError:
            # The client would hand this on as a string.
            raise TransientError("Supabase's answer was cut short.") from None

    def _failure(self, response: httpx.Response) -> GhostError:
        status = response.status_code
        code, reason = _postgrest_error(response)
        if status in (401, 403):
            return PermanentError(f"Supabase refused {self._key_setting}: copy it again from the project's API keys.")
        if status == _QUOTA_SPENT:
            return TransientError(
                "The Supabase project is over its plan's quota (HTTP 402): its dashboard's usage page says which. "
                "Free some space, wait for the next billing period, or upgrade the plan."
            )
        if status == _PAUSED_PROJECT:
            return TransientError("The Supabase project is paused: restore it from its dashboard.")
        if code and (status not in (429, 502, 503, 504) or code == INBOX_FULL):
            return failure(response.url.path.rpartition("/")[2], code, self._scrubbed(reason))
        if status in (408, 429) or status >= 500:
            return TransientError(f"Supabase is not answering just now (HTTP {status}).")
        return PermanentError(f"SUPABASE_URL does not answer like a Supabase project (HTTP {status}): check it.")

    def _scrubbed(self, text: str) -> str:
        return text.replace(self._key, "<key>").replace(self._secret_key, "<key>")[:300]


def _postgrest_error(response: httpx.Response) -> tuple[str, str]:
    try:
        body = response.json()
        return (body["code"], str(body["message"])) if isinstance(body["code"], str) else ("", "")
    except (KeyError, TypeError, ValueError):
        return "", ""
