"""Finds the baselines for a file of results, and refuses those that it cannot be divided by."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from etl.analysis.score_lines import Baseline, speedups
from etl.commands import resolve
from etl.commands.check import is_same_generation, todays_modules
from etl.commands.checkouts import uncommitted_files
from etl.commands.resolve import Asked, Name, Named
from etl.commands.session import Session
from etl.core.models import SAMPLE, Problem, Result, TimingSet
from etl.core.modes import COMPILED, EAGER, file_mode
from etl.core.text import commonest, some, well_formed
from etl.errors import MismatchError, TryLaterError, UnknownNameError
from etl.fetch.folder import read_json_file
from etl.fetch.sample import NOTICE_SENTENCE, sample_results
from etl.provenance.own_file import read_own_file
from etl.reports.score import ScoreReport
from etl.transform import mismatch
from etl.transform.findings import findings
from etl.transform.results import read_results


class Scoring(NamedTuple):
    level: str
    thresholds: Sequence[float]
    sample: int
    force: bool


class _Candidate(NamedTuple):
    baseline: Baseline
    mismatches: list[str]
    warnings: list[str]
    measurement: str | None


def score(
    session: Session, path: Path, names: Sequence[Name], asked: Asked, how: Scoring
) -> ScoreReport:
    place = well_formed(str(path))
    is_sample = place == SAMPLE and not path.is_file()
    data = read_json_file(sample_results() if is_sample else path)
    results, warnings = read_results(data, place, how.sample)
    warnings += [NOTICE_SENTENCE] * is_sample
    if names:
        named = [each for name in names for each in _named(session, name, asked)]
        candidates = [_candidate(session, each, results, how.level) for each in named]
    else:
        candidates = _fitting(session, results, asked, how.level)
        warnings.append("No --baseline was given, so every one of this GPU that fits is used.")
    for baseline, *_ in candidates:
        if not baseline.rows:
            raise UnknownNameError(f"{baseline.label} has no problems of {how.level}")
    causes = [f"{c.baseline.label}: {'; '.join(c.mismatches)}" for c in candidates if c.mismatches]
    if causes and not how.force:
        raise MismatchError(
            f"no score, since it would mislead. {'. '.join(causes)}. --force gives one"
        )
    warnings += [warning for each in candidates for warning in each.warnings]
    baselines = [each.baseline for each in candidates]
    return ScoreReport(
        place, how.level, results, baselines, how.thresholds, causes, list(dict.fromkeys(warnings))
    )


def _named(session: Session, name: Name, asked: Asked) -> list[Named]:
    """A user's own file is worth dividing by even where no source can vouch for its sizes."""
    files = resolve.own_files(session, name, asked)
    if not files:
        return resolve.resolve(session, name, asked)
    try:
        (named,) = resolve.bound(session, files, asked)
        if any(row.module for row in named.timings(session).rows):
            return [named]
        cause = "the source has none of its problems"
    except TryLaterError as error:
        cause = str(error)
    named = resolve.plain(files[0])
    job = named.job._replace(notes=(f"its sizes and timings were not checked: {cause}",))
    return [named._replace(job=job._replace(plan=replace(job.plan, options=asked.options)))]


def _fitting(
    session: Session, results: Mapping[int, Result], asked: Asked, level: str
) -> list[_Candidate]:
    gpu = commonest(result.hardware for result in results.values())
    if gpu is None:
        raise UnknownNameError(
            "the results name no GPU, so no baseline can be chosen; pass --baseline"
        )
    fitting: dict[object, _Candidate] = {}
    others, taken = set(), set()
    for named in _of_gpu(session, gpu, asked):
        plan = named.job.plan
        if (plan.origin, plan.host, plan.mode) not in taken:
            candidate = _candidate(session, named, results, level)
            if candidate.mismatches:
                others.add(plan.host)
            elif candidate.baseline.rows:
                taken.add((plan.origin, plan.host, plan.mode))
                fitting.setdefault(candidate.measurement, candidate)
    if not fitting:
        timed_others = f" ({some(sorted(others))} timed other sizes, or is doubted)" * bool(others)
        raise UnknownNameError(
            f"neither the source nor the store has a baseline of these problems on {gpu}"
            f"{timed_others}. To make one, run KernelBench's scripts/generate_baseline_time.py on "
            "that GPU, and pass the file that it writes under results/timing/ as --baseline"
        )
    return sorted(fitting.values(), key=lambda each: each.baseline.label)


def _of_gpu(session: Session, gpu: str, asked: Asked) -> Iterator[Named]:
    """The source's, newest first, then those uncommitted in its work tree, then the store's."""
    lineage = session.lineage(asked.ref)
    last = lineage.history.last_versions()
    versions = [*last.values(), *(v for v in lineage.history.versions() if v != last.get(v.path))]
    versions = [
        version for version in versions if file_mode(version.path.file) in (EAGER, COMPILED)
    ]
    lineage.prefetch(versions)
    for version in versions:
        if mismatch.is_same_gpu(gpu, commonest(e.hardware for e in lineage.entries(version))):
            yield resolve.published(session, lineage, version, asked)
    for path in uncommitted_files(session, session.tip.commit):
        if file_mode(path.name) in (EAGER, COMPILED):
            file = read_own_file(session, path)
            if mismatch.is_same_gpu(gpu, commonest(entry.hardware for entry in file.entries)):
                yield from resolve.bound(session, [file], asked)
    hosts = defaultdict(list)
    for batch in session.store.batches.values():
        if batch.mode in (EAGER, COMPILED) and batch.origin != SAMPLE:
            hosts[batch.origin, batch.root, batch.host, batch.mode].append(batch)
    for batches in hosts.values():
        named = resolve.stored(session, batches)
        rows = named.timings(session).rows
        if mismatch.is_same_gpu(gpu, commonest(row.entry.hardware for row in rows)):
            yield named


def _candidate(
    session: Session, named: Named, results: Mapping[int, Result], level: str
) -> _Candidate:
    timings = _with_later_edits(session, named).timings(session)
    rows = [row for row in timings.rows if row.entry.level == level]
    gpu = commonest(row.entry.hardware for row in rows)
    baseline = Baseline(named.label, timings.plan, gpu, rows, mismatch.too_fast(results, rows))
    own_gpu = commonest(result.hardware for result in results.values())
    warnings = named.cautions(timings)
    warnings += [f"{named.label}: {f.message}" for f in findings(timings) if f.is_alarm]
    causes = []
    if not (gpu and own_gpu):
        warnings.append(f"{named.label}: it or the results name no GPU, so that was not checked")
    elif not mismatch.is_same_gpu(gpu, own_gpu):
        causes.append(f"it was timed on {gpu}, and the results on {own_gpu}")
    later = _later_generation(session, named, timings)
    ratios = list(speedups(results, rows).values())
    if timings.plan.doubt:
        causes.append(f"all of it is doubted ({timings.plan.doubt}), as a check of it explains")
    elif cause := mismatch.other_sizes(results, rows, ratios, len(baseline.too_fast), later):
        causes.append(cause)
    return _Candidate(baseline, causes, warnings, timings.measurements.get(level))


def _with_later_edits(session: Session, named: Named) -> Named:
    """A host that is still published stands for the problems beside it, edited or not."""
    plan, timed = named.job.plan, named.job.inputs.modules
    modules = named.beside() if named.beside else None
    if not (timed and modules and is_same_generation(session, timed, modules)):
        return named
    stale = [*(plan.stale or ()), *session.parsers.changed(timed, modules)]
    return named._replace(job=named.job._replace(plan=replace(plan, stale=stale)))


def _later_generation(session: Session, named: Named, timings: TimingSet) -> dict[str, Problem]:
    today = timings.modules and todays_modules(session, named)
    if not (today and timings.modules) or is_same_generation(session, timings.modules, today):
        return {}
    return session.parsers.problems(today)
