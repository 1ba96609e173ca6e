import pytest
from hypothesis import given
from hypothesis import strategies as st

from bazaarghost_dagster.base.errors import BadInput
from bazaarghost_dagster.base.records import ChunkKey, Span
from bazaarghost_dagster.pipeline.catalog.planning import plan, with_future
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


@pytest.mark.parametrize(
    ("segments", "recorded", "expected"),
    [
        pytest.param([Span(0, 60)], 60, [(0, 1800)], id="just begun"),
        pytest.param([Span(0, 1700)], 1700, [(0, 1800), (1800, 3600)], id="the next is about to begin"),
        pytest.param([Span(0, 600)], 650, [(0, 600)], id="game just left"),
        pytest.param([Span(0, 500), Span(700, 900)], 900, [(0, 500), (700, 1800)], id="game taken up again"),
        pytest.param([], 650, [], id="another game"),
    ],
)
def test_a_stream_of_the_game_is_planned_ahead(segments, recorded, expected):
    assert plan(with_future(segments, recorded, 1800), [], 1800) == expected


@given(chapter_lists, st.lists(st.tuples(st.integers(1, 2500), st.sampled_from([300, 420, 1800])), max_size=8))
def test_refreshes_during_and_after_a_stream_plan_each_second_of_the_game_once(chapters, refreshes):
    planned = []
    for recorded, window in sorted(refreshes):
        so_far = [chapter for chapter in chapters if chapter[0] <= recorded]
        planned += plan(with_future(game_spans(so_far, recorded), recorded, window), planned, window)
    segments = game_spans(chapters, 2500)
    seconds = seconds_of(planned + plan(segments, planned, 1800))
    assert len(seconds) == len(set(seconds))
    assert set(seconds) >= set(seconds_of(segments))
