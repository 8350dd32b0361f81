"""Finds one run by external id, name or digest prefix, or else a problem."""

import re

from etl.commands.problem_history import matching_paths, problem_history
from etl.commands.queries import notices
from etl.core.models import PASSED, Batch, StoredRow
from etl.core.modes import full_mode
from etl.core.text import match_name, names_like, some
from etl.errors import UnknownNameError
from etl.load.export import record
from etl.load.selection import Filters, select
from etl.load.store import Store
from etl.load.table import Part, Table
from etl.results import ProblemHistory, Run

_SHORTEST_DECIMAL_DIGEST = 4


def show(store: Store, wanted: str, commit: str | None, origin: str | None) -> Run | ProblemHistory:
    filters = Filters([origin] if origin else (), commits=[commit] if commit else ())
    table, batches = Table(store), list(store.batches.values())
    # A problem's number alone is also the start of some digest.
    is_number = wanted.isdecimal() and len(wanted) < _SHORTEST_DECIMAL_DIGEST
    if not is_number and (
        found := _matches(store, select(batches, filters) if any(filters) else batches, wanted)
    ):
        return _run(table, wanted, found)
    parts = table.parts(select(batches, filters), distinct=True)
    if paths := matching_paths(table, parts, wanted):
        return problem_history(table, parts, paths)
    raise UnknownNameError(
        f"the store has no run '{wanted}', and no such problem; give a problem as level1/19 or "
        "19_ReLU, or a run as HOST/MODE/LEVEL/PROBLEM, by its name or by the start of its digest"
    )


def _run(table: Table, wanted: str, found: list[tuple[Batch, StoredRow]]) -> Run:
    store = table.store
    found.sort(key=lambda pair: pair[0].age, reverse=True)
    passed = [pair for pair in found if pair[1].status == PASSED]
    if not passed:
        raise UnknownNameError(f"'{wanted}' has no run: {_without_run(*found[0])}")
    if _is_doubted(table, *passed[0]):
        key = table.keys(passed[0][0])
        passed.sort(key=lambda pair: table.keys(pair[0]) != key or _is_doubted(table, *pair))
    batch, row = passed[0]
    newer = next(pair for pair in found if pair[0].origin == batch.origin)
    warnings = notices(store, [batch])
    if not newer[1].run_digest and newer[0].age[:2] > batch.age[:2]:
        warnings.append(f"a newer batch has no such run: {_without_run(*newer)}")
    manifests, digest = store.manifests(batch), row.run_digest or ""
    spec = manifests[digest]["spec"]
    workload = manifests[spec["workloadDigest"]]
    return Run(
        table.rows(Part(batch), {row.path})[0].to_dict(),
        record(manifests, digest),
        workload,
        manifests[workload["spec"]["operationSpecDigest"]],
        manifests[spec["implementationDigest"]],
        [{**other.summary(), "run_digest": its.run_digest or ""} for other, its in passed[1:]],
        warnings,
    )


def _is_doubted(table: Table, batch: Batch, row: StoredRow) -> bool:
    """The same measurement may be stored too with the modules that it timed."""
    return any(each.doubt for each in table.stored(Part(batch)) if each.path == row.path)


def _without_run(batch: Batch, row: StoredRow) -> str:
    return f"in {batch.label} from {batch.origin} it is {row.status} ({row.reason})"


def _matches(store: Store, batches: list[Batch], wanted: str) -> list[tuple[Batch, StoredRow]]:
    host, slash, rest = wanted.partition("/")
    if slash:
        if not (hosts := names_like(host, (batch.host for batch in batches))):
            return []
        host = match_name("host", host, hosts)
        mode, _, path = rest.partition("/")
        return [
            (batch, row)
            for batch in batches
            if batch.host == host and batch.mode in (mode, full_mode(mode))
            for row in store.rows(batch)
            if row.path in (path, f"{path}.py")
        ]
    prefix = "sha256:" + wanted.lower().removeprefix("sha256:")
    by_digest = re.fullmatch(r"sha256:[0-9a-f]+", prefix) is not None
    found = [
        (batch, row)
        for batch in batches
        for row in store.rows(batch)
        if row.run_digest
        and (row.run_digest.startswith(prefix) if by_digest else row.run_name == wanted)
    ]
    digests = sorted({(row.run_digest or "")[7:19] for _, row in found})
    if by_digest and len(digests) > 1:
        raise UnknownNameError(f"digest '{wanted}' is ambiguous: {some(digests)}")
    return found
