import hashlib
import json
import random
import subprocess

import pytest

from bazaarghost_dagster.pipeline.catalog.added import vod_id_of
from bazaarghost_dagster.platforms.files import continues, fingerprint
from sfot.media.address import parse_source
from tests.support.pipeline import command

CONTENT = random.Random(1).randbytes(400_000)


@pytest.mark.parametrize(
    ("later", "is_same"),
    [
        pytest.param(CONTENT, True, id="grown"),
        pytest.param(bytes(5000) + CONTENT[5000:], True, id="grown, and its header finished"),
        pytest.param(CONTENT[::-1], False, id="another, longer"),
        pytest.param(CONTENT[:300_000][::-1], False, id="another of the same size"),
        pytest.param(CONTENT[:1000], False, id="shorter"),
    ],
)
def test_a_recording_is_known_by_what_it_held(tmp_path, later, is_same):
    (path := tmp_path / "a.mkv").write_bytes(CONTENT[:300_000])
    earlier = fingerprint(path)
    path.write_bytes(later)
    assert continues(path, path, earlier) == is_same


def test_a_renamed_recording_is_the_same_and_a_copy_is_not(tmp_path):
    (partial := tmp_path / "a.mkv.part").write_bytes(CONTENT[:300_000])
    (whole := tmp_path / "a.mkv").write_bytes(CONTENT)
    earlier = fingerprint(partial)
    assert not continues(whole, partial, earlier)
    partial.unlink()
    assert continues(whole, partial, earlier)


def test_a_playlist_is_known_by_its_first_segment(tmp_path):
    (playlist := tmp_path / "index.m3u8").write_text("#EXTM3U\n#EXTINF:10,\n0.ts\n")
    (tmp_path / "0.ts").write_bytes(CONTENT)
    earlier = fingerprint(playlist)
    playlist.write_text("#EXTM3U\n#EXTINF:10,\n0.ts\n#EXTINF:10,\n1.ts\n")
    assert continues(playlist, playlist, earlier)
    (tmp_path / "0.ts").write_bytes(CONTENT[::-1])
    assert not continues(playlist, playlist, earlier)


def test_a_file_added_without_a_fingerprint_keeps_its_id(stores, tmp_path):
    (path := tmp_path / "a.mkv").write_bytes(CONTENT)
    vod_id = f"file-{hashlib.sha256(f'{path}:{len(CONTENT)}'.encode()).hexdigest()[:12]}"
    stores.control.execute(
        "insert into control.vods (vod_id, platform, source, started_at) values (%s, 'file', %s, now())",
        [vod_id, str(path)],
    )
    assert vod_id_of(stores, parse_source(str(path))) == vod_id


@pytest.mark.thorough
def test_a_file_ingested_as_it_grows_is_one_video_with_each_matchup_once(home, vod_folder, tmp_path):
    def remuxed(*limit):
        source = vod_folder / "480p10/index-dvr.m3u8"
        words = ["ffmpeg", "-v", "error", "-i", source, *limit, "-map", "0:v", "-c", "copy", "-f", "matroska", "-"]
        return subprocess.run(words, capture_output=True, check=True).stdout

    # The first copy ends just as the second plate fades in.
    whole = remuxed()
    for content in (whole[: len(remuxed("-t", "41.3"))], whole):
        (tmp_path / "recording.mkv").write_bytes(content)
        command(home, "ingest", tmp_path / "recording.mkv")
    rows = json.loads(command(home, "sql", "select vod_id, name from matchups order by time", "--json").stdout)
    assert [row["name"] for row in rows] == ["Marrow", "pixel_fox7"]
    assert rows[0]["vod_id"] == rows[1]["vod_id"]
