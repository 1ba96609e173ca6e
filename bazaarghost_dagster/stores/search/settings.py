"""Where the search database is, and the keys to it."""

import base64
import json
import re
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.settings import BaseUrl, SettingsGroup


def _checked_key(key: SecretStr) -> SecretStr:
    # An HTTP library would quote a malformed header, key and all, in its error.
    if not re.fullmatch(r"[!-~]+", key.get_secret_value()):
        raise ValueError("a key is one word of ASCII characters")
    return key


Key = Annotated[SecretStr, AfterValidator(_checked_key)]


class SupabaseSettings(SettingsGroup):
    url: BaseUrl | None = Field(None, validation_alias="SUPABASE_URL")
    service_role_key: Key | None = Field(None, validation_alias="SUPABASE_SERVICE_ROLE_KEY")
    publishable_key: Key | None = Field(None, validation_alias="SUPABASE_PUBLISHABLE_KEY")
    db_url: SecretStr | None = Field(None, validation_alias="SUPABASE_DB_URL")

    def secret_key(self) -> str:
        if self.service_role_key is None:
            raise BadInput("SUPABASE_URL is set, so set SUPABASE_SERVICE_ROLE_KEY to the project's secret key.")
        return self.service_role_key.get_secret_value()

    def public_key(self) -> str:
        """The key that goes into the site, where anyone can read it."""
        if self.publishable_key is None:
            raise BadInput("SUPABASE_URL is set, so set SUPABASE_PUBLISHABLE_KEY to the project's publishable key.")
        key = self.publishable_key.get_secret_value()
        if self.publishable_key == self.service_role_key or key.startswith("sb_secret_") or _is_privileged_jwt(key):
            raise BadInput("SUPABASE_PUBLISHABLE_KEY holds a secret key, which the site would show to everyone.")
        return key


def _is_privileged_jwt(key: str) -> bool:
    try:
        return bool(json.loads(base64.urlsafe_b64decode(key.split(".")[1] + "=="))["role"] != "anon")
    except (IndexError, KeyError, TypeError, ValueError):
        return False
