import av
import m3u8
import numpy as np
import pytest

from benchmarks.worker.encoding import Rendition


@pytest.mark.parametrize("fps", [1, 30])
def test_a_rendition_has_every_frame_in_segments_like_twitchs(tmp_path, fps):
    rendition, rng = Rendition(tmp_path, (284, 160), fps, 32), np.random.default_rng(0)
    frame = av.VideoFrame.from_ndarray(rng.integers(0, 256, (240, 284), np.uint8), "yuv420p")
    for index in range(13 * fps):
        rendition.add(frame, index)
    playlist = tmp_path / rendition.finish().splitlines()[-1]

    segments = m3u8.load(str(playlist)).segments
    assert [segment.duration for segment in segments] == [10, 3]
    for segment in segments:
        with av.open(playlist.parent / segment.uri) as container:
            assert [stream.type for stream in container.streams] == ["audio", "video", "data"]
            assert len(list(container.decode(video=0))) == segment.duration * fps
