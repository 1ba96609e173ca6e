"""Find a bad setting at the start, and not when some later run first reads it."""

import difflib
from dataclasses import dataclass

from pydantic import BaseModel

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.settings import DatabaseSettings, ModelSettings
from bazaarghost_dagster.base.worker import worker_settings
from bazaarghost_dagster.cli.services.addresses import AddressSettings
from bazaarghost_dagster.pipeline.health.settings import OpsSettings
from bazaarghost_dagster.pipeline.publishing.settings import PublishingSettings
from bazaarghost_dagster.pipeline.scanning.runners.settings import RunnerSettings
from bazaarghost_dagster.pipeline.settings import SchedulingSettings, SiteSettings
from bazaarghost_dagster.pipeline.upkeep.settings import UpkeepSettings
from bazaarghost_dagster.platforms.settings import DiscordSettings, PushSettings, YouTubeSettings
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.stores.search.settings import SupabaseSettings
from sfot.settings import Settings, load_settings

GROUPS = (
    *(AddressSettings, OpsSettings, DatabaseSettings, ModelSettings, PublishingSettings, RunnerSettings),
    *(SchedulingSettings, SiteSettings, SupabaseSettings, TwitchSettings, UpkeepSettings, YouTubeSettings),
    *(DiscordSettings, PushSettings),
)
_OWN_PREFIXES = ("BAZAARGHOST_", "SFOT_")
_OTHER_OWN_KEYS = {
    *("BAZAARGHOST_HOME", "BAZAARGHOST_CONFIG", "SFOT_CONFIG"),  # which say where the settings are
    *("BAZAARGHOST_DOMAIN", "BAZAARGHOST_PIPELINE_IMAGE", "BAZAARGHOST_POSTGRES_PASSWORD"),  # deploy/compose.yaml's
    *("BAZAARGHOST_FOOTAGE", "BAZAARGHOST_REEL"),  # the tests'
}
_MOST_WRONG_LETTERS = 2


@dataclass(frozen=True)
class StrayKey:
    """A key that nothing reads. Unless it is surely a mistake, it may be another program's, or a former setting."""

    key: str
    meant: str | None
    is_mistake: bool

    def __str__(self) -> str:
        return f"{self.key} looks like {self.meant}." if self.meant else f"{self.key} is not a setting."


def check_settings(home: Home) -> None:
    for group in GROUPS:
        home.settings(group)
    load_settings({}, worker_settings(home))


def stray_keys(home: Home) -> list[StrayKey]:
    groups: list[type[BaseModel]] = [*GROUPS, Settings]
    known = {str(field.validation_alias) for group in groups for field in group.model_fields.values()} | _OTHER_OWN_KEYS
    strays = []
    for key in sorted(home.values.keys() - known):
        nearest = difflib.get_close_matches(key.upper(), known, 1, cutoff=0.85)
        meant = next((each for each in nearest if _wrong_letters(key.upper(), each) <= _MOST_WRONG_LETTERS), None)
        if meant or key.upper().startswith(_OWN_PREFIXES):
            is_lacking = meant is not None and meant.startswith(_OWN_PREFIXES) and not home.values.get(meant)
            strays.append(StrayKey(key, meant, is_mistake=is_lacking and bool(home.values[key])))
    return strays


def _wrong_letters(key: str, setting: str) -> int:
    edits = difflib.SequenceMatcher(None, key, setting).get_opcodes()
    return sum(max(end - start, to - since) for kind, start, end, since, to in edits if kind != "equal")
