"""The figures of an HTML report."""

import io
import textwrap
import threading
import warnings
from bisect import bisect
from collections import Counter
from itertools import chain

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter, PercentFormatter

from etl.core.text import duration, printable, shorten
from etl.reports.document import NO_CLEAR_CHANGE, Curves, Plot

_COLOURS = {NO_CLEAR_CHANGE: "#9aa5b1", "faster": "#0072b2", "slower": "#d55e00"}
_GUIDE_COLOUR = "#52606d"
_BINS = 31
_TALLEST_LINEAR_BAR = 150
_MOST_VECTOR_POINTS = 2000
_LARGEST_P = 4
_LABEL_WIDTH = 50
_LONGEST_LABEL = 200
# matplotlib's settings are the whole program's, so two threads must not swap them at once.
_SETTINGS = threading.Lock()


def scatter_svg(plot: Plot) -> bytes:
    """Draw each problem's second time against its first, around the line of equal times."""
    figure, axes = _new_figure()
    shortest = min(min(before, after) for before, after, _ in plot.points)
    longest = max(max(before, after) for before, after, _ in plot.points)
    ends = shortest / 1.6, longest * 1.6
    axes.plot(ends, ends, color=_GUIDE_COLOUR, linewidth=0.8, zorder=0)
    for group, colour in _COLOURS.items():
        points = _points_in_group(plot, group)
        if not points:
            continue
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
    first, second = plot.axes
    axes.set(xlabel=_label(f"{first}: mean time"), ylabel=_label(f"{second}: mean time"))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(_log_ticks(*ends))
        axis.set_major_formatter(lambda time, _: duration(time))
        axis.set_minor_formatter(NullFormatter())
    axes.legend(frameon=False, loc="upper left", title=_label(second), alignment="left")
    return _to_svg(figure)


def ratios_svg(plot: Plot) -> bytes:
    """Draw a histogram of the ratios, with the threshold marked on both sides of 1."""
    figure, axes = _new_figure()
    ratios_by_group = []
    for group in _COLOURS:
        ratios_by_group.append([after / before for before, after in _points_in_group(plot, group)])
    ratios = list(chain.from_iterable(ratios_by_group))
    bound = 1 + plot.threshold
    low = min(1 / bound / 1.05, *ratios) / 1.01
    high = max(bound * 1.05, *ratios) * 1.01
    edges = [low * (high / low) ** (step / _BINS) for step in range(_BINS + 1)]
    # Thousands of unchanged timings would flatten the few that moved, so a tall plot has a
    # logarithmic axis. Stacking would distort its bars, so there they stand side by side.
    heights = Counter(bisect(edges, ratio) for ratio in ratios)
    is_tall = max(heights.values()) > _TALLEST_LINEAR_BAR
    axes.hist(ratios_by_group, edges, stacked=not is_tall, rwidth=1, color=list(_COLOURS.values()))
    _draw_dashed_line(axes, 1 / bound)
    _draw_dashed_line(axes, bound)
    _set_ratio_axis(axes, low, high)
    _set_count_axis(axes, is_tall)
    first, second = plot.axes
    ratio = _label(f"{second} time / {first} time")
    axes.set(
        xlabel=f"{ratio}\n(dashed: {plot.threshold * 100:g}% faster or slower)", ylabel="timings"
    )
    return _to_svg(figure)


def curves_svg(curves: Curves) -> bytes:
    """Draw fast_p as a step function of p, for each baseline."""
    figure, axes = _new_figure()
    best = max((speedup for _, speedups, _ in curves.lines for speedup in speedups), default=1)
    end = min(max(best * 1.1, 2), _LARGEST_P)
    for _, speedups, problems in curves.lines:
        visible = sorted(speedup for speedup in speedups if speedup < end)
        steps = [0, *visible, end]
        shares = []
        for p in steps:
            wins = sum(speedup > p for speedup in speedups)
            shares.append(wins / problems)
        axes.step(steps, shares, where="post")
    # Given outright, since matplotlib leaves out a line whose own label starts with _.
    names = [_label(name) for name, _, _ in curves.lines]
    axes.legend(list(axes.lines), names, frameon=False)
    _draw_dashed_line(axes, 1)
    axes.set(
        xlim=(0, end),
        ylim=(0, 1.02),
        xlabel="speedup p (dashed: as fast as the baseline)",
        ylabel="fast_p",
    )
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return _to_svg(figure)


def _label(text: str) -> str:
    """Fold text that holds a host's name, and keep a $ in it from starting a formula."""
    folded = textwrap.fill(shorten(printable(text), _LONGEST_LABEL), _LABEL_WIDTH)
    return folded.replace("$", r"\$")


def _points_in_group(plot: Plot, wanted: str) -> list[tuple[int, int]]:
    return [(before, after) for before, after, group in plot.points if group == wanted]


def _draw_dashed_line(axes: Axes, x: float) -> None:
    axes.axvline(x, color=_GUIDE_COLOUR, linewidth=0.8, linestyle="--")


def _set_ratio_axis(axes: Axes, low: float, high: float) -> None:
    axes.set_xscale("log")
    if high < 4 * low:
        axes.xaxis.set_major_locator(MaxNLocator(9, steps=[1, 2, 5]))
    else:
        axes.xaxis.set_major_locator(_log_ticks(low, high))
    axes.xaxis.set_major_formatter("{x:,g}x")
    axes.xaxis.set_minor_formatter(NullFormatter())


def _set_count_axis(axes: Axes, is_tall: bool) -> None:
    if is_tall:
        axes.set(yscale="log", ylim=(0.5, None))
        axes.yaxis.set_major_formatter("{x:,g}")
    else:
        axes.yaxis.set_major_locator(MaxNLocator(6, integer=True))


def _log_ticks(low: float, high: float) -> LogLocator:
    """Put a tick at each power of ten, and on a short axis at its double and fivefold too."""
    return LogLocator(subs=(1,) if high > 120 * low else (1, 2, 5))


def _new_figure() -> tuple[Figure, Axes]:
    figure = Figure(figsize=(5.2, 4), layout="constrained")
    axes = figure.add_subplot()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _to_svg(figure: Figure) -> bytes:
    svg = io.BytesIO()
    # Without a fixed salt and with a date, the same report would differ from run to run.
    with _SETTINGS, matplotlib.rc_context({"svg.hashsalt": "kbetl"}), warnings.catch_warnings():
        # A letter that the font lacks is drawn as a box, and the caption has the name in full.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(svg, format="svg", dpi=200, metadata={"Date": None})
    return svg.getvalue()
