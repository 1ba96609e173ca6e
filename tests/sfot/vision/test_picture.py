import av
import numpy as np
import pytest

from sfot.vision.picture import Picture, Window


def quarters():
    rgb = np.zeros((120, 200, 3), np.uint8)
    rgb[:60, :100], rgb[:60, 100:], rgb[60:, :100] = (200, 40, 30), (30, 180, 60), (240, 240, 240)
    return rgb


@pytest.mark.parametrize("layout", ["yuv420p", "yuv444p", "yuv420p10le", "nv12", "rgb24"])
def test_a_frame_in_any_layout_matches_the_still(layout):
    frame = av.VideoFrame.from_ndarray(quarters(), "rgb24").reformat(format=layout)
    corners = Window(-50, -30, 50, 6, 4)
    difference = Picture.from_frame(frame).rgb(corners).astype(int) - Picture.from_rgb(quarters()).rgb(corners)
    assert np.abs(difference[[0, -1]][:, [0, -1]]).max() <= 4


@pytest.mark.parametrize("layout", ["yuvj420p", "yuv420p", "yuv444p"])
def test_a_full_range_frame_is_brought_to_video_range(layout):
    frame = av.VideoFrame.from_ndarray(quarters(), "rgb24").reformat(format=layout, dst_color_range="JPEG")
    difference = Picture.from_frame(frame).luma.astype(int) - Picture.from_rgb(quarters()).luma
    assert np.abs(difference).max() <= 2


@pytest.mark.parametrize("step", [0.5, 1, 2.25, 4])
def test_a_window_is_centred_at_any_step(step):
    grey = Picture.from_rgb(quarters()).grey(Window(100 - 8 * step, 80, step, 16, 2))
    assert (grey[0] > 120).tolist() == [True] * 8 + [False] * 8


@pytest.mark.parametrize("corner", [(-900, -900), (900, 900)])
def test_a_window_may_lie_outside(corner):
    assert Picture.from_rgb(quarters()).planes(Window(*corner, 3, 8, 4)).shape == (3, 4, 8)
