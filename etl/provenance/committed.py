"""What a committed timing file timed, and its job at one commit or another."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from etl.commands.session import Session
from etl.core.models import (
    HISTORY,
    INFERRED,
    OTHER_SIZES,
    UNIT,
    Commit,
    Finding,
    Inputs,
    Job,
    Plan,
    Snapshot,
)
from etl.core.text import dated
from etl.fetch.history import FileVersion
from etl.provenance import plans
from etl.provenance.inference import Inference, Question, infer
from etl.provenance.lineage import Lineage
from etl.provenance.plans import Options
from etl.transform import values
from etl.transform.evidence import FEWEST_TIMINGS
from etl.transform.findings import repetition


class Provenance(NamedTuple):
    version: FileVersion
    original: FileVersion
    """Where its values first appeared."""
    measured: Commit | None
    timed: Snapshot
    """With no `timed_by`, only the earliest modules that it is known to have lain beside."""
    timed_by: str | None
    inference: Inference
    repeats: Finding | None
    notes: tuple[str, ...]


def trace(
    lineage: Lineage, version: FileVersion, options: Options, *, always: bool = False
) -> Provenance:
    releases, original = lineage.releases, lineage.original(version)
    assumed = releases.snapshot(original.commit)
    entries, modules = lineage.entries(version), releases.modules(assumed)
    question = Question(original.path.host, entries, options, assumed, modules, original.position)
    inference = infer(lineage, question, always=always)
    is_dated = original.commit.sha and not releases.source.is_cut_off(original.commit)
    timed_by: str | None
    if inference.fits and inference.fits.commit != assumed.commit:
        timed, timed_by = inference.fits, INFERRED
    else:
        timed, timed_by = assumed, HISTORY if _follows_modules(lineage, original) else None
    measured = original.commit if is_dated else None
    repeats = _repeats(lineage, version, original)
    return Provenance(
        version,
        original,
        measured,
        timed,
        timed_by,
        inference,
        repeats,
        _kept_entries(lineage, original),
    )


def job_at(
    session: Session, lineage: Lineage, snapshot: Snapshot, provenance: Provenance, options: Options
) -> Job:
    """A snapshot's file against that snapshot's modules, whichever it timed."""
    releases, history, version = lineage.releases, lineage.history, provenance.version
    position = version.position if version.commit == snapshot.commit else 0
    is_listed = history.commits[position] == snapshot.commit
    timed_modules = releases.modules(provenance.timed)
    plan = replace(
        plans.in_snapshot(releases, snapshot, version.path, options),
        files_present=len(snapshot.timings),
        files_written=len(history.written(position)) if is_listed else 0,
        stale=session.parsers.changed(timed_modules, releases.modules(snapshot)),
    )
    if provenance.timed_by == INFERRED and provenance.inference.other_sizes:
        plan = replace(plan, doubt=OTHER_SIZES)
    job = _job(lineage, plan, snapshot, provenance, version._replace(commit=snapshot.commit))
    if provenance.timed_by != INFERRED:
        return job
    backfill = session.command(
        "backfill", version.path.host, **options, ref=snapshot.commit.sha[:12]
    )
    return _with_inference(
        job, provenance, f"its rows are stale, and {backfill} loads it with those"
    )


def timed_job(session: Session, lineage: Lineage, provenance: Provenance, options: Options) -> Job:
    """The measurement under its version's name, against the modules that it timed."""
    version, original, timed = provenance.version, provenance.original, provenance.timed
    if version.path == original.path and timed.commit == original.commit:
        return job_at(session, lineage, timed, provenance._replace(version=original), options)
    plan = plans.named(
        plans.template(lineage.releases, timed, options), version.path, original.blob
    )
    plan = replace(
        plans.identified(plan, original.blob), stale=[], observed_at=original.commit.date
    )
    job = _job(lineage, plan, timed, provenance, original)
    job = job._replace(place=lineage.releases.place(version.path, version.commit))
    if provenance.timed_by != INFERRED:
        return job
    return _with_inference(job, provenance, "it is bound to those")


def _job(
    lineage: Lineage, plan: Plan, bound: Snapshot, provenance: Provenance, file: FileVersion
) -> Job:
    releases, measured, unit = lineage.releases, provenance.measured, provenance.inference.unit
    plan = replace(
        plan,
        sequence=releases.sequence(bound.commit),
        measured_commit=measured.sha if measured else None,
        measured_at=measured.date if measured else None,
        timed_commit=provenance.timed.commit.sha if provenance.timed_by else None,
        timed_by=provenance.timed_by,
        doubt=plan.doubt or (UNIT if unit else None),
    )
    inputs = Inputs(lineage.data(file), releases.modules(bound), releases.licence(bound))
    found = tuple(filter(None, (unit, provenance.repeats)))
    return Job(plan, inputs, releases.place(file.path, file.commit), found, provenance.notes)


def _with_inference(job: Job, provenance: Provenance, outcome: str) -> Job:
    inference = provenance.inference
    what = "other sizes" if inference.other_sizes else "other modules"
    message = (
        f"inferred to have timed {what} than it was committed with, those of "
        f"{dated(provenance.timed.commit)}: {inference.evidence}; {outcome}"
    )
    if inference.other_sizes:
        return job._replace(findings=(Finding(OTHER_SIZES, [], message), *job.findings))
    return job._replace(notes=(message, *job.notes))


def _follows_modules(lineage: Lineage, version: FileVersion) -> bool:
    """Timings that arrive with the first modules were copied, from who knows which commit."""
    releases = lineage.releases
    if any(releases.snapshot(c).modules for c in lineage.history.before(version.position)):
        return True
    return any(
        releases.snapshot(releases.source.resolve(p)).modules for p in version.commit.parents
    )


def _kept_entries(lineage: Lineage, version: FileVersion) -> tuple[str, ...]:
    """Provenance is of a whole file, so one that was only partly timed again is pointed out."""
    history = lineage.history
    own = Counter(entry.values for entry in lineage.entries(version) if entry.mean)
    for commit in history.before(version.position) if own.total() >= FEWEST_TIMINGS else ():
        if blob := history.timings(commit).get(version.path):
            before = lineage.entries(version._replace(commit=commit, blob=blob))
            kept = (own & Counter(entry.values for entry in before)).total()
            if kept * 2 > own.total():
                return (
                    f"{kept:,} of its {own.total():,} timings are as they were at "
                    f"{commit.sha[:7]}; they count as measured anew, but may be older",
                )
    return ()


def _repeats(lineage: Lineage, version: FileVersion, original: FileVersion) -> Finding | None:
    """Of two equal files in one commit, the later by name repeats the earlier."""
    other = (
        original if original.path != version.path else next(_containing(lineage, original), None)
    )
    if other is None:
        return None
    return repetition(lineage.releases.place(other.path, other.commit))


def _containing(lineage: Lineage, version: FileVersion) -> Iterator[FileVersion]:
    """Equal files of its commit, and larger ones of its host, such as a shard was merged into."""
    history = lineage.history
    written = [each for each in history.written(version.position) if each.path < version.path]
    siblings = [
        version._replace(path=path, blob=blob)
        for path, blob in history.timings(version.commit).items()
        if path.host == version.path.host and path != version.path
    ]
    lineage.prefetch([*written, *siblings])
    yield from lineage.equal(version, written)
    own = lineage.entries(version)
    for sibling in siblings:
        if len(theirs := lineage.entries(sibling)) > len(own) and values.is_within(own, theirs):
            yield sibling
