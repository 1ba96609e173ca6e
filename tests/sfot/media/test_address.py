import contextlib
import subprocess
import sys
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sfot.errors import ErrorKind, SfotError
from sfot.media.address import Address, parse_source, parse_youtube_list


@pytest.mark.parametrize(
    "text",
    [
        "2900000001",
        " v2900000001\n",
        "twitch.tv/videos/2900000001",
        "HTTPS://WWW.Twitch.TV/videos/2900000001/?t=1h2m3s&filter=archives",
        "http://m.twitch.tv/videos/2900000001#chat",
        "https://www.twitch.tv/someone/video/2900000001",
        "https://www.twitch.tv/someone/v/2900000001",
        "https://www.twitch.tv/someone/schedule?vodID=2900000001",
        "https://player.twitch.tv/?video=v2900000001&parent=site.example",
    ],
)
def test_twitch(text):
    assert parse_source(text) == Address("twitch", "2900000001", "https://www.twitch.tv/videos/2900000001")


@pytest.mark.parametrize(
    "text",
    [
        "https://www.youtube.com/watch?list=PL1&v=aB-cD_eF012&t=5s",
        "youtu.be/aB-cD_eF012?si=x",
        "https://m.youtube.com/live/aB-cD_eF012",
        "https://www.youtube-nocookie.com/embed/aB-cD_eF012",
    ],
)
def test_youtube(text):
    assert parse_source(text) == Address("youtube", "aB-cD_eF012", "https://www.youtube.com/watch?v=aB-cD_eF012")


def test_any_other_url_is_hls_and_loses_only_its_fragment():
    assert parse_source("http://Twitch.tv.example/A.m3u8?k=V#t=5") == Address(
        "hls", None, "http://twitch.tv.example/A.m3u8?k=V"
    )


def test_files_become_absolute(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    assert parse_source("./123") == Address("file", None, str(tmp_path / "123"))
    assert parse_source((tmp_path / "a b.mp4").as_uri()) == parse_source("x/../a b.mp4")


@pytest.mark.parametrize(
    "text",
    [
        "",
        "a\nb",
        "https://www.twitch.tv/someone",
        "https://clips.twitch.tv/FunnyClip",
        "https://www.youtube.com/playlist?list=PL1",
        "ftp://files.example/a.m3u8",
        "http://",
        "http://[/",
        "http://site.example:port/",
        "https://me:hunter2@site.example/a.m3u8",
    ],
)
def test_refusals(text):
    with pytest.raises(SfotError) as raised:
        parse_source(text)
    assert raised.value.kind is ErrorKind.USAGE
    assert "hunter2" not in str(raised.value)


pieces = ["https://", "file://", "twitch.tv", "youtu.be", "/videos/", "?v=", "12", "aB-cD_eF012", *"/#?[]:@%. "]


@settings(max_examples=400)
@given(st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=7).map("".join))
def test_any_text_gives_a_stable_address_or_a_clear_error(text):
    address = None
    with contextlib.suppress(SfotError):
        address = parse_source(text)
    if address:
        assert parse_source(address.location) == address


def test_it_imports_nothing_heavy():
    code = "import sys, sfot.media.address, sfot.cli; print({'av', 'cv2', 'numpy', 'streamlink'} & sys.modules.keys())"

    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


@pytest.mark.parametrize("handle", ["夜市ゲーム", "ผีตลาดนัด", "बाज़ारभूत"])
def test_a_handle_may_be_in_any_script(handle):
    for written in (handle, quote(handle)):
        assert parse_youtube_list(f"youtube.com/@{written}/videos") == f"https://www.youtube.com/@{handle}"
    assert parse_youtube_list(f"youtube.com/@{handle}%20%3F") is None
