"""Checks of deploy/ that need no engine."""

import re
import shutil
import stat
import subprocess
from pathlib import Path

import pytest
import yaml
from dotenv import dotenv_values

from bazaarghost_dagster.apps.console.app import check_exposure
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.services.settings_check import check_settings
from bazaarghost_dagster.platforms.twitch.settings import TwitchSettings
from bazaarghost_dagster.platforms.twitch.subscriptions import webhook

DEPLOY = Path(__file__).parents[5] / "deploy"
SERVICES = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]


def configure(folder, *arguments):
    script = shutil.copy(DEPLOY / "configure.sh", folder)
    return subprocess.run([script, *arguments], capture_output=True, text=True, check=False)


def test_only_the_proxy_is_public_and_it_leads_only_to_the_site():
    public = {
        name
        for name, service in SERVICES.items()
        for port in service.get("ports", [])
        if not port.startswith("127.0.0.1:")
    }
    upstreams = re.findall(r"reverse_proxy (\S+)", (DEPLOY / "Caddyfile").read_text())

    assert public == {"proxy"}
    assert upstreams == [f"pipeline:{SERVICES['pipeline']['environment']['BAZAARGHOST_PORT']}"]


def test_the_written_settings_are_private_and_enough_to_start(tmp_path):
    finished = configure(tmp_path, "ghost.example.com")

    written = dotenv_values(tmp_path / ".env")
    composed = {
        key: re.sub(r"\$\{(\w+)[^}]*\}", lambda match: written[match[1]], str(value))
        for key, value in SERVICES["pipeline"]["environment"].items()
    }
    home = Home(tmp_path, written | composed)
    check_settings(home)
    check_exposure(home, composed["BAZAARGHOST_CONSOLE_HOST"])
    webhook(home.settings(TwitchSettings))
    secrets = [value for key, value in written.items() if key.endswith(("_PASSWORD", "EVENTSUB_SECRET"))]
    assert len(set(secrets)) == 3
    assert not any(secret in finished.stdout for secret in secrets)
    assert stat.S_IMODE((tmp_path / ".env").stat().st_mode) == 0o600


def test_settings_are_never_overwritten(tmp_path):
    (tmp_path / ".env").write_text("mine")

    assert configure(tmp_path, "ghost.example.com").returncode == 2
    assert (tmp_path / ".env").read_text() == "mine"


@pytest.mark.parametrize("arguments", [[], ["https://ghost.example.com"], ["a b"]], ids=["none", "a URL", "two words"])
def test_anything_but_a_bare_domain_is_refused(tmp_path, arguments):
    finished = configure(tmp_path, *arguments)

    assert (finished.returncode, finished.stderr[:6]) == (2, "Usage:")
    assert not (tmp_path / ".env").exists()
