"""Settings come in groups, each declared beside the code that uses it. A field's key is its name in capitals."""

from collections.abc import Mapping
from typing import Annotated, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, HttpUrl, SecretStr, TypeAdapter, ValidationError

from bazaarghost_dagster.base.errors import BadInput


def _checked_base_url(value: str) -> str:
    try:
        TypeAdapter(HttpUrl).validate_python(value)
    except ValidationError:
        raise ValueError("it must be an http:// or https:// address") from None
    return value.rstrip("/")


BaseUrl = Annotated[str, AfterValidator(_checked_base_url)]


class SettingsGroup(BaseModel):
    """Keys are `BAZAARGHOST_<FIELD>`, unless a field names its own with `validation_alias`."""

    model_config = ConfigDict(
        frozen=True,
        extra="ignore",
        allow_inf_nan=False,
        alias_generator=lambda name: f"BAZAARGHOST_{name.upper()}",
    )

    @classmethod
    def read(cls, values: Mapping[str, str]) -> Self:
        try:
            return cls.model_validate({key: value.strip() for key, value in values.items() if value.strip()})
        except ValidationError as error:
            # Name the key but never the value, which may be a secret.
            problem = error.errors()[0]
            key = f" {problem['loc'][0]}" if problem["loc"] else "s"
            raise BadInput(f"Bad setting{key}: {problem['msg'].removeprefix('Value error, ')}.") from None


class DatabaseSettings(SettingsGroup):
    database_url: SecretStr | None = None
    postgres_bin: str | None = None
