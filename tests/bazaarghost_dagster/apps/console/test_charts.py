from datetime import date, timedelta

from hypothesis import given
from hypothesis import strategies as st

from bazaarghost_dagster.apps.console.charts import day_chart

SERIES = {"a": "A", "b": "B"}
VALUE = st.none() | st.integers(-5, 10**7).map(lambda tenths: tenths / 10)


def rows(*pairs):
    return [{"day": date(2026, 3, 1) + timedelta(days=n), "a": a, "b": b} for n, (a, b) in enumerate(pairs)]


def test_bars_stack_on_a_round_axis():
    chart = day_chart(rows((30, 10), (0, 0)), SERIES, stacked=True)
    assert chart.ticks == [(100, "0"), (75, "10"), (50, "20"), (25, "30"), (0, "40")]
    assert [(mark.foot, mark.top) for mark in chart.columns[0].marks] == [(100, 25), (25, 0)]
    assert chart.columns[1].marks == []


def test_a_missing_day_is_a_gap_and_not_a_zero():
    chart = day_chart(rows((120, 240), (None, None), (0, 0)), SERIES, unit="min", per_unit=60)
    assert [column.summary for column in chart.columns] == ["A 2 min, B 4 min", "nothing", "A 0 min, B 0 min"]
    assert day_chart(rows((None, None)), SERIES).is_empty


@given(st.lists(st.tuples(VALUE, VALUE), min_size=1, max_size=30))
def test_every_mark_is_inside_the_plot(pairs):
    chart = day_chart(rows(*pairs), SERIES)
    assert all(0 <= mark.top <= 100 for column in chart.columns for mark in column.marks)
    assert 2 <= len({label for _, label in chart.ticks}) == len(chart.ticks) <= 6
