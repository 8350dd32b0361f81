"""The two figures of an HTML report. No name from a source is drawn, so none needs escaping."""

import io
import math

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from etl.changes.document import Plot, times
from etl.text import duration

_COLOURS = {"no clear change": "#9aa5b1", "faster": "#0072b2", "slower": "#d55e00"}
_BINS = 41
_MOST_VECTOR_POINTS = 2000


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
        axis.set_major_locator(LogLocator(subs=(1,) if ends[1] > 30 * ends[0] else (1, 2, 5)))
        axis.set_major_formatter(FuncFormatter(lambda time, _: duration(time)))
        axis.set_minor_formatter(NullFormatter())
    axes.legend(frameon=False, loc="upper left")
    return _svg(figure)


def ratios_svg(plot: Plot) -> bytes:
    figure, axes = _figure()
    groups = [
        [math.log2(after / before) for before, after, own in plot.points if own == group]
        for group in _COLOURS
    ]
    bound = math.log2(1 + plot.threshold)
    seen = [1.5 * bound, -1.5 * bound, 0.01, -0.01, *(ratio for group in groups for ratio in group)]
    span, colours = (min(seen), max(seen)), list(_COLOURS.values())
    axes.hist(groups, bins=_BINS, range=span, stacked=True, color=colours)
    for edge in (-bound, bound):
        axes.axvline(edge, color="#52606d", linewidth=0.8, linestyle="--")
    axes.xaxis.set_major_locator(MaxNLocator(7, integer=max(seen) - min(seen) > 3))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda power, _: times(2**power)))
    axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    axes.set(xlabel=f"{plot.axes[1]} / {plot.axes[0]} (dashed: the threshold)", ylabel="timings")
    return _svg(figure)


def _figure() -> tuple[Figure, Axes]:
    figure = Figure(figsize=(5.2, 4), layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _svg(figure: Figure) -> bytes:
    # Without a fixed salt and with a date, the same report would differ from run to run.
    with matplotlib.rc_context({"svg.hashsalt": "kbetl"}):
        figure.savefig(svg := io.BytesIO(), format="svg", dpi=200, metadata={"Date": None})
    return svg.getvalue()
