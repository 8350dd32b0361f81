"""What all reports have in common: one analysis, five formats."""

from abc import ABC, abstractmethod

import orjson
import polars as pl

from etl.core.defaults import REPORT_FORMATS
from etl.core.models import Json
from etl.core.spreadsheet import to_csv
from etl.errors import UsageError
from etl.reports.document import Curves, Document, Plot
from etl.reports.formats import lay_out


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
            case "text" | "markdown":
                return lay_out(self.document(everything=everything), format, everything=everything)
            case "csv":
                return to_csv(self.rows)
            case "json":
                return orjson.dumps(self.to_dict(), option=orjson.OPT_INDENT_2).decode() + "\n"
            case "html":
                document = self.document(everything=everything)
                return lay_out(document, format, everything=everything, plot=self.plot())
        raise UsageError(f"the format '{format}' is none of {', '.join(REPORT_FORMATS)}")

    def __str__(self) -> str:
        return self.render()
