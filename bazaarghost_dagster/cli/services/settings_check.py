"""Find a bad setting at the start, and not when some later run first reads it."""

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.base.settings import DatabaseSettings
from bazaarghost_dagster.cli.services.addresses import AddressSettings
from bazaarghost_dagster.pipeline.health.settings import OpsSettings
from bazaarghost_dagster.pipeline.publishing.settings import PublishingSettings
from bazaarghost_dagster.pipeline.scanning.runners.settings import RunnerSettings
from bazaarghost_dagster.pipeline.settings import SchedulingSettings, SiteSettings
from bazaarghost_dagster.pipeline.upkeep.settings import UpkeepSettings
from bazaarghost_dagster.pipeline.worker import worker_settings
from bazaarghost_dagster.platforms.discord import DiscordSettings
from bazaarghost_dagster.platforms.push import PushSettings
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.platforms.youtube import YouTubeSettings
from bazaarghost_dagster.stores.lake.warehouse import ModelSettings
from bazaarghost_dagster.stores.search.settings import SupabaseSettings
from sfot.settings import load_settings

GROUPS = (
    *(AddressSettings, OpsSettings, DatabaseSettings, ModelSettings, PublishingSettings, RunnerSettings),
    *(SchedulingSettings, SiteSettings, SupabaseSettings, TwitchSettings, UpkeepSettings, YouTubeSettings),
    *(DiscordSettings, PushSettings),
)


def check_settings(home: Home) -> None:
    for group in GROUPS:
        home.settings(group)
    load_settings({}, worker_settings(home))
