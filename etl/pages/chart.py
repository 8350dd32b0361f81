"""Lays out a problem's times as dots, with a line for each GPU and mode."""

import math
from collections import defaultdict
from typing import NamedTuple

from etl.core.models import Problem
from etl.core.modes import EAGER, usual_mode
from etl.core.text import duration
from etl.pages import words
from etl.store.columns import TableRow
from etl.transform import hardware
from etl.transform.evidence import memory_bound_ms
from etl.transform.gpu_names import gpu_key

_NS_PER_MS = 1e6
_DECADE = 10
_MOST_TICKS = 5


class TimeAxis(NamedTuple):
    """An axis of nanoseconds, from its first tick to its last."""

    ticks: list[float]
    is_logarithmic: bool

    def place(self, time: float) -> float:
        """Give how far along the axis a time lies, in percent."""
        low, high = self.ticks[0], self.ticks[-1]
        if self.is_logarithmic:
            return round(100 * math.log(time / low) / math.log(high / low), 1)
        return round(100 * time / high, 1)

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


class Chart(NamedTuple):
    """The lines of each GPU, with the fastest GPU first."""

    axis: TimeAxis
    gpus: list[tuple[str, list[Line]]]
    has_bounds: bool


def draw_chart(timings: list[TableRow], facts: Problem | None) -> Chart:
    """Arrange timings of one version of a problem, which come fastest first."""
    by_gpu = defaultdict(list)
    for row in timings:
        by_gpu[gpu_key(row.stored.hardware or "")].append(row)
    gpus = [(rows[0].stored.hardware or "", _lines(rows, facts)) for rows in by_gpu.values()]
    bounds = [line.bound_ns for _, lines in gpus for line in lines if line.bound_ns]
    times = [row.stored.mean_ns for row in timings if row.stored.mean_ns]
    return Chart(choose_axis([*times, *bounds]), gpus, bool(bounds))


def choose_axis(times: list[float]) -> TimeAxis:
    """Choose round ticks around the times. Times that span a decade get a logarithmic axis."""
    low, high = min(times), max(times)
    if high >= low * _DECADE:
        first, last = math.floor(math.log10(low)), math.ceil(math.log10(high))
        stride = math.ceil((last - first) / (_MOST_TICKS - 1))
        return TimeAxis([10.0**power for power in range(first, last + stride, stride)], True)
    magnitude = 10.0 ** math.floor(math.log10(high / (_MOST_TICKS - 1)))
    steps = (magnitude * factor for factor in (1, 2, 5, 10))
    step = next(step for step in steps if step * (_MOST_TICKS - 1) >= high)
    return TimeAxis([step * number for number in range(math.ceil(high / step) + 1)], False)


def _lines(timings: list[TableRow], facts: Problem | None) -> list[Line]:
    by_setup = defaultdict(list)
    for row in timings:
        by_setup[usual_mode(row.batch.mode), row.stored.precision or ""].append(row)
    lines = []
    for mode, precision in sorted(by_setup, key=lambda key: (words.mode_order(key[0]), key[1])):
        rows = by_setup[mode, precision]
        gpu, bound_ns = rows[0].stored.hardware, None
        if facts and hardware.is_known(gpu):
            bound_ns = memory_bound_ms(facts, gpu, precision or None) * _NS_PER_MS
        lines.append(Line(words.mode_name(mode, precision), mode == EAGER, bound_ns, rows))
    return lines


def _name_tick(time: float) -> str:
    if not time:
        return "0"
    number, unit = duration(time).split()
    return f"{float(number.replace(',', '')):g} {unit}"
