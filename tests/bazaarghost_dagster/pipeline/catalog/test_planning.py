import pytest
from hypothesis import given
from hypothesis import strategies as st

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.records import ChunkKey, Span
from bazaarghost_dagster.pipeline.catalog.planning import plan, seconds_until_due
from bazaarghost_dagster.platforms.twitch.chapters import game_spans

chapter_lists = st.lists(st.tuples(st.integers(1, 2500), st.booleans()), max_size=6).map(lambda c: [(0, True), *c])


def seconds_of(spans):
    return [second for start, end in sorted(spans) for second in range(start, end)]


def test_keys_are_padded_and_survive_underscores_in_ids():
    key = ChunkKey("yt-a_b-c_d_e_f", 1800, 3600)
    assert str(key) == "yt-a_b-c_d_e_f_001800_003600"
    assert ChunkKey.parse(str(key)) == key
    with pytest.raises(BadInput, match="not a chunk key"):
        ChunkKey.parse("123_abc")


@pytest.mark.parametrize(
    ("chapters", "expected"),
    [
        pytest.param([(0, True)], [(0, 100)], id="one game"),
        pytest.param([(0, False)], [], id="another game"),
        pytest.param([(0, False), (20, True), (60, False), (80, True)], [(20, 60), (80, 100)], id="back and forth"),
        pytest.param([(0, True), (40, True)], [(0, 100)], id="neighbours join"),
        pytest.param([(0, True), (40, False), (40, True)], [(0, 100)], id="empty chapter"),
        pytest.param([(0, False), (500, True)], [], id="chapter past the end"),
    ],
)
def test_game_spans(chapters, expected):
    assert game_spans(chapters, 100) == expected


def test_segments_are_cut_on_the_grid_of_vod_time():
    assert plan([Span(900, 4000)], [], 1800) == [(900, 1800), (1800, 3600), (3600, 4000)]


def test_a_recording_vod_waits_for_whole_windows_and_closed_chapters():
    assert plan([Span(0, 500), Span(700, 2000)], [], 1800, settled_until=1700) == [(0, 500)]


@pytest.mark.parametrize(
    ("segments", "recorded", "expected"),
    [
        pytest.param([Span(0, 60)], 60, 1860, id="just begun"),
        pytest.param([Span(0, 1900)], 1900, 20, id="inside the margin"),
        pytest.param([Span(0, 1920)], 1920, 1800, id="just planned"),
        pytest.param([Span(0, 600)], 650, 70, id="game just changed"),
        pytest.param([], 650, 1270, id="another game"),
    ],
)
def test_seconds_until_due(segments, recorded, expected):
    assert seconds_until_due(segments, recorded, 1800, 120) == expected


@given(chapter_lists, st.lists(st.tuples(st.integers(1, 2500), st.sampled_from([300, 420, 1800])), max_size=8))
def test_looks_during_and_after_a_stream_plan_each_second_once(chapters, looks):
    planned = []
    for recorded, window in sorted(looks):
        so_far = [chapter for chapter in chapters if chapter[0] <= recorded]
        new = plan(game_spans(so_far, recorded), planned, window, settled_until=recorded - 120)
        assert all(piece.end <= recorded - 120 for piece in new)
        planned += new
    segments = game_spans(chapters, 2500)
    planned += plan(segments, planned, 1800)
    assert seconds_of(planned) == seconds_of(segments)
    assert plan(segments, planned, 300) == []
