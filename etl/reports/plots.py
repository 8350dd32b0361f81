"""The figures of an HTML report. No name from a source is drawn, so none needs escaping."""

import io
import threading
from bisect import bisect
from collections import Counter

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import (
    FuncFormatter,
    LogLocator,
    MaxNLocator,
    NullFormatter,
    PercentFormatter,
    StrMethodFormatter,
)

from etl.core.text import duration
from etl.reports.document import Curves, Plot

_COLOURS = {"no clear change": "#9aa5b1", "faster": "#0072b2", "slower": "#d55e00"}
_BINS = 31
_TALLEST_LINEAR_BAR = 150
_MOST_VECTOR_POINTS = 2000
_LARGEST_P = 4
# matplotlib's settings are the whole program's, so two threads must not swap them at once.
_SETTINGS = threading.Lock()


def scatter_svg(plot: Plot) -> bytes:
    figure, axes = _figure()
    means = [time for before, after, _ in plot.points for time in (before, after)]
    ends = min(means) / 1.6, max(means) * 1.6
    axes.plot(ends, ends, color="#52606d", linewidth=0.8, zorder=0)
    for group, colour in _COLOURS.items():
        if points := [point[:2] for point in plot.points if point[2] == group]:
            axes.scatter(
                [before for before, _ in points],
                [after for _, after in points],
                s=18,
                color=colour,
                alpha=0.8,
                linewidths=0,
                label=f"{group} ({len(points):,})",
                rasterized=len(points) > _MOST_VECTOR_POINTS,
            )
    axes.set(xscale="log", yscale="log", xlim=ends, ylim=ends)
    axes.set(xlabel=plot.axes[0], ylabel=plot.axes[1])
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(_decades(*ends))
        axis.set_major_formatter(FuncFormatter(lambda time, _: duration(time)))
        axis.set_minor_formatter(NullFormatter())
    axes.legend(frameon=False, loc="upper left")
    return _svg(figure)


def ratios_svg(plot: Plot) -> bytes:
    figure, axes = _figure()
    groups = [[new / old for old, new, own in plot.points if own == group] for group in _COLOURS]
    bound = 1 + plot.threshold
    seen = [bound * 1.05, 1 / bound / 1.05, *(ratio for group in groups for ratio in group)]
    low, high = min(seen) / 1.01, max(seen) * 1.01
    edges = [low * (high / low) ** (step / _BINS) for step in range(_BINS + 1)]
    # Thousands of unchanged timings would flatten the few that moved, so a tall plot has a
    # logarithmic axis. Stacking would distort its bars, so there they stand side by side.
    heights = Counter(bisect(edges, ratio) for group in groups for ratio in group)
    is_tall = max(heights.values()) > _TALLEST_LINEAR_BAR
    axes.hist(groups, edges, stacked=not is_tall, rwidth=1, color=list(_COLOURS.values()))
    for edge in (1 / bound, bound):
        axes.axvline(edge, color="#52606d", linewidth=0.8, linestyle="--")
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(
        MaxNLocator(9, steps=[1, 2, 5]) if high < 4 * low else _decades(low, high)
    )
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,g}x"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    if is_tall:
        axes.set(yscale="log", ylim=(0.5, None))
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:,g}"))
    else:
        axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.set(xlabel=f"{plot.axes[1]} / {plot.axes[0]} (dashed: the threshold)", ylabel="timings")
    return _svg(figure)


def curves_svg(curves: Curves) -> bytes:
    figure, axes = _figure()
    best = max((speedup for _, speedups, _ in curves.lines for speedup in speedups), default=1)
    end = min(max(best * 1.1, 2), _LARGEST_P)
    for name, speedups, problems in curves.lines:
        steps = [0, *sorted(speedup for speedup in speedups if speedup < end), end]
        shares = [sum(speedup > p for speedup in speedups) / problems for p in steps]
        axes.step(steps, shares, where="post", label=name)
    axes.axvline(1, color="#52606d", linewidth=0.8, linestyle="--")
    axes.set(xlim=(0, end), ylim=(0, 1.02), xlabel="p (dashed: as fast)", ylabel="fast_p")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.legend(frameon=False)
    return _svg(figure)


def _decades(low: float, high: float) -> LogLocator:
    return LogLocator(subs=(1,) if high > 120 * low else (1, 2, 5))


def _figure() -> tuple[Figure, Axes]:
    figure = Figure(figsize=(5.2, 4), layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _svg(figure: Figure) -> bytes:
    # Without a fixed salt and with a date, the same report would differ from run to run.
    with _SETTINGS, matplotlib.rc_context({"svg.hashsalt": "kbetl"}):
        figure.savefig(svg := io.BytesIO(), format="svg", dpi=200, metadata={"Date": None})
    return svg.getvalue()
