import pytest

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.files import atomically
from bazaarghost_dagster.base.home import Home
from bazaarghost_dagster.pipeline.settings import SchedulingSettings
from sfot.errors import SfotError


def test_the_environment_overrides_the_config_file(tmp_path):
    text = '\ufeffBAZAARGHOST_WINDOW_MINUTES=10\r\n# a note\r\nexport BAZAARGHOST_MAX_WORKERS="7"\r\nSECRET=a${b}c\r\n'
    (tmp_path / "config.env").write_text(text)
    home = Home.from_environment({"BAZAARGHOST_HOME": str(tmp_path), "BAZAARGHOST_MAX_WORKERS": "2"})
    settings = home.settings(SchedulingSettings)
    assert (settings.window_minutes, settings.max_workers, home.values["SECRET"]) == (10, 2, "a${b}c")


def test_a_bad_setting_is_named_without_its_value(tmp_path):
    with pytest.raises(BadInput, match="BAZAARGHOST_WINDOW_MINUTES") as caught:
        Home(tmp_path, {"BAZAARGHOST_WINDOW_MINUTES": "hunter2"}).settings(SchedulingSettings)
    assert "hunter2" not in str(caught.value)


def test_a_named_config_file_must_exist(tmp_path):
    with pytest.raises(SfotError, match="Cannot read"):
        Home.from_environment({"BAZAARGHOST_HOME": str(tmp_path), "BAZAARGHOST_CONFIG": str(tmp_path / "none")})


def test_a_lock_is_seen_only_while_it_is_held(tmp_path):
    home = Home(tmp_path)
    with home.lock("x"):
        assert home.is_locked("x")
    assert not home.is_locked("x")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def write_half():
        with atomically(tmp_path / "file") as temporary:
            temporary.write_text("half")
            raise OSError("disk full")

    (tmp_path / "file").write_text("old")
    with pytest.raises(OSError, match="disk full"):
        write_half()
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
