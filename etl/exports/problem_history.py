"""Every stored measurement of one problem, by version of its module."""

import re
from itertools import pairwise
from typing import NamedTuple

from etl.core.models import Json
from etl.core.modes import EAGER, modes_named
from etl.core.problem_path import level_and_number, level_of, name_of, path_order, problem_number
from etl.core.text import some
from etl.errors import UnknownNameError
from etl.exports.columns import TableRow
from etl.exports.row_table import RowTable
from etl.results import ProblemHistory, ProblemVersion
from etl.store.notices import table_notices
from etl.store.table import Part, Table
from etl.transform.gpu_names import gpus_named

_DTYPE = r" [a-z]\w+"


class TimingFilters(NamedTuple):
    """Which of a problem's timings are wanted."""

    gpu: str | None = None
    mode: str | None = None
    current: bool = False


def matching_paths(table: Table, parts: list[Part], name: str) -> set[str]:
    """Find all the names of the one problem that is meant. A rename keeps level and number."""
    paths = {row.path for part in parts for row in table.stored(part)}
    found = _paths_named(paths, name)
    meant = {_identity(path) for path in found}
    if len(meant) > 1:
        ordered = sorted(found, key=path_order)
        raise UnknownNameError(f"'{name}' is ambiguous: {some(ordered, 30)}")
    return {path for path in paths if _identity(path) in meant}


def problem_history(
    row_table: RowTable, parts: list[Part], paths: set[str], wanted: TimingFilters
) -> ProblemHistory:
    """Group a problem's measurements by the version that they timed, oldest first."""
    table, parts = row_table.table, [part._replace(paths=frozenset(paths)) for part in parts]
    found = [row for part in parts if table.stored(part) for row in row_table.rows(part)]
    found.sort(key=lambda row: (row.batch.measured_at or "", row.batch.host, row.batch.mode))
    groups: dict[tuple[str, str | None], list[TableRow]] = {}
    for row in found:
        # Where the version is not known, the commit that was timed stands in.
        code = row.stored.problem_version or row.timed.commit
        groups.setdefault((row.stored.path, code), []).append(row)
    versions, lines = [], []
    for number, rows in enumerate(groups.values(), 1):
        versions.append(_describe_version(table, number, rows))
        kept = (row for row in rows if row.standing.holds or not wanted.current)
        lines += [row.to_dict() | {"version": number} for row in kept]
    for before, after in pairwise(versions):
        after["changes"] = changes_between(
            (before["problem"], before["shapes"]), (after["problem"], after["shapes"])
        )
    batches = [row.batch for row in found]
    warnings = table_notices(table, batches)
    problem = versions[-1]["problem"]
    # Filtered last, so that a version has the same number under any filter.
    lines = _filtered(lines, wanted, {batch.mode for batch in table.store.batches.values()})
    shown = {line["version"] for line in lines}
    versions = [version for version in versions if version["version"] in shown]
    todays = table.todays.summaries(batches)
    return ProblemHistory(
        problem=problem, versions=versions, rows=lines, todays=todays, warnings=warnings
    )


def _filtered(lines: list[Json], wanted: TimingFilters, modes: set[str]) -> list[Json]:
    if wanted.gpu is not None:
        gpus = gpus_named(wanted.gpu, (line["hardware"] for line in lines if line["hardware"]))
        lines = [line for line in lines if line["hardware"] in gpus]
    if wanted.mode is not None:
        keys = modes_named(wanted.mode, modes | {EAGER})
        lines = [line for line in lines if line["mode"] in keys]
    return lines


def _paths_named(paths: set[str], name: str) -> list[str]:
    """Match a number, else a whole name, else a part of one; each with or without its level."""
    written = name.lower().removesuffix(".py").removeprefix("kernelbench/")
    wanted_level, _, wanted = written.rpartition("/")
    stems = {}
    for path in paths:
        if wanted_level in ("", level_of(path).lower()):
            stems[path] = name_of(path).lower().removesuffix(".py")
    if wanted.isdecimal():
        return [path for path, stem in stems.items() if problem_number(stem) == int(wanted)]
    whole = [path for path, stem in stems.items() if stem.rstrip("_") == wanted.rstrip("_")]
    return whole or [path for path, stem in stems.items() if wanted and wanted in stem]


def _identity(path: str) -> object:
    return level_and_number(path) or path


def _describe_version(table: Table, number: int, rows: list[TableRow]) -> ProblemVersion:
    first = rows[0]
    batch, path = first.batch, first.stored.path
    is_committed = path not in batch.tree.uncommitted
    return {
        "version": number,
        "problem": path,
        "commit": (first.timed.commit or batch.commit) if is_committed else None,
        "shapes": table.parsers.shapes(table.timed_modules(batch).get(path)),
        "current": any(row.standing.current for row in rows),
        "changes": [],
        "problem_version": first.stored.problem_version,
    }


def changes_between(old: tuple[str, str | None], new: tuple[str, str | None]) -> list[str]:
    """Say how two versions of a problem differ, each given as its path and its shapes."""
    (old_path, old_shapes), (new_path, new_shapes) = old, new
    changes = [] if old_path == new_path else ["renamed"]
    old_sizes, new_sizes = (
        re.sub(_DTYPE, "", old_shapes or ""),
        re.sub(_DTYPE, "", new_shapes or ""),
    )
    if old_sizes and new_sizes and old_sizes != new_sizes:
        changes.append("resized")
    return changes or ["edited"]
