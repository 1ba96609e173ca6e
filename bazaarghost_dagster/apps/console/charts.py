"""Lay out a chart of daily values. Places are percentages, so that it fits any width with its text unscaled."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date

from bazaarghost_dagster.base.wording import number
from bazaarghost_dagster.stores.postgres.connection import Row

_MOST_INTERVALS = 4


@dataclass(frozen=True)
class Mark:
    """Heights count down from the top, as SVG does. `foot` is the axis, or the top of what it is stacked on."""

    series: int
    top: float
    foot: float


@dataclass(frozen=True)
class Column:
    day: date
    centre: float
    marks: list[Mark]
    summary: str


@dataclass(frozen=True)
class Chart:
    is_stacked: bool
    legend: list[str]
    ticks: list[tuple[float, str]]  # height and label
    columns: list[Column]

    @property
    def is_empty(self) -> bool:
        return not any(column.marks for column in self.columns)


def day_chart(
    rows: Sequence[Row], series: Mapping[str, str], *, stacked: bool = False, unit: str = "", per_unit: float = 1
) -> Chart:
    """`series` names the rows' columns and their labels. Stacked series are bars, others lines; None leaves a gap."""
    values = [[None if row[name] is None else row[name] / per_unit for name in series] for row in rows]
    highest = max(((sum if stacked else max)(value or 0 for value in day) for day in values), default=0)
    step = max(_round_step(highest / _MOST_INTERVALS), 1 if stacked else 0.1)
    intervals = max(1, math.ceil(highest / step))

    def height(value: float) -> float:
        return round(100 - 100 * max(value, 0) / (step * intervals), 2)

    columns = []
    for position, (row, day) in enumerate(zip(rows, values, strict=True)):
        marks, below = [], 0.0
        for index, value in enumerate(day):
            if value is not None and (value or not stacked):
                marks.append(Mark(index, height(below + value), height(below)))
                below += value if stacked else 0
        told = (f"{label} {number(value)} {unit}".strip() for label, value in zip(series.values(), day, strict=True))
        summary = ", ".join(told) if marks else "nothing"
        columns.append(Column(row["day"], round(100 * (position + 0.5) / len(rows), 2), marks, summary))
    ticks = [(height(step * index), number(step * index)) for index in range(intervals + 1)]
    return Chart(stacked, list(series.values()), ticks, columns)


def _round_step(least: float) -> float:
    """The smallest of 1, 2, 5, 10, 20... (or of their fractions) that is at least this."""
    power = 10.0 ** math.floor(math.log10(least)) if least > 0 else 1
    return next(factor * power for factor in (1, 2, 5, 10) if factor * power >= least)
