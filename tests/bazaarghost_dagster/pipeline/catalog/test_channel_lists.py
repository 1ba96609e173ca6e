import pytest

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.pipeline.catalog.channel_lists import MAX_BYTES, read_channels
from bazaarghost_dagster.platforms.twitch.links import parse_channel
from sfot.errors import SfotError


def read(tmp_path, content, column=None):
    path = tmp_path / "channels"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_channels(path, column)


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
        pytest.param("Streamer,URL\nAli,https://www.twitch.tv/alice\nBob,twitch.tv/bob_7\n", id="a URL before a name"),
        pytest.param("Ali,https://www.twitch.tv/alice\nBob,twitch.tv/bob_7\n", id="a URL without a header"),
        pytest.param("Wer,Kanal\nAli,twitch.tv/alice\nBob,twitch.tv/bob_7\n", id="an unknown header over URLs"),
        pytest.param("Streamer,URL\nalice,https://x.com/a\nbob_7,https://x.com/b\n", id="links to elsewhere"),
        pytest.param("Twitch,Language,Followers\nalice,English,12\nbob_7,German,3\nTotal,,15\n", id="a total"),
        pytest.param("Favourites\n#,Streamer,Twitch\n1,Ali,alice\n2,Bob,bob_7\n", id="a title of one word"),
        pytest.param("Name,Twitch link\nAli,alice\nBob,bob_7\n", id="logins called links"),
        pytest.param("Streamer,Twitch ID\nAli,alice\nBob,bob_7\n", id="a name beside logins called ids"),
        pytest.param("login,Raided by\nalice,twitch.tv/x\nbob_7,twitch.tv/y\n", id="links to others"),
        pytest.param("#\tMy list\nalice\n#\tdisabled_one\nbob_7\n", id="notes after a tab"),
        pytest.param("streamer_id,Twitch Login Name\n1,alice\n2,bob_7\n", id="another table's ids"),
        pytest.param("login,vetted,enabled,approved\nalice,y,t,\noff,y,f,\nbob_7,y,t,\n", id="several switches"),
        pytest.param("alice, twitch.tv/bob_7", id="a typed mix"),
        pytest.param("Channel,,Stats\nName,Login,Followers\nAli,alice,1\nBob,bob_7,2\n", id="two header rows"),
        pytest.param("Twitch,YouTube\nalice,youtube.com/@a\nbob_7,@b\n", id="their second channels"),
        pytest.param("Name,YouTube\nalice,\nbob_7,\n", id="no second channels"),
        pytest.param("id,login\n1,alice\n2,bob_7\n", id="numbered rows"),
        pytest.param("Twitch ID\nalice\nbob_7\n", id="logins called ids"),
        pytest.param("login,processing_enabled\nalice,true\noff,FALSE\nbob_7,t\nblank,\n", id="switched off"),
        pytest.param("| Login | Notes |\n| --- | --- |\n| alice | fine |\n| bob_7 | |\n", id="Markdown"),
    ],
)
def test_every_way_of_saving_gives_the_same_logins(tmp_path, content):
    assert [*map(parse_channel, read(tmp_path, content).channels)] == ["alice", "bob_7"]


@pytest.mark.parametrize(
    "content",
    [
        pytest.param("youtube.com/@Ali.Plays\nhttps://www.youtube.com/@bob/videos\n", id="a list"),
        pytest.param("name,url\nAli,youtube.com/@Ali.Plays\nBob,youtube.com/@Bob\n", id="names beside links"),
        pytest.param("Ali,youtube.com/@Ali.Plays\nBob,youtube.com/@Bob\n", id="no header"),
        pytest.param("Channel;YouTube\nAli;@Ali.Plays\nBob;@Bob\n", id="handles"),
        pytest.param("Name,YouTube handle\nAli,Ali.Plays\nBob,Bob\n", id="handles without their sign"),
        pytest.param("Handle,Platform\n@Ali.Plays,YouTube\n@Bob,youtube\n", id="a column of platforms"),
    ],
)
def test_youtube_channels_are_never_taken_for_twitch_logins(tmp_path, content):
    assert read(tmp_path, content).channels == [f"https://www.youtube.com/@{name}" for name in ("ali.plays", "bob")]


def test_a_list_takes_whatever_the_command_does(tmp_path):
    channel, playlist = f"UC{'aB' * 11}", "https://www.youtube.com/playlist?list=PL0123456789"
    expected = ["alice", "@bob", f"https://www.youtube.com/channel/{channel}", playlist]
    assert read(tmp_path, f"twitch.tv/Alice\n@Bob\nyt-{channel}\n{playlist}&si=x\n").channels == expected


@pytest.mark.parametrize(
    "content",
    [
        "id,login,display_name,processing_enabled\n29795919,old,Old,t\n55555,off,Off,f\n77777,b,B,TRUE\n",
        "Streamer;Twitch ID;URL\nKripp;29795919;twitch.tv/old\nB;77777;twitch.tv/b\nTotal;2;\n",
    ],
)
def test_an_id_goes_before_a_login_which_may_have_changed_hands(tmp_path, content):
    found = read(tmp_path, content)
    assert (list(found.ids), found.channels, len(found.skipped)) == (["29795919", "77777"], [], 1)


@pytest.mark.parametrize(
    ("content", "column"),
    [
        ("Wer,Kanal\nAlice,alice\nBob,bob_7\n", "kanal"),
        ("Alicia,alice\nBob,bob_7\n", "2"),
        ("Name,URL\nalice,twitch.tv/other\nbob_7,twitch.tv/another\n", "Name"),
    ],
)
def test_the_operator_can_name_the_column(tmp_path, content, column):
    assert read(tmp_path, content, column).channels == ["alice", "bob_7"]
    with pytest.raises(BadInput, match="has no column 'nope'"):
        read(tmp_path, content, "nope")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        pytest.param("", "names no channel", id="empty"),
        pytest.param("alice\nMy favourite streamers\n", "line 2", id="prose is not three logins"),
        pytest.param("https://www.twitch.tv/videos/123\n", "line 1", id="a VOD"),
        pytest.param("alice,English,12\nbob_7,German,3\n", "--column", id="a table without a header"),
        pytest.param("alice,English,12", "--column", id="one row of such a table"),
        pytest.param("Kripp,twitch.tv/nl_kripp,English", "--column", id="one row with a link"),
        pytest.param("Streamer,Raided by\nAli,twitch.tv/x\n", "not certain", id="a name beside links to whom?"),
        pytest.param("Who,Language\nalice,English\n", "--column` one of Who, Language", id="an unknown heading"),
        pytest.param("URL,Link\ntwitch.tv/a,twitch.tv/b\n", "not certain", id="two columns of links"),
        pytest.param("Name,Platform\nalice,Twitch\nBob,YouTube\n", "line 3: .*YouTube", id="a name on YouTube"),
        pytest.param("Name,URL\nAli,https://youtu.be/aBcDeFgHiJk\n", "line 2: .*YouTube", id="a name beside a video"),
        pytest.param("Channel,Wo\nAli,youtube.com/@a\n", "line 2: .*YouTube", id="a name beside YouTube links"),
        pytest.param("user_id\n2.98E+07\n", "line 2: .* not a Twitch id", id="an id that Excel rounded"),
        pytest.param("login,enabled\nalice,maybe\n", "line 2: enabled must be", id="neither on nor off"),
        pytest.param('login,notes\nalice,"open\nbob_7,x\n', "never closed", id="an open quote"),
        pytest.param(b"PK\x03\x04\0\0", "not plain text", id="xlsx"),
        pytest.param("a\n" * MAX_BYTES, "limit", id="too large"),
    ],
)
def test_what_is_not_a_list_is_refused_with_the_cause(tmp_path, content, cause):
    with pytest.raises((BadInput, SfotError), match=cause):
        read(tmp_path, content)
