"""A result in any format. Every command is printed through a `Report`."""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

from etl.core.advice import about
from etl.core.defaults import REPORT_FORMATS
from etl.core.models import Json
from etl.errors import KbetlError, UsageError
from etl.reports.document import Curves, Document, Plot
from etl.reports.markdown import to_markdown
from etl.reports.terminal import to_text

if TYPE_CHECKING:
    import polars as pl


class Report(ABC):
    """A result that can be rendered. `rows` is what `--format csv` prints."""

    counts: dict[str, int]
    rows: pl.DataFrame
    warnings: list[str]

    @abstractmethod
    def to_dict(self) -> Json:
        """Return what `--format json` prints."""

    @abstractmethod
    def document(self, *, everything: bool) -> Document:
        """Put the analysis into words. `everything` asks for what a brief report omits."""

    def plot(self) -> Plot | Curves | None:
        """Return what the HTML page draws, if anything."""
        return None

    def warnings_beside(self, format: str) -> list[str]:
        """List the warnings that belong on stderr, since the format has no place for them."""
        return self.warnings if format in ("csv", "latex") else []

    def render(self, format: str = "text", *, everything: bool = False) -> str:
        """Write the report as text, markdown, csv, json or html. `everything` is `--all`."""
        if format not in REPORT_FORMATS:
            raise UsageError(f"the format '{format}' is none of {', '.join(REPORT_FORMATS)}")
        if format == "json":
            return to_json(self.to_dict())
        if format == "csv":
            from etl.core.spreadsheet import to_csv  # Loads polars.

            return to_csv(self.rows)
        plot = self.plot() if format == "html" else None
        return lay_out(
            self.document(everything=everything), format, everything=everything, plot=plot
        )

    def __repr__(self) -> str:
        return self.render()

    def _repr_markdown_(self) -> str:
        """Let a notebook show the report."""
        return self.render("markdown")


class PlainReport(Report):
    """The report on a result that has no rows. It is always shown whole."""

    def __init__(self, document: Document, data: Any, warnings: list[str]) -> None:
        self._document = document
        self._data = data
        self.warnings = warnings

    def to_dict(self) -> Any:
        """Return what `--json` prints."""
        return self._data

    def document(self, *, everything: bool) -> Document:
        """Return the result in words."""
        return self._document

    def warnings_beside(self, format: str) -> list[str]:
        """List every warning, whatever the format."""
        return self.warnings

    def render(self, format: str = "text", *, everything: bool = False) -> str:
        """Write the report. A page has the warnings too, since its readers never saw stderr."""
        if format in ("markdown", "html"):
            notes = [*(about("Warning", each) for each in self.warnings), *self._document.notes]
            return lay_out(self._document._replace(notes=notes), format, everything=True)
        return super().render(format, everything=True)


def to_json(value: object) -> str:
    """Write a result or an error as indented JSON."""
    return json.dumps(value, indent=2) + "\n"


def lay_out(
    document: Document, format: str, *, everything: bool, plot: Plot | Curves | None = None
) -> str:
    """Write the document as text, markdown or html. Only html draws the plot."""
    if format == "text":
        return to_text(document, everything)
    if format == "markdown":
        return to_markdown(document, everything)
    try:
        from etl.reports.html import to_html
    except ModuleNotFoundError as error:
        raise KbetlError(
            f"HTML reports need {error.name}: in kbetl's folder, run pip install '.[html]'"
        ) from None
    return to_html(document, plot, everything)
