"""What all reports have in common: one analysis, five formats."""

from abc import ABC, abstractmethod

import orjson
import polars as pl

from etl.core.defaults import REPORT_FORMATS
from etl.core.models import Json
from etl.core.spreadsheet import to_csv
from etl.errors import KbetlError, UsageError
from etl.reports.document import Curves, Document, Plot
from etl.reports.markdown import to_markdown
from etl.reports.terminal import to_text


class Report(ABC):
    """An analysis that can be rendered. `rows` is what `--format csv` prints."""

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

    def render(self, format: str = "text", *, everything: bool = False) -> str:
        """Write the report as text, markdown, csv, json or html. `everything` is `--all`."""
        match format:
            case "text":
                return to_text(self.document(everything=everything), everything)
            case "markdown":
                return to_markdown(self.document(everything=everything), everything)
            case "csv":
                return to_csv(self.rows)
            case "json":
                return orjson.dumps(self.to_dict(), option=orjson.OPT_INDENT_2).decode() + "\n"
            case "html":
                return self._render_html(everything)
        raise UsageError(f"the format '{format}' is none of {', '.join(REPORT_FORMATS)}")

    def _render_html(self, everything: bool) -> str:
        try:
            from etl.reports.html import to_html
        except ModuleNotFoundError as error:
            raise KbetlError(
                f"HTML reports need {error.name}: in kbetl's folder, run pip install '.[html]'"
            ) from None
        return to_html(self.document(everything=everything), self.plot(), everything)

    def __str__(self) -> str:
        return self.render()
