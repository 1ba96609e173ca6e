import contextlib
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sfot.errors import SfotError
from sfot.media.playlist import MediaPlaylist, continued, parse_playlist
from sfot.media.renditions import by_preference

URL = "https://cdn.example/vod/index.m3u8?token=secret"


def test_the_older_master_form_with_media_tags():
    text = (
        '\ufeff#EXTM3U\r\n#EXT-X-TWITCH-INFO:ORIGIN="s3"\r\n'
        '#EXT-X-MEDIA:TYPE=VIDEO,GROUP-ID="chunked",NAME="1080p60"\r\n'
        '#EXT-X-STREAM-INF:BANDWIDTH=6,CODECS="avc1.64002A,mp4a.40.2",RESOLUTION="1920x1080",VIDEO="chunked"\r\n'
        "chunked/index-dvr.m3u8\r\n"
    )

    (rendition,) = parse_playlist(text.encode(), URL)
    assert (rendition.name, rendition.url) == ("1080p", "https://cdn.example/vod/chunked/index-dvr.m3u8")


def test_a_48_hour_playlist_keeps_exact_time():
    playlist = parse_playlist(b"#EXTM3U\n" + b"#EXTINF:10.010,\n0.ts\n" * 17_280 + b"#EXTINF:10.010,\n", URL)

    assert (playlist.duration, playlist.finished) == (pytest.approx(172_972.8, abs=0.001), False)


REFUSED = {
    "is not an HLS playlist": "<html>",
    "is malformed": "#EXTM3U\n#EXTINF:ten,\n0.ts",
    "negative duration": "#EXTM3U\n#EXTINF:-1,\n0.ts",
    "lasts over 168 hours": "#EXTM3U\n#EXTINF:1e9,\n0.ts",
    "is encrypted": '#EXTM3U\n#EXT-X-KEY:METHOD=AES-128,URI="key"\n#EXTINF:10,\n0.ts',
    "is a live stream": "#EXTM3U\n#EXT-X-MEDIA-SEQUENCE:500\n#EXTINF:2,\n500.ts",
    "lists no video": '#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1,CODECS="mp4a.40.2"\na.m3u8',
    "more than 100 renditions": "#EXTM3U\n" + "#EXT-X-STREAM-INF:BANDWIDTH=1\na.m3u8\n" * 101,
    "more than 200000 lines": "#EXTM3U\n" + "#EXTINF:1,\n0.ts\n" * 100_001,
    "16384 characters": "#EXTM3U\n#EXT-X-STREAM-INF:" + '"a",' * 9000,
}


@pytest.mark.parametrize("problem", REFUSED)
def test_refusals(problem):
    with pytest.raises(SfotError, match=problem) as raised:
        parse_playlist(REFUSED[problem].encode(), URL)
    assert "secret" not in str(raised.value)


values = st.sampled_from(["", "10", "0", "-1", "nan", "inf", "1e999", "x", "5@7", '"', "1x1", "9" * 400, "\0"])
attributes = st.tuples(st.sampled_from(["BANDWIDTH", "RESOLUTION", "FRAME-RATE", "CODECS", "URI", "BYTERANGE"]), values)
tags = ["EXTINF", "EXT-X-BYTERANGE", "EXT-X-MAP", "EXT-X-STREAM-INF", "EXT-X-KEY", "EXT-X-PROGRAM-DATE-TIME"]
arguments = values | st.lists(attributes.map("=".join), max_size=4).map(",".join)
lines = st.builds("#{}:{}".format, st.sampled_from(tags), arguments) | st.sampled_from(["0.ts", "//[", "#EXTINF:2,"])


@settings(max_examples=400)
@given(st.lists(lines | st.text(max_size=8), max_size=8))
def test_any_text_gives_a_sound_playlist_or_a_clear_error(body):
    with contextlib.suppress(SfotError):
        parsed = parse_playlist("\n".join(["#EXTM3U", *body]).encode(), URL)
        if isinstance(parsed, MediaPlaylist):
            assert all(segment.start < segment.end for segment in parsed.segments)
            assert all(earlier.end == later.start for earlier, later in pairwise(parsed.segments))
        else:
            assert by_preference(parsed, "480p")[0].name


GROWING = (
    '#EXTM3U\n#EXT-X-PLAYLIST-TYPE:EVENT\n#EXT-X-MAP:URI="init-0.mp4"\n#EXTINF:10,\n#EXT-X-BYTERANGE:500@0\nall.mp4\n',
    "#EXTINF:9.5,\n#EXT-X-BYTERANGE:400\nall.mp4\n",
    '#EXT-X-DISCONTINUITY\n#EXT-X-MAP:URI="init-1.mp4"\n#EXTINF:10,\n2.mp4\n',
    "",
    "#EXTINF:4,\n3.mp4\n#EXT-X-ENDLIST\n",
)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_playlist_read_piece_by_piece_is_the_one_read_whole(newline):
    first, *pieces = (piece.replace("\n", newline).encode() for piece in GROWING)
    content, playlist = first, parse_playlist(first, "http://cdn.example/a.m3u8")
    for piece in pieces:
        content += piece
        playlist = continued(playlist, content[playlist.size - len(playlist.last_entry) - 5 :], len(content))

        assert playlist == parse_playlist(content, playlist.url)
    assert (playlist.duration, playlist.cuts, playlist.finished) == (33.5, (19.5,), True)


@pytest.mark.parametrize(
    "ending",
    [b"#EXTINF:10,\n0-muted.ts\n", b"#EXTINF:10,\n0.ts\n#EXTINF:10,\n1.t", b"#EXTINF:10,\n0.ts\n" * 2, b"<html>\n"],
    ids=["renamed", "caught in a line", "ambiguous", "an error page"],
)
def test_an_ending_that_does_not_plainly_continue_a_playlist_is_not_used(ending):
    assert continued(parse_playlist(b"#EXTM3U\n#EXTINF:10,\n0.ts\n", "http://cdn.example/a.m3u8"), ending, 99) is None
