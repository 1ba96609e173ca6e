"""Checks of deploy/ that need no engine."""

import os
import re
import shutil
import stat
import subprocess
from pathlib import Path

import pytest
import yaml
from dotenv import dotenv_values

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.services.settings_check import check_settings
from bazaarghost_dagster.pipeline.health.settings import check_exposure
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


def with_installers_settings(folder, script, **environment):
    """Only its functions for .env, which touch nothing but that file."""
    command = ["bash", "-euo", "pipefail", "-c", f"source {DEPLOY}/install/settings.sh; {script}"]
    environment["PATH"] = os.defpath
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)


def test_the_installer_saves_a_value_as_given_and_keeps_the_operators_lines(tmp_path):
    mine = "# Mine.\r\nexport BAZAARGHOST_DOMAIN=\"a.example\" # the site\r\nSFOT_RETRIES='3'\r\n"
    (tmp_path / ".env").write_bytes(f"{mine}TWITCH_CLIENT_SECRET=old".encode())
    given = {"TWITCH_CLIENT_SECRET": 'a $b #c "d" `e`=\\f', "SFOT_RETRIES": "", "BAZAARGHOST_HOME": "/mine"}
    take_all = 'read_environment; for key in "${!given[@]}"; do new[$key]="${given[$key]}"; done; save'

    finished = with_installers_settings(tmp_path, f"{take_all}; saved BAZAARGHOST_DOMAIN", **given)

    assert finished.stdout == "a.example"
    assert (
        tmp_path / ".env"
    ).read_bytes() == f"{mine}TWITCH_CLIENT_SECRET='{given['TWITCH_CLIENT_SECRET']}'\n".encode()
    assert with_installers_settings(tmp_path, "saved TWITCH_CLIENT_SECRET").stdout == given["TWITCH_CLIENT_SECRET"]
    assert stat.S_IMODE((tmp_path / ".env").stat().st_mode) == 0o600


@pytest.mark.parametrize("secret", ["it's", "two\nlines", "backslash\\"])
def test_the_installer_refuses_a_value_that_compose_would_misread(tmp_path, secret):
    finished = with_installers_settings(tmp_path, "read_environment", DISCORD_BOT_TOKEN=secret)

    assert (finished.returncode, "DISCORD_BOT_TOKEN" in finished.stderr) == (1, True)
