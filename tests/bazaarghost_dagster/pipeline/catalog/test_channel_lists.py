import pytest

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.pipeline.catalog.channel_lists import MAX_BYTES, read_logins
from sfot.errors import SfotError


def read(tmp_path, content):
    path = tmp_path / "channels"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_logins(path)


@pytest.mark.parametrize(
    "content",
    [
        pytest.param("alice\nbob_7\n", id="one a line"),
        pytest.param("\ufeffAlice \r\n\r\n@bob_7\r\nALICE", id="Notepad, with a repeat"),
        pytest.param("alice\r\nbob_7\r\n".encode("utf-16"), id="UTF-16"),
        pytest.param("alice, bob_7,", id="commas"),
        pytest.param("https://www.twitch.tv/alice/videos?filter=all\ntwitch.tv/bob_7/\n", id="URLs"),
        pytest.param("# to vet\nalice  # good audio, no overlay\nbob_7\n", id="comments"),
        pytest.param("- alice\n2. bob_7\n", id="bullets"),
        pytest.param("Login\nalice\nbob_7\n", id="header"),
        pytest.param(
            'Our list\n\nName;Channel;Notes\nAlice A;alice;"fine; really"\nBob;bob_7;\n;;\n', id="spreadsheet"
        ),
        pytest.param("sep=,\nlogin,notes\nalice,caf\xe9\nbob_7,\n".encode("cp1252"), id="Excel on Windows"),
        pytest.param('login,notes\nalice,"two\nlines"\nbob_7,tab\there; and more\n', id="awkward notes"),
        pytest.param('"alice"\t"bob_7"', id="quotes and tabs"),
    ],
)
def test_every_way_of_saving_gives_the_same_logins(tmp_path, content):
    assert read(tmp_path, content) == ["alice", "bob_7"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param("", "names no channel", id="empty"),
        pytest.param("alice\nMy favourite streamers\n", "line 2", id="prose is not three logins"),
        pytest.param("https://www.twitch.tv/videos/123\n", "line 1", id="a VOD"),
        pytest.param(b"PK\x03\x04\0\0", "not plain text", id="xlsx"),
        pytest.param("a\n" * MAX_BYTES, "limit", id="too large"),
    ],
)
def test_what_is_not_a_list_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises((BadInput, SfotError), match=cause):
        read(tmp_path, content)
