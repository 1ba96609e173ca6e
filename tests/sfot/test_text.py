import pytest

from sfot.errors import SfotError
from sfot.profiles import read_profile
from sfot.text import MAX_CONFIG_BYTES, read_config


def saved(tmp_path, text, encoding="utf-8"):
    (tmp_path / "file").write_bytes(text.encode(encoding))
    return tmp_path / "file"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_settings_and_profiles_read_the_same_however_they_were_saved(tmp_path, encoding):
    config = "A=café\r\n\r\n# it's a note\r\nexport B=\"x y\" # another\r\nC=it's\r\n"
    assert read_config(saved(tmp_path, config, encoding)) == {"A": "café", "B": "x y", "C": "it's"}
    assert read_profile(saved(tmp_path, '{\r\n"scale": 1}\r\n', encoding)) == {"scale": 1}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        pytest.param('A=1\n\n\nB="secret\nC=3\n', "line 4: a quote is not closed", id="never closed"),
        pytest.param('A="secret\nB=2\nC="3"\n', "line 1: a quote is not closed", id="closed by a later value"),
        pytest.param("A=1\nB='secret\nC=3'\n", "line 2: a quote is not closed", id="closed on another line"),
        pytest.param("A=1\nset B=secret\n", "line 2: it is not KEY=value", id="cmd.exe"),
        pytest.param("#" * MAX_CONFIG_BYTES + "\n", "over the limit", id="too large"),
    ],
)
def test_a_config_file_that_would_lose_settings_is_refused(tmp_path, text, cause):
    with pytest.raises(SfotError, match=f"file.*{cause}") as caught:
        read_config(saved(tmp_path, text))
    assert "secret" not in str(caught.value)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n  "scale": 1,\n}', "line 2 has a trailing comma"),
        ('{"region": [0, 0, 1, 1,]}', "line 1 has a trailing comma"),
        ("{\n\n'scale': 1}", "line 3, column 1: Expecting property name enclosed in double quotes"),
        pytest.param(" " * 70_000, "over the limit of 65,536 bytes", id="too large"),
    ],
)
def test_a_bad_profile_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(SfotError, match=cause):
        read_profile(saved(tmp_path, text))
