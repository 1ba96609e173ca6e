import m3u8
import pytest
from requests.adapters import HTTPAdapter
from streamlink import Streamlink
from streamlink.exceptions import PluginError

from tests.support.twitch import settings_for

FMP4 = """#EXTM3U
#EXT-X-TARGETDURATION:10
#EXT-X-MAP:URI="init-0.mp4"
#EXTINF:9.5,
0.mp4?start_offset=0

#EXT-X-DISCONTINUITY
#EXT-X-MAP:URI="init-1.mp4"
#EXTINF:3.517,
7.mp4
#EXT-X-ENDLIST
"""


@pytest.fixture
def channel(twitch):
    return twitch.add_channel("ana")


@pytest.fixture
def streamlink(twitch):
    class Redirect(HTTPAdapter):
        def send(self, request, **options):
            redirected = request.copy()
            redirected.url = settings_for(twitch).url(request.url)
            response = super().send(redirected, **options)
            response.url = request.url
            return response

    session = Streamlink({"http-trust-env": False})
    for scheme in ("http://", "https://"):
        session.http.mount(scheme, Redirect())
    return session


@pytest.fixture
def cdn(raw):
    return lambda vod, name, **options: raw.get(f"/cdn.example/{vod.id}/160p10/{name}", **options)


def listed(response):
    playlist = m3u8.loads(response.text)
    return [segment.uri for segment in playlist.segments], playlist.is_endlist


def test_streamlink_plays_a_vod(twitch, channel, vod_folder, streamlink):
    streams = streamlink.streams(twitch.add_vod(channel, vod_folder, duration=20).url)
    assert set(streams) == {"160p10", "480p10", "best", "worst"}
    with streams["worst"].open() as reader:
        played = b"".join(iter(lambda: reader.read(1 << 20), b""))
    assert played == b"".join((vod_folder / "160p10" / name).read_bytes() for name in ("0.ts", "1.ts"))


def test_streamlink_cannot_tell_restricted_from_deleted(twitch, channel, vod_folder, streamlink):
    restricted = twitch.add_vod(channel, vod_folder, subscriber_only=True)
    assert streamlink.streams(restricted.url) == streamlink.streams("https://www.twitch.tv/videos/5") == {}
    assert [each.status for each in twitch.requests("usher.ttvnw.net")] == [403]


def test_a_retired_query_breaks_streamlink(twitch, channel, vod_folder, streamlink):
    twitch.quirks.persisted_queries_retired = True
    with pytest.raises(PluginError, match="PersistedQueryNotFound"):
        streamlink.streams(twitch.add_vod(channel, vod_folder).url)


def test_usher_needs_a_token(twitch, channel, vod_folder, raw):
    assert raw.get(f"/usher.ttvnw.net/vod/v2/{twitch.add_vod(channel, vod_folder).id}.m3u8").status_code == 403


def test_a_playlist_grows_by_whole_segments_and_closes_late(twitch, channel, vod_folder, cdn):
    twitch.clock.freeze()
    twitch.quirks.playlist_lag_seconds = 30
    vod = twitch.go_live(channel, vod_folder)
    assert listed(cdn(vod, "index-dvr.m3u8")) == ([], False)
    twitch.clock.advance(25)
    assert [cdn(vod, name).status_code for name in ("1.ts", "2.ts")] == [200, 403]
    twitch.go_offline(channel)
    assert listed(cdn(vod, "index-dvr.m3u8")) == (["0.ts", "1.ts"], False)
    twitch.clock.advance(30)
    assert listed(cdn(vod, "index-dvr.m3u8")) == (["0.ts", "1.ts"], True)


@pytest.mark.parametrize("listed_as", ["muted", "unmuted"])
def test_a_muted_segment_exists_only_under_its_muted_name(twitch, channel, vod_folder, cdn, listed_as):
    vod = twitch.add_vod(channel, vod_folder, duration=30)
    vod.mute(12, 20, listed_as=listed_as)
    assert listed(cdn(vod, "index-dvr.m3u8"))[0] == ["0.ts", f"1-{listed_as}.ts", "2.ts"]
    assert [cdn(vod, name).status_code for name in ("1.ts", "1-unmuted.ts", "0-muted.ts")] == [403] * 3
    assert cdn(vod, "1-muted.ts").content == (vod_folder / "160p10" / "1.ts").read_bytes()


def test_muting_can_rename_the_playlist(twitch, channel, vod_folder, cdn, streamlink):
    vod = twitch.add_vod(channel, vod_folder)
    vod.mute(0, 10, rename_playlist=True)
    assert cdn(vod, "index-dvr.m3u8").status_code == 403
    assert "/index-muted-" in streamlink.streams(vod.url)["best"].url


def test_odd_playlists_pass_through(twitch, channel, tmp_path, cdn, helix):
    (tmp_path / "160p10").mkdir()
    (tmp_path / "master.m3u8").write_text("#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\n160p10/odd.m3u8\n")
    for name, text in {"odd.m3u8": FMP4, "init-1.mp4": "init", "0.mp4": "0123456789"}.items():
        (tmp_path / "160p10" / name).write_text(text)
    vod = twitch.add_vod(channel, tmp_path)
    assert (cdn(vod, "odd.m3u8").text, cdn(vod, "init-1.mp4").text) == (FMP4, "init")
    assert helix.videos([vod.id])[0].duration == 13
    ranges = [cdn(vod, "0.mp4", headers={"Range": f"bytes={each}"}) for each in ("2-4", "8-", "-3", "10-")]
    assert [(each.status_code, each.text) for each in ranges] == [(206, "234"), (206, "89"), (206, "789"), (416, "")]


@pytest.mark.parametrize("name", ["99.ts", "%2e%2e/%2e%2e/shared-vod/160p10/0.ts", "%00"], ids=["missing", "up", "NUL"])
def test_anything_else_is_access_denied(twitch, channel, vod_folder, cdn, name):
    response = cdn(twitch.add_vod(channel, vod_folder), name)
    assert (response.status_code, "<Code>AccessDenied</Code>" in response.text) == (403, True)
