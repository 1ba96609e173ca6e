import re
from pathlib import Path

import pytest

from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.cli.services.settings_check import stray_keys
from tests.support.pipeline import command

TOP = Path(__file__).parents[4]


def strays(**values):
    return [(key.meant, key.is_mistake) for key in stray_keys(Home(Path(), values))]


@pytest.mark.parametrize(
    ("key", "meant"),
    [
        ("BAZAARGHOST_PROT", "BAZAARGHOST_PORT"),
        ("BAZARGHOST_PORT", "BAZAARGHOST_PORT"),
        ("BAZAAR_GHOST_PUBLISH_CROP", "BAZAARGHOST_PUBLISH_CROPS"),
        ("bazaarghost_database_url", "BAZAARGHOST_DATABASE_URL"),
        ("SFOT_FNOT", "SFOT_FONT"),
    ],
)
def test_a_slip_in_one_of_our_keys_is_a_mistake_unless_the_right_key_is_set(key, meant):
    assert strays(**{key: "1"}) == [(meant, True)]
    assert strays(**{key: "1", meant: "2"}) == [(meant, False)]


def test_former_settings_and_other_programs_keys_are_no_mistake():
    assert strays(BAZAARGHOST_LONG_GONE="1") == [(None, False)]
    assert strays(SUPABASE_PUBLISHABLE_KEYS="{}") == [("SUPABASE_PUBLISHABLE_KEY", False)]
    assert strays(PORT="1", DATABASE_URL="x", AWS_SECRET_ACCESS_KEY="x", SUPABASE_ANON_KEY="x") == []


def test_no_key_of_the_manual_or_the_deployment_is_stray():
    text = "".join((TOP / name).read_text() for name in ("docs/reference/settings.md", "deploy/compose.yaml"))
    text += (TOP / "deploy/configure.sh").read_text()
    keys = re.findall(r"\b(?:BAZAARGHOST|SFOT)_[A-Z_]*[A-Z]\b", text)
    assert keys
    assert stray_keys(Home(Path(), dict.fromkeys(keys, "1"))) == []


def test_a_command_refuses_a_mistake_in_the_config_file_and_names_other_strays(home):
    home.folder(".").joinpath("config.env").write_text("BAZAARGHOST_PUBLISH_CROP=hush\n")
    [line] = command(home, "status", status=2).stderr.splitlines()
    assert "BAZAARGHOST_PUBLISH_CROP looks like BAZAARGHOST_PUBLISH_CROPS" in line
    assert "hush" not in line
    command(home, "down")

    home.folder(".").joinpath("config.env").write_text("BAZAARGHOST_LONG_GONE=1\nRCLONE_CONFIG=x\n")
    assert command(home, "status").stderr == "bazaarghost: BAZAARGHOST_LONG_GONE is not a setting. It is ignored.\n"
