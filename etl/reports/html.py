"""A report as one self-contained page."""

import base64

import jinja2

from etl.reports.document import Document, Plot
from etl.reports.plots import ratios_svg, scatter_svg
from etl.text import printable

_BRIEF = 200


def to_html(document: Document, plot: Plot, everything: bool) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("etl.reports", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(str(value)),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    before, after = plot.axes
    figures = {
        f"Mean time, {after} against {before}, on logarithmic axes": scatter_svg,
        f"How the ratios of {after} to {before} are distributed": ratios_svg,
    }
    images = {
        caption: base64.b64encode(draw(plot)).decode()
        for caption, draw in figures.items()
        if plot.points
    }
    template = environment.get_template("report.html")
    return template.render(document=document, images=images, most=None if everything else _BRIEF)
