"""Find a bad setting at the start, before it fails a run in the night."""

from bazaarghost_dagster.home import Home
from bazaarghost_dagster.ops.settings import OpsSettings
from bazaarghost_dagster.publishing.settings import PublishingSettings
from bazaarghost_dagster.runners.settings import RunnerSettings
from bazaarghost_dagster.runners.worker import worker_settings
from bazaarghost_dagster.scanning.settings import SchedulingSettings
from bazaarghost_dagster.search.settings import SupabaseSettings
from bazaarghost_dagster.server.settings import SiteSettings
from bazaarghost_dagster.services.addresses import AddressSettings
from bazaarghost_dagster.settings import DatabaseSettings
from bazaarghost_dagster.twitch.settings import TwitchSettings
from bazaarghost_dagster.upkeep.settings import UpkeepSettings
from sfot.settings import load_settings

GROUPS = (
    AddressSettings,
    OpsSettings,
    DatabaseSettings,
    PublishingSettings,
    RunnerSettings,
    SchedulingSettings,
    SiteSettings,
    SupabaseSettings,
    TwitchSettings,
    UpkeepSettings,
)


def check_settings(home: Home) -> None:
    for group in GROUPS:
        home.settings(group)
    load_settings({}, worker_settings(home))
