"""Settings come in groups, each declared near the code that uses it. The stores' are here."""

from pydantic import ConfigDict, SecretStr

from bazaarghost_dagster.base.errors import BadInput
from sfot import settings_group

BaseUrl = settings_group.BaseUrl


class SettingsGroup(settings_group.SettingsGroup):
    """Keys are `BAZAARGHOST_<FIELD>`, unless a field names its own with `validation_alias`."""

    model_config = ConfigDict(alias_generator=lambda name: f"BAZAARGHOST_{name.upper()}")

    @staticmethod
    def error(message: str) -> Exception:
        return BadInput(message)


class ModelSettings(SettingsGroup):
    show_unconfirmed: bool = False


class DatabaseSettings(SettingsGroup):
    database_url: SecretStr | None = None
    postgres_bin: str | None = None
