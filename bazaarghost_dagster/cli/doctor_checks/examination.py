"""All the checks, in order."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.doctor_checks.backups import backup_findings
from bazaarghost_dagster.cli.doctor_checks.databases import database_findings, latest_video
from bazaarghost_dagster.cli.doctor_checks.discord import discord_findings
from bazaarghost_dagster.cli.doctor_checks.findings import Finding
from bazaarghost_dagster.cli.doctor_checks.lake import lake_finding
from bazaarghost_dagster.cli.doctor_checks.machine import machine_findings, settings_finding
from bazaarghost_dagster.cli.doctor_checks.twitch import TwitchChecks
from bazaarghost_dagster.cli.doctor_checks.videos import video_findings
from bazaarghost_dagster.cli.doctor_checks.webhooks import alert_webhook, eventsub_callback
from sfot.media.address import Address, parse_source

_SECRET_KEY = re.compile(
    r"(BAZAARGHOST|TWITCH|SUPABASE|DISCORD)_\w*(SECRET|TOKEN|PASSWORD|_KEY|WEBHOOK_URL|DATABASE_URL|DB_URL)"
)
_SHORTEST_SECRET = 8  # hiding a shorter one would garble ordinary words


def examine(
    home: Home, videos: Sequence[str] = (), *, test_alert: bool = False, topics: Sequence[str] = ()
) -> Iterator[Finding]:
    """`videos` may name the Twitch VOD and the YouTube video to try."""
    addresses: dict[str, Address] = {address.platform: address for address in map(parse_source, videos)}
    if len(addresses) < len(videos) or addresses.keys() - {"twitch", "youtube"}:
        raise BadInput("--video takes a Twitch VOD or a YouTube video, and one of each at most.")
    secrets = [value.strip() for key, value in home.values.items() if _SECRET_KEY.fullmatch(key)]
    yield (settings := settings_finding(home))
    for finding in _findings(home, addresses, test_alert, topics):
        if finding.status == "failed" and finding.found in settings.found:
            yield replace(finding, status="skipped", found="It needs a setting that is bad.", remedy=None)
            continue
        # An unexpected error is quoted whole, and may echo a secret that was sent.
        found = " ".join(finding.found.split())
        for secret in secrets:
            found = found.replace(secret, "***") if len(secret) >= _SHORTEST_SECRET else found
        yield replace(finding, found=found)


def _findings(home: Home, addresses: dict[str, Address], test_alert: bool, topics: Sequence[str]) -> Iterator[Finding]:
    twitch = TwitchChecks(home, addresses["twitch"].id if "twitch" in addresses else None)

    def video() -> Iterator[Finding]:
        youtube_url = addresses["youtube"].location if "youtube" in addresses else latest_video(home, "youtube")
        return video_findings(home, twitch.vod_id, youtube_url)

    checks: dict[str, Callable[[], Iterable[Finding]]] = {
        "machine": lambda: machine_findings(home),
        "databases": lambda: database_findings(home),
        "lake": lambda: [lake_finding(home)],
        "twitch": twitch.findings,
        "video": video,
        "callback": lambda: [eventsub_callback(home)],
        "discord": lambda: discord_findings(home),
        "alerts": lambda: [alert_webhook(home, send_test=test_alert)],
        "backups": lambda: backup_findings(home),
    }
    for topic, run in checks.items():
        if topic in topics or not topics:
            yield from run()
