"""The app token, kept in a private file so that every process need not ask for its own."""

import contextlib
import hashlib
import time
from pathlib import Path

import httpx
from pydantic import BaseModel, Field, ValidationError

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.files import write_atomically
from bazaarghost_dagster.platforms.base import CredentialsRefused
from bazaarghost_dagster.platforms.twitch.calls import parse, send, unexpected
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from sfot.errors import ErrorKind

CALL = "Twitch's OAuth POST /oauth2/token"
RENEW_EARLY_SECONDS = 60


class _Grant(BaseModel):
    access_token: str = Field(pattern=r"^[!-~]+$", repr=False)
    expires_in: int


class _Kept(_Grant):
    issued_at: float
    issued_for: str


class AppToken:
    def __init__(self, client: httpx.Client, settings: TwitchSettings, file: Path | None) -> None:
        if not (settings.client_id and settings.client_secret):
            raise BadInput("This needs Twitch credentials: set TWITCH_CLIENT_ID and TWITCH_CLIENT_SECRET.")
        self.client_id = settings.client_id
        self._secret = settings.client_secret.get_secret_value()
        self._client = client
        self._url = settings.url("https://id.twitch.tv/oauth2/token")
        self._file = file
        # A kept token must not outlive a change of credentials, nor travel between a double and Twitch.
        self._owner = hashlib.sha256(f"{self._url} {self.client_id} {self._secret}".encode()).hexdigest()
        self._kept = self._read()

    def current(self) -> str:
        kept = self._kept
        if kept and time.time() < kept.issued_at + kept.expires_in - RENEW_EARLY_SECONDS:
            return kept.access_token
        return self.renew()

    def renew(self) -> str:
        form = {"client_id": self.client_id, "client_secret": self._secret, "grant_type": "client_credentials"}
        response = send(self._client, CALL, "POST", self._url, data=form)
        if response.status_code in (400, 401, 403):
            message = f"{unexpected(CALL, response, self._secret)} Check TWITCH_CLIENT_ID and TWITCH_CLIENT_SECRET."
            raise CredentialsRefused(message, ErrorKind.API_4XX, response.status_code)
        grant = parse(CALL, response, _Grant, self._secret)
        self._kept = _Kept(**grant.model_dump(), issued_at=time.time(), issued_for=self._owner)
        if self._file:
            # Failing to keep it costs only another request.
            with contextlib.suppress(OSError):
                write_atomically(self._file, self._kept.model_dump_json(), mode=0o600)
        return grant.access_token

    def _read(self) -> _Kept | None:
        try:
            kept = _Kept.model_validate_json(self._file.read_bytes()) if self._file else None
        except (OSError, ValidationError):
            return None
        return kept if kept and kept.issued_for == self._owner else None
