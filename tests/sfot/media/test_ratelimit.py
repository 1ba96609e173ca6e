import pytest

from sfot.media.ratelimit import TokenBucket


def test_a_burst_passes_and_then_the_rate_holds():
    bucket = TokenBucket(4, clock=lambda: 0)

    assert [bucket.take(1) for _ in range(7)] == [0, 0, 0, 0, 0.25, 0.5, 0.75]


def test_idle_time_saves_up_one_second_at_most():
    bucket = TokenBucket(10, clock=iter([0, 1000]).__next__)

    assert bucket.take(30) == pytest.approx(2)


def test_a_rate_of_zero_is_no_limit():
    assert TokenBucket(0).take(1e12) == 0
