"""Lays out a problem's times as dots, with a line for each GPU and mode."""

import math
from collections import defaultdict
from typing import NamedTuple

from etl.core.models import Problem
from etl.core.modes import EAGER, usual_mode
from etl.core.text import duration
from etl.exports.columns import TableRow
from etl.pages import words
from etl.transform import hardware
from etl.transform.gpu_names import gpu_key
from etl.transform.outputs import least_ms

_NS_PER_MS = 1e6
_DECADE = 10
_MOST_TICKS = 5
_ROUND_FIGURES = 1, 2, 5
# Also keeps an axis from making much of times that are nearly equal.
_MARGIN = 1.1


class TimeAxis(NamedTuple):
    """An axis of nanoseconds."""

    low: float
    high: float
    ticks: list[float]
    is_logarithmic: bool

    def place(self, time: float) -> float:
        """Give how far along the axis a time lies, in percent."""
        if self.is_logarithmic:
            return round(100 * math.log(time / self.low) / math.log(self.high / self.low), 1)
        return round(100 * (time - self.low) / (self.high - self.low), 1)

    @property
    def labels(self) -> list[tuple[float, str]]:
        """Each tick's place and text."""
        return [(self.place(tick), _name_tick(tick)) for tick in self.ticks]


class Line(NamedTuple):
    """The timings of one mode on one GPU, fastest first."""

    name: str
    is_eager: bool
    bound_ns: float | None
    timings: list[TableRow]
    recommended: TableRow | None


class Chart(NamedTuple):
    """The lines of each GPU, with the fastest GPU first."""

    axis: TimeAxis
    gpus: list[tuple[str, list[Line]]]
    has_bounds: bool
    """Whether a least time lies on the axis."""


def draw_chart(timings: list[TableRow], facts: Problem | None) -> Chart:
    """Arrange timings of one version of a problem, which come fastest first."""
    by_gpu = defaultdict(list)
    for row in timings:
        by_gpu[gpu_key(row.stored.hardware or "")].append(row)
    gpus = [(rows[0].stored.hardware or "", _lines(rows, facts)) for rows in by_gpu.values()]
    axis = choose_axis([row.stored.mean_ns for row in timings if row.stored.mean_ns])
    bounds = [line.bound_ns or 0 for _, lines in gpus for line in lines]
    return Chart(axis, gpus, max(bounds) > axis.low)


def choose_axis(times: list[float]) -> TimeAxis:
    """Fit an axis with round ticks to the times. It is logarithmic if they span a decade."""
    low, high = min(times) / _MARGIN, max(times) * _MARGIN
    if max(times) >= min(times) * _DECADE:
        ticks = [figure for figure in _round_figures(low, high) if low <= figure <= high]
        return TimeAxis(low, high, ticks[:: math.ceil(len(ticks) / _MOST_TICKS)], True)
    steps = _round_figures((high - low) / _MOST_TICKS, high)
    step = next(step for step in steps if (high - low) / step < _MOST_TICKS)
    ticks = [step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return TimeAxis(low, high, ticks, False)


def _round_figures(low: float, high: float) -> list[float]:
    """List 1, 2, 5, 10, 20 and so on, from below `low` to above `high`."""
    powers = range(math.floor(math.log10(low)) - 1, math.ceil(math.log10(high)) + 1)
    return [figure * 10.0**power for power in powers for figure in _ROUND_FIGURES]


def _lines(timings: list[TableRow], facts: Problem | None) -> list[Line]:
    by_setup = defaultdict(list)
    for row in timings:
        by_setup[usual_mode(row.batch.mode), row.stored.precision or ""].append(row)
    lines = []
    for mode, precision in sorted(by_setup, key=lambda key: (words.mode_order(key[0]), key[1])):
        rows = by_setup[mode, precision]
        gpu, bound_ns = rows[0].stored.hardware, None
        if facts and hardware.is_known(gpu):
            version = rows[0].stored.problem_version
            bound_ns = least_ms(facts, version, gpu, precision or None) * _NS_PER_MS
        recommended = next((row for row in rows if row.is_recommended), None)
        name = words.mode_name(mode, precision)
        lines.append(Line(name, mode == EAGER, bound_ns, rows, recommended))
    return lines


def _name_tick(time: float) -> str:
    number, unit = duration(time).split()
    return f"{float(number.replace(',', '')):g} {unit}"
