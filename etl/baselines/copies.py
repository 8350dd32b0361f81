"""Tells a copy from its original: most of a copy's timings are identical to another owner's."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

from etl.baselines.files import BaselineFile, fingerprint
from etl.core.binding import TreeKey
from etl.core.models import FILE


def with_copies_marked(files: Iterable[BaselineFile]) -> list[BaselineFile]:
    """Give each copy among these files to its original, and keep their order."""
    listed = list(files)
    marked: dict[BaselineFile, BaselineFile] = {}
    by_owner: dict[TreeKey, list[BaselineFile]] = defaultdict(list)
    for file in sorted(listed, key=_seniority):
        others = (
            files
            for owner, files in by_owner.items()
            if file.batch.origin == FILE or owner != file.owner
        )
        marked[file] = marked_if_copy(file, chain.from_iterable(others))
        by_owner[file.owner].append(marked[file])
    return [marked[file] for file in listed]


def marked_if_copy(file: BaselineFile, others: Iterable[BaselineFile]) -> BaselineFile:
    """Give a file to the one that has most of its timings, if that has over half of them."""

    def shared(other: BaselineFile) -> int:
        return len(file.fingerprints & other.fingerprints)

    seniors = sorted((each for each in others if _may_be_original(each, file)), key=_seniority)
    original = max(seniors, key=shared, default=None)
    if original is None or shared(original) * 2 <= len(file.fingerprints):
        return file
    copy = replace(
        file,
        original=original,
        owner=original.owner,
        host=original.host,
        mode=original.mode,
        is_own=False,
        is_lead=original.is_lead,
        is_withdrawn=file.is_withdrawn or original.is_withdrawn,
    )
    return _with_versions_of(original, copy) if file.claim else copy


def _may_be_original(other: BaselineFile, file: BaselineFile) -> bool:
    if other.original or other.claim or other.is_superseded:
        return False
    if file.claim or (file.batch.origin == FILE and other.batch.origin != FILE):
        return True
    # A host that times some problems again has not copied itself.
    return other.owner != file.owner and _seniority(other) < _seniority(file)


def _seniority(file: BaselineFile) -> tuple[object, ...]:
    """Order files as originals: the lead's, then other published ones by date, then a user's."""
    is_users = file.batch.origin == FILE
    return bool(file.claim), is_users, not file.is_lead, file.batch.measured_at or "", file.owner


def _with_versions_of(original: BaselineFile, copy: BaselineFile) -> BaselineFile:
    """Take from the original what each of its timings timed, whatever the copy claims."""
    theirs = {fingerprint(row): row for row in original.rows if row.mean_ns}
    provenance = copy.batch.provenance
    rows, timed = [], dict(provenance.exceptions)
    for row in copy.rows:
        same = theirs.get(fingerprint(row))
        if same:
            timed[row.path] = original.batch.provenance.timed_of(same.path)
            row = row._replace(problem_version=same.problem_version, doubt=same.doubt)
        rows.append(row)
    binding = replace(copy.batch.binding, provenance=replace(provenance, exceptions=timed))
    return replace(copy, batch=replace(copy.batch, binding=binding), read_rows=lambda: rows)
