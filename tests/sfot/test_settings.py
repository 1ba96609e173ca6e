from pathlib import Path

import pytest

from sfot.errors import ErrorKind, SfotError
from sfot.settings import Settings, load_settings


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
    with pytest.raises(SfotError, match=f"^Bad setting {key}: ") as raised:
        load_settings({}, {key: value})
    assert raised.value.kind is ErrorKind.USAGE


def test_a_bad_value_in_the_config_file_names_the_file_unless_it_is_overridden(tmp_path):
    config = tmp_path / "worker.env"
    config.write_text("SFOT_PSM=many\n")

    assert load_settings({"config": str(config), "psm": "3"}, {}).psm == 3
    with pytest.raises(SfotError, match=r"^Bad setting SFOT_PSM in .*worker\.env: "):
        load_settings({"config": str(config)}, {})


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_config_file_from_any_editor_is_read(tmp_path, encoding):
    (tmp_path / "worker.env").write_bytes("SFOT_CHARSET=aé\r\nSFOT_PSM=3\r\n".encode(encoding))

    assert load_settings({"config": str(tmp_path / "worker.env")}, {}) == Settings(charset="aé", psm=3)


def test_case_spaces_and_the_home_folder_are_understood():
    environment = {"SFOT_OCR_ENGINE": " Tesseract ", "SFOT_LOG_LEVEL": "INFO", "SFOT_RENDITION": "720P60"}

    settings = load_settings({"font": "~/caf\udce9.ttf"}, environment | {"timeout": "1"})

    font = Path.home() / "caf\udce9.ttf"  # a name that is not UTF-8
    assert settings == Settings(ocr_engine="tesseract", log_level="info", rendition="720p60", font=font)


def test_the_manual_lists_every_setting():
    manual = (Path(__file__).parents[2] / "docs/reference/worker.md").read_text()

    assert [field.alias for field in Settings.model_fields.values() if f"`{field.alias}`" not in manual] == []
