"""A problem's page: how long does it take, and on what?"""

from collections import defaultdict
from typing import NamedTuple

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.python import PythonLexer

from etl.core.models import Blob
from etl.pages.catalogue import Catalogue, ListedProblem
from etl.pages.chart import Chart, draw_chart
from etl.pages.publisher import Publisher
from etl.provenance.standing import CURRENT
from etl.store.columns import TableRow
from etl.transform.syntax import changed_lines

_LEXER, _FORMATTER = PythonLexer(tabsize=4), HtmlFormatter(nowrap=True)


class _TodaysVersion(NamedTuple):
    shapes: str | None
    code: Markup | None
    chart: Chart | None
    current: list[TableRow]
    others: list[TableRow]
    """Its timings that are doubted, or only assumed to be of it."""


class _OtherVersion(NamedTuple):
    """A version that is not today's. The timings of unknown versions are one without an `id`."""

    id: str | None
    names: list[str]
    shapes: str | None
    changes: list[str]
    """The lines that make today's version of it."""
    code: Markup | None
    """Only for a problem that today lacks."""
    timings: list[TableRow]


def publish_problem(publisher: Publisher, problem: ListedProblem) -> None:
    """Write a problem's page, with today's version first and then the others, newest first."""
    catalogue = publisher.catalogue
    by_version = defaultdict(list)
    for row in problem.timings:
        by_version[row.stored.problem_version].append(row)
    todays = [_todays_version(catalogue, each, by_version.pop(each, [])) for each in problem.todays]
    today = catalogue.modules.get(problem.todays[0]) if problem.todays else None
    others = [_other_version(catalogue, each, rows, today) for each, rows in by_version.items()]
    publisher.page("problem.html", problem.address, problem=problem, versions=todays, others=others)


def _todays_version(catalogue: Catalogue, version: str, rows: list[TableRow]) -> _TodaysVersion:
    module, parsers = catalogue.modules.get(version), catalogue.table.parsers
    current = _fastest_first([row for row in rows if row.standing.mark == CURRENT])
    return _TodaysVersion(
        shapes=parsers.shapes(module),
        code=_highlighted(module),
        chart=draw_chart(current, parsers.known_facts(module)) if current else None,
        current=current,
        others=[row for row in rows if row.standing.mark != CURRENT],
    )


def _other_version(
    catalogue: Catalogue, version: str | None, rows: list[TableRow], today: Blob | None
) -> _OtherVersion:
    module = catalogue.modules.get(version) if version else None
    changes = []
    if module and module.data and today and today.data:
        changes = changed_lines(module.data, today.data)
    return _OtherVersion(
        id=version,
        names=sorted({row.stored.problem for row in rows}),
        shapes=catalogue.table.parsers.shapes(module),
        changes=changes,
        code=None if today else _highlighted(module),
        timings=rows,
    )


def _fastest_first(rows: list[TableRow]) -> list[TableRow]:
    return sorted(rows, key=lambda row: row.stored.mean_ns or 0)


def _highlighted(module: Blob | None) -> Markup | None:
    if module is None or module.data is None:
        return None
    code = module.data.decode("utf-8-sig", "replace")
    return Markup(highlight(code, _LEXER, _FORMATTER))
