"""A problem's page: how long does it take, and on what?"""

from collections import defaultdict
from typing import NamedTuple

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers.python import PythonLexer

from etl.baselines.standing import CURRENT
from etl.core.models import Blob
from etl.core.problem_path import name_of
from etl.exports.columns import TableRow
from etl.exports.problem_history import changes_between
from etl.pages.catalogue import Catalogue, ListedProblem
from etl.pages.chart import Chart, draw_chart
from etl.pages.publisher import Publisher
from etl.transform.names import are_unrelated
from etl.transform.outputs import is_constant
from etl.transform.syntax import changed_lines

_LEXER, _FORMATTER = PythonLexer(tabsize=4), HtmlFormatter(nowrap=True)


class _TodaysVersion(NamedTuple):
    shapes: str | None
    code: Markup | None
    is_constant: bool
    first_timed: TableRow | None
    chart: Chart | None
    current: list[TableRow]
    others: list[TableRow]
    """Its timings that are doubted, or only assumed to be of it."""


class _OtherVersion(NamedTuple):
    """A version that is not today's."""

    names: list[str]
    shapes: str | None
    first_timed: TableRow | None
    changes: list[str]
    """How today's version differs from it, in the words of `show`."""
    other_problem: str | None
    """Its path, if its name shows that another problem had this number."""
    changed_lines: list[str]
    """The lines that make today's version of it."""
    code: Markup | None
    """Only for a problem that today lacks."""
    timings: list[TableRow]


def publish_problem(publisher: Publisher, problem: ListedProblem) -> None:
    """Write a problem's page, with today's version first and then the others, newest first."""
    catalogue = publisher.catalogue
    by_version = defaultdict(list)
    unknown = []
    for row in problem.timings:
        if row.stored.problem_version:
            by_version[row.stored.problem_version].append(row)
        else:
            unknown.append(row)
    todays = [_todays_version(catalogue, each, by_version.pop(each, [])) for each in problem.todays]
    others = [_other_version(catalogue, problem, each, rows) for each, rows in by_version.items()]
    publisher.page(
        "problem.html",
        problem.address,
        problem=problem,
        versions=todays,
        others=others,
        unknown=unknown,
    )


def _todays_version(catalogue: Catalogue, version: str, rows: list[TableRow]) -> _TodaysVersion:
    module, parsers = catalogue.modules.get(version), catalogue.table.parsers
    current = _fastest_first([row for row in rows if row.standing.mark == CURRENT])
    return _TodaysVersion(
        shapes=parsers.shapes(module),
        code=_highlighted(module),
        is_constant=is_constant(version),
        first_timed=_first_timed(rows),
        chart=draw_chart(current, parsers.known_facts(module)) if current else None,
        current=current,
        others=[row for row in rows if row.standing.mark != CURRENT],
    )


def _other_version(
    catalogue: Catalogue, problem: ListedProblem, version: str, rows: list[TableRow]
) -> _OtherVersion:
    parsers, path = catalogue.table.parsers, rows[0].stored.path
    module = catalogue.modules.get(version)
    today = catalogue.modules.get(problem.todays[0]) if problem.todays else None
    shapes, changes, lines = parsers.shapes(module), [], []
    if module and module.data and today and today.data:
        changes = changes_between((path, shapes), (problem.path, parsers.shapes(today)))
        lines = changed_lines(module.data, today.data)
    is_other_problem = are_unrelated(name_of(path), name_of(problem.path))
    return _OtherVersion(
        names=sorted({row.stored.problem for row in rows}),
        shapes=shapes,
        first_timed=_first_timed(rows),
        # A version is another for its code, and never for its name alone.
        changes=[*changes, "edited"] if changes == ["renamed"] else changes,
        other_problem=path if is_other_problem else None,
        changed_lines=lines,
        code=_highlighted(module) if is_other_problem or not today else None,
        timings=rows,
    )


def _first_timed(rows: list[TableRow]) -> TableRow | None:
    dated = [row for row in rows if row.batch.measured_at]
    return min(dated, key=lambda row: row.batch.measured_at or "", default=None)


def _fastest_first(rows: list[TableRow]) -> list[TableRow]:
    return sorted(rows, key=lambda row: row.stored.mean_ns or 0)


def _highlighted(module: Blob | None) -> Markup | None:
    if module is None or module.data is None:
        return None
    code = module.data.decode("utf-8-sig", "replace")
    return Markup(highlight(code, _LEXER, _FORMATTER))
