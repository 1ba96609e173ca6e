"""The installer's questions, without a VM. `tests/container/test_installer.py` runs all of it."""

import subprocess
from pathlib import Path

import pytest

from sfot.text import read_config

PARTS = Path(__file__).parents[2] / "deploy" / "install"
SAVED = {
    "BAZAARGHOST_BACKUP_REMOTE": "offsite:bucket",
    "RCLONE_CONFIG_OFFSITE_TYPE": "s3",
    "BAZAARGHOST_ALERT_WEBHOOK_URL": "https://hooks.example/a",
    "DISCORD_BOT_TOKEN": "token",
    "DISCORD_APPLICATION_ID": "1",
    "DISCORD_PUBLIC_KEY": "ab",
}


def settings_after(folder, topic, typed, first="true"):
    (folder / ".env").write_text("".join(f"{key}={value}\n" for key, value in SAVED.items()))
    at_a_terminal = "has() { true; }; can_ask() { true; }; passes() { true; }"
    script = f'set -euo pipefail; source "$0/settings.sh"; source "$0/topics.sh"; {at_a_terminal}; {first}; settle "$1"'
    subprocess.run(["bash", "-c", script, PARTS, topic], input=typed, text=True, cwd=folder, check=False)
    return {key: value for key, value in read_config(folder / ".env").items() if value}


@pytest.mark.parametrize(("topic", "word"), [("backups", "BACKUP"), ("alerts", "ALERT"), ("discord", "DISCORD")])
def test_a_topic_is_switched_off_and_the_others_stay(tmp_path, topic, word):
    assert settings_after(tmp_path, topic, "Off\n") == {key: SAVED[key] for key in SAVED if word not in key}


def test_a_full_disk_leaves_the_settings_whole(tmp_path):
    assert settings_after(tmp_path, "discord", "off\n", first="ulimit -f 0") == SAVED


def test_enter_goes_on_to_change_it(tmp_path):
    changed = {"BAZAARGHOST_ALERT_WEBHOOK_URL": "https://hooks.example/b"}
    assert settings_after(tmp_path, "alerts", "\nhttps://hooks.example/b\n") == SAVED | changed
