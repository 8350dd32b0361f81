"""A report as one self-contained page."""

import base64
from collections.abc import Iterator

import jinja2

from etl.core.advice import Advised
from etl.core.text import printable
from etl.reports.document import Curves, Document, Plot
from etl.reports.plots import curves_svg, ratios_svg, scatter_svg

_BRIEF_ROWS = 200


def to_html(document: Document, plot: Plot | Curves | None, everything: bool) -> str:
    """Lay out the document, with its figures embedded as images."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("etl.reports", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable_value,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.tests["advised"] = lambda text: isinstance(text, Advised)
    images = {caption: base64.b64encode(svg).decode() for caption, svg in _draw_figures(plot)}
    return environment.get_template("report.html").render(
        document=document,
        images=images,
        lacks_points=isinstance(plot, Plot) and not images,
        most=None if everything else _BRIEF_ROWS,
    )


def _printable_value(value: object) -> object:
    """Spell out control characters, except in what a macro has already escaped."""
    return value if hasattr(value, "__html__") else printable(str(value))


def _draw_figures(plot: Plot | Curves | None) -> Iterator[tuple[str, bytes]]:
    """Draw the plot's figures, each as its caption and its SVG."""
    if isinstance(plot, Curves):
        yield (
            "fast_p: the share of problems that are correct and over p times as fast",
            curves_svg(plot),
        )
    elif plot and plot.points:
        before, after = plot.axes
        yield f"Mean time, {after} against {before}, on logarithmic axes", scatter_svg(plot)
        yield f"How the ratios of {after} to {before} are distributed", ratios_svg(plot)
