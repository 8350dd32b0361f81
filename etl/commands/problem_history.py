"""Every stored measurement of one problem, by version of its module."""

import re
from collections.abc import Iterator
from itertools import pairwise

from etl.commands.queries import notices
from etl.core.models import Blob
from etl.core.text import problem_number, problem_order, some
from etl.errors import UnknownNameError
from etl.load.table import Part, Table, TableRow
from etl.results import ProblemHistory, ProblemVersion


def matching_paths(table: Table, parts: list[Part], name: str) -> set[str]:
    """All the names of the one problem that is meant, or none. A rename keeps level and number."""
    paths = {row.path for part in parts for row in table.stored(part)}
    level, _, wanted = name.lower().removesuffix(".py").removeprefix("kernelbench/").rpartition("/")
    stems = {
        path: path.partition("/")[2].lower().removesuffix(".py")
        for path in paths
        if level in ("", path.partition("/")[0].lower())
    }
    if wanted.isdecimal():
        found = [path for path, stem in stems.items() if problem_number(stem) == int(wanted)]
    else:
        found = [path for path, stem in stems.items() if stem.rstrip("_") == wanted.rstrip("_")]
        found = found or [path for path, stem in stems.items() if wanted and wanted in stem]
    meant = set(map(_identity, found))
    if len(meant) > 1:
        ordered = sorted(found, key=lambda path: problem_order(*path.split("/", 1)))
        raise UnknownNameError(f"'{name}' is ambiguous: {some(ordered, 30)}")
    return {path for path in paths if _identity(path) in meant}


def problem_history(table: Table, parts: list[Part], paths: set[str]) -> ProblemHistory:
    found = [row for part in parts for row in table.rows(part, paths)]
    found.sort(key=lambda row: (row.batch.measured_at or "", row.batch.host, row.batch.mode))
    grouped: dict[tuple[str, str | None], list[TableRow]] = {}
    modules: list[Blob] = []
    for row in found:
        module = table.timed_modules(row.batch).get(row.stored.path)
        if module:
            modules.append(module)
        alike = (seen.id for seen in modules if table.parsers.same(seen, module))
        code = next(alike, row.batch.timed_commit)
        grouped.setdefault((row.stored.path, code), []).append(row)
    versions = [_version(table, n, rows) for n, rows in enumerate(grouped.values(), 1)]
    for before, after in pairwise(versions):
        after["changes"] = list(_changes(before, after))
    rows = [
        row.to_dict() | {"version": number}
        for number, group in enumerate(grouped.values(), 1)
        for row in group
    ]
    warnings = notices(table.store, (row.batch for row in found))
    return ProblemHistory(versions[-1]["problem"], versions, rows, warnings)


def _identity(path: str) -> tuple[str, object]:
    level, _, problem = path.partition("/")
    number = problem_number(problem)
    return level, problem if number is None else number


def _version(table: Table, number: int, rows: list[TableRow]) -> ProblemVersion:
    batch, path = rows[0].batch, rows[0].stored.path
    return {
        "version": number,
        "problem": path,
        "commit": None if path in batch.uncommitted else batch.timed_commit or batch.commit,
        "shapes": table.parsers.shapes(table.timed_modules(batch).get(path)),
        "current": any(row.current for row in rows),
        "changes": [],
    }


def _changes(before: ProblemVersion, after: ProblemVersion) -> Iterator[str]:
    if renamed := before["problem"] != after["problem"]:
        yield "renamed"
    sizes = [re.sub(r" [a-z]\w+", "", version["shapes"] or "") for version in (before, after)]
    if all(sizes) and sizes[0] != sizes[1]:
        yield "resized"
    elif not renamed:
        yield "edited"
