# ruff: noqa: F811
import av
import m3u8
import numpy as np

from bazaarghost_dagster.demo.cards import row, write_catalogue
from bazaarghost_dagster.demo.drawing import draw_matchup
from bazaarghost_dagster.demo.runs import Fight, Scene
from bazaarghost_dagster.demo.video import write_vod
from sfot.cards.boards import BoardReader
from sfot.cards.catalogue import read_catalogues
from sfot.cards.index import read_index, write_index
from sfot.vision.picture import Picture
from tests.support.twitch import vod_folder  # noqa: F401


def decode(playlist):
    with av.open(str(playlist)) as container:
        return [(frame.time, frame.key_frame, frame.to_ndarray(format="rgb24")) for frame in container.decode(video=0)]


def test_the_master_names_each_rendition(vod_folder):
    variants = m3u8.loads((vod_folder / "master.m3u8").read_text()).playlists
    assert [variant.stream_info.resolution for variant in variants] == [(284, 160), (852, 480)]
    assert all((vod_folder / variant.uri).is_file() for variant in variants)


def test_reused_pictures_still_make_one_continuous_stream(vod_folder):
    frames = decode(vod_folder / "160p10" / "index-dvr.m3u8")
    assert [round(time - 61, 3) for time, _, _ in frames] == [index / 10 for index in range(600)]
    assert [index for index, (_, is_key, _) in enumerate(frames) if is_key] == list(range(0, 600, 20))


def test_a_scene_shows_for_its_time_in_segments_that_decode_alone(tmp_path):
    folder = tmp_path / "100% a folder"
    write_vod(folder, 23, [Scene(12, "Marrow", "gold")], heights=[160], fps=4)
    playlist = m3u8.loads((folder / "160p4" / "index-dvr.m3u8").read_text())
    assert ([segment.duration for segment in playlist.segments], playlist.is_endlist) == ([10, 10, 3], True)
    screen = draw_matchup("Marrow", "gold", 12, (284, 160)).astype(int)
    distances = [np.abs(picture - screen).mean() for _, _, picture in decode(folder / "160p4" / "1.ts")]
    shown = [10 + index / 4 for index, distance in enumerate(distances) if distance < distances[0] / 3]
    assert (shown[0], shown[-1]) == (12.5, 17)


def test_the_demos_cards_are_read_from_its_fights(tmp_path):
    write_index(read_catalogues([write_catalogue(tmp_path / "cards")])[0], tmp_path / "index.npz")
    boards = row("Dew Drop, Elder Pine, Moon Cap, Silk Kite"), row("Spark Coil, Cog Tower, Spark Coil, Old Anvil")
    scene = Scene(0, "Marrow", "gold", Fight(3, 1, "ghost", seconds=1, boards=boards))
    write_vod(tmp_path, 8, [scene], heights=[360], fps=1)
    reader = BoardReader(read_index(tmp_path / "index.npz"))
    reader.add(Picture.from_rgb(decode(tmp_path / "360p1" / "0.ts")[-1][2]), None)
    found = reader.boards()
    for read, drawn in zip((found.board, found.streamer_board), boards, strict=True):
        assert [(card.slot, card.id) for card in read] == [(place.slot, place.card.id) for place in drawn]
    assert (found.hero, found.streamer_hero) == ("Herbalist", "Tinker")
