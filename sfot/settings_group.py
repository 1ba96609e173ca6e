"""How the worker and the pipeline both read their settings, and how a setting sends a service's calls to a double."""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, ValidationError

from sfot.errors import ErrorKind, SfotError


class SettingsGroup(BaseModel):
    """Each field is read from the key that is its `validation_alias`. An empty value counts as unset."""

    model_config = ConfigDict(frozen=True, extra="ignore", allow_inf_nan=False)

    @classmethod
    def read(cls, values: Mapping[str, str], origins: Mapping[str, str] | None = None) -> Self:
        """`origins` says what to call a key in an error, such as the flag that set it."""
        given = {key: value.strip() for key, value in values.items() if value.strip()}
        try:
            return cls.model_validate(given, by_name=False)
        except ValidationError as error:
            # Name the key but never the value, which may be a secret.
            problem = error.errors()[0]
            key = str(problem["loc"][0]) if problem["loc"] else None
            what = f"setting {(origins or {}).get(key, key)}" if key else "settings"
            raise cls.error(f"Bad {what}: {problem['msg'].removeprefix('Value error, ')}.") from None

    @staticmethod
    def error(message: str) -> Exception:
        return SfotError(ErrorKind.USAGE, message)


def _checked_base_url(value: str) -> str:
    from pydantic import HttpUrl  # slow to import, and seldom needed

    try:
        HttpUrl(value)
    except ValidationError:
        raise ValueError("it must be an http:// or https:// address") from None
    return value.rstrip("/")


BaseUrl = Annotated[str, AfterValidator(_checked_base_url)]


def redirected(url: str, base_url: str | None) -> str:
    """`<base>/<original host><path>?<query>`, or the URL itself where there is no base."""
    if not base_url or url.startswith(f"{base_url}/"):
        return url
    return f"{base_url}/{url.partition('://')[2]}"
