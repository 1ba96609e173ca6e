from dataclasses import fields
from pathlib import Path

import pytest

from sfot.errors import ErrorKind, SfotError
from sfot.settings import Settings, key_of, load_settings


def test_a_flag_beats_the_environment_which_beats_the_config_file(tmp_path):
    config = tmp_path / "worker.env"
    config.write_text("# mine\nSFOT_CADENCE=3\nSFOT_OVERLAP=3\nexport SFOT_PSM='3'\nSFOT_GPU=true\nOTHER=x\n")
    environment = {"SFOT_CONFIG": str(config), "SFOT_CADENCE": "4", "SFOT_OVERLAP": "4", "SFOT_PSM": ""}

    assert load_settings({"cadence": "5", "gpu": False}, environment) == Settings(cadence=5, overlap=4, psm=3)


def test_the_doubles_have_keys_of_their_own():
    settings = load_settings({}, {"TWITCH_BASE_URL": "http://twitch.example/", "SFOT_IKEY_ONLY": "No"})

    assert (settings.twitch_base_url, settings.ikey_only) == ("http://twitch.example", False)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("SFOT_CADENCE", "0"),
        ("SFOT_CADENCE", "nan"),
        ("SFOT_THREADS", "1.5"),
        ("SFOT_GPU", "maybe"),
        ("SFOT_OCR_ENGINE", "eyes"),
        ("SFOT_RENDITION", "high"),
        ("TWITCH_BASE_URL", "twitch.example"),
    ],
)
def test_a_bad_value_names_its_key(key, value):
    with pytest.raises(SfotError, match=f"^{key} must be .*, not '{value}'$") as raised:
        load_settings({}, {key: value})
    assert raised.value.kind is ErrorKind.USAGE


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[2] / "docs/worker.md").read_text()

    assert [key for key in map(key_of, fields(Settings)) if f"`{key}`" not in manual] == []
