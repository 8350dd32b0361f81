"""Chooses a document's layout. Only HTML loads anything heavy."""

from etl.errors import KbetlError
from etl.reports.document import Curves, Document, Plot
from etl.reports.markdown import to_markdown
from etl.reports.terminal import to_text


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
