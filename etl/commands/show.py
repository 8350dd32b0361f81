"""Show: finds one run by external id, name or digest prefix, or else a problem."""

import re
from dataclasses import replace
from typing import NamedTuple

from etl.core import defaults
from etl.core.batch import Batch
from etl.core.licence import licence_name
from etl.core.models import FAILED, PASSED, AnyPath
from etl.core.modes import full_mode, usual_mode
from etl.core.rows import StoredRow
from etl.core.text import match_name, names_like, some
from etl.core.today import name_origin
from etl.errors import UnknownNameError, UsageError
from etl.exports.problem_history import TimingFilters, matching_paths, problem_history
from etl.exports.row_table import RowTable
from etl.exports.submission import stored_run
from etl.results import ProblemHistory, Run
from etl.store.notices import table_notices
from etl.store.selection import Filters, select
from etl.store.store import Store
from etl.store.table import Part, Table

_SHORTEST_DECIMAL_DIGEST = 4


class _FoundRun(NamedTuple):
    batch: Batch
    row: StoredRow


def show(
    name: str,
    *,
    store: AnyPath = defaults.STORE,
    commit: str | None = None,
    origin: str | None = None,
    gpu: str | None = None,
    mode: str | None = None,
    current: bool = False,
) -> Run | ProblemHistory:
    """Find one run, by external id, name or digest prefix, or every measurement of a problem."""
    wanted = TimingFilters(gpu, mode, current)
    filters = Filters([origin] if origin else (), commits=[commit] if commit else ())
    table = Table(Store.existing(store))
    table.remember_all_rows()
    everything = list(table.store.batches.values())
    chosen = select(everything, filters)
    # A problem's number alone is also the start of some digest.
    is_number = name.isdecimal() and len(name) < _SHORTEST_DECIMAL_DIGEST
    runs = [] if is_number else _find_runs(table, chosen if any(filters) else everything, name)
    if runs and any(wanted):
        raise UsageError(
            f"'{name}' names one timing. Pass --gpu, --mode and --current only with a problem."
        )
    if runs:
        return _newest_run(table, name, runs)
    rows = RowTable(table)
    parts = rows.parts(chosen, distinct=True)
    paths = matching_paths(table, parts, name)
    if paths:
        return problem_history(rows, parts, paths, wanted)
    raise UnknownNameError(
        f"The store has no problem or timing called '{name}'. Name a problem as level1/19 or "
        "19_ReLU. Name a timing as HOST/MODE/LEVEL/PROBLEM, or by the start of its digest."
    )


def _newest_run(table: Table, name: str, found: list[_FoundRun]) -> Run:
    store = table.store
    found.sort(key=lambda each: each.batch.age, reverse=True)
    passed = [each for each in found if each.row.status == PASSED]
    if not passed:
        raise UnknownNameError(f"'{name}' has no timing. {_why_no_run(found[0])}")
    if passed[0].row.doubt:
        # The same measurement may be stored too with the modules that it timed.
        keys = table.keys(passed[0].batch)
        passed.sort(key=lambda each: table.keys(each.batch) != keys or bool(each.row.doubt))
    (batch, row), *others = passed
    warnings = table_notices(table, [batch])
    newest = next(each for each in found if each.batch.origin == batch.origin)
    if not newest.row.run_digest and _moment(newest.batch) > _moment(batch):
        warnings.append(f"A newer file has no timing of this problem. {_why_no_run(newest)}")
    (line,) = RowTable(table).rows(Part(batch, paths=frozenset([row.path])))
    return replace(
        stored_run(line, store.manifests(batch)),
        others=[{**o.batch.summary(), "run_digest": o.row.run_digest or ""} for o in others],
        licence=licence_name(store.timings_licence(batch)),
        todays=table.todays.summaries([batch]),
        warnings=warnings,
    )


def _moment(batch: Batch) -> tuple[tuple[str, int], str]:
    return batch.tree.release, batch.timing_file.observed_at


def _why_no_run(found: _FoundRun) -> str:
    batch, row = found
    outcome = "failed" if row.status == FAILED else "was rejected"
    return f"In {batch.label} from {name_origin(batch.origin)}, the entry {outcome} ({row.reason})."


def _find_runs(table: Table, batches: list[Batch], name: str) -> list[_FoundRun]:
    if "/" in name:
        return _find_by_external_id(table, batches, name)
    runs = (_FoundRun(batch, row) for batch in batches for row in table.rows(batch))
    prefix = "sha256:" + name.lower().removeprefix("sha256:")
    if not re.fullmatch(r"sha256:[0-9a-f]+", prefix):
        return [run for run in runs if run.row.run_name == name]
    found = [run for run in runs if (run.row.run_digest or "").startswith(prefix)]
    digests = sorted({(run.row.run_digest or "").removeprefix("sha256:")[:12] for run in found})
    if len(digests) > 1:
        raise UnknownNameError(
            f"The digest '{name}' is ambiguous: {some(digests)}. Give more digits."
        )
    return found


def _find_by_external_id(table: Table, batches: list[Batch], external_id: str) -> list[_FoundRun]:
    written_host, _, rest = external_id.partition("/")
    hosts = names_like(written_host, (batch.host for batch in batches))
    if not hosts:
        return []
    host = match_name("host", written_host, hosts)
    mode, _, path = rest.partition("/")
    return [
        _FoundRun(batch, row)
        for batch in batches
        if batch.host == host and usual_mode(batch.mode) in (mode, full_mode(mode))
        for row in table.rows(batch)
        if row.path in (path, f"{path}.py")
    ]
