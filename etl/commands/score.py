"""Score: finds the baselines for a file of results, and refuses those that would mislead."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from etl.analysis.score_lines import Baseline, speedups
from etl.commands import resolver
from etl.commands.check import is_same_generation
from etl.commands.checkouts import uncommitted_files
from etl.commands.own_files import read_own_file
from etl.commands.resolver import Name, ResolvedTimings, ResolveOptions
from etl.commands.session import Problems, Session
from etl.core.models import SAMPLE, Entry, Problem, Result
from etl.core.modes import COMPILED, EAGER, file_mode
from etl.core.rows import TimingSet
from etl.core.text import commonest, some, well_formed
from etl.core.today import Today
from etl.errors import MismatchError, TryLaterError, UnknownNameError
from etl.fetch.folder import read_json_file
from etl.fetch.sample import SAMPLE_NOTICE, sample_results
from etl.provenance.standing import Obstacle, standing
from etl.reports.score import ScoreReport
from etl.transform import mismatch
from etl.transform.findings import alarms
from etl.transform.results import read_results

_USUAL_MODES = EAGER, COMPILED

Results = Mapping[int, Result]


class ScoreOptions(NamedTuple):
    """Which results to score, and how."""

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
    session: Session, path: Path, names: Sequence[Name], options: ResolveOptions, how: ScoreOptions
) -> ScoreReport:
    """Score a file of results against the named baselines, or against all that fit."""
    place = well_formed(str(path))
    is_sample = place == SAMPLE and not path.is_file()
    data = read_json_file(sample_results() if is_sample else path)
    results, warnings = read_results(data, place, how.sample)
    if is_sample:
        warnings.append(SAMPLE_NOTICE)
    if names:
        named = [each for name in names for each in _resolve_baseline(session, name, options)]
        candidates = [_weigh(session, each, results, how.level) for each in named]
    else:
        candidates = _fitting_candidates(session, results, options, how.level)
        warnings.append(
            "No --baseline was given, so kbetl uses each one for this GPU and these sizes."
        )
    causes = []
    for candidate in candidates:
        label = candidate.baseline.label
        if not candidate.baseline.rows:
            raise UnknownNameError(f"{label} has no problems of {how.level}")
        if candidate.mismatches:
            causes.append(f"{label}: {'; '.join(candidate.mismatches)}")
        warnings += candidate.warnings
    if causes and not how.force:
        raise MismatchError(
            f"no score, since it would mislead. {'. '.join(causes)}. --force gives one"
        )
    baselines = [candidate.baseline for candidate in candidates]
    warnings = list(dict.fromkeys(warnings))
    return ScoreReport(place, how.level, results, baselines, how.thresholds, causes, warnings)


def _resolve_baseline(
    session: Session, name: Name, options: ResolveOptions
) -> list[ResolvedTimings]:
    """Resolve a name. An own file is worth dividing by even where no source vouches for it."""
    files = resolver.own_files(session, name, options)
    if not files:
        return resolver.resolve(session, name, options)
    try:
        (resolved,) = resolver.resolve_files(session, files, options)
        if any(row.module for row in resolved.timings(session).rows):
            return [resolved]
        cause = "the source has none of its problems"
    except TryLaterError as error:
        cause = str(error)
    plain = resolver.resolve_plain(files[0], options)
    job = plain.job.with_notes(f"its sizes and timings were not checked: {cause}")
    return [plain._replace(job=job)]


def _fitting_candidates(
    session: Session, results: Results, options: ResolveOptions, level: str
) -> list[_Candidate]:
    gpu = commonest(result.hardware for result in results.values())
    if gpu is None:
        raise UnknownNameError(
            "the results name no GPU, so no baseline can be chosen; pass --baseline"
        )
    by_measurement: dict[str | None, _Candidate] = {}
    unfit_hosts, taken = set(), set()
    for resolved in _baselines_of_gpu(session, gpu, options):
        file = resolved.job.binding.timing_file
        name = file.origin, file.host, file.mode
        if name in taken:
            continue
        candidate = _weigh(session, resolved, results, level)
        if candidate.mismatches:
            unfit_hosts.add(file.host)
        elif candidate.baseline.rows:
            taken.add(name)
            by_measurement.setdefault(candidate.measurement, candidate)
    if not by_measurement:
        raise _no_baseline_error(gpu, sorted(unfit_hosts))
    return sorted(by_measurement.values(), key=lambda candidate: candidate.baseline.label)


def _no_baseline_error(gpu: str, unfit_hosts: list[str]) -> UnknownNameError:
    lack = f"neither the source nor the store has a baseline of these problems on {gpu}"
    if unfit_hosts:
        lack += f" ({some(unfit_hosts)} timed other sizes, or is doubted)"
    return UnknownNameError(
        f"{lack}. To make one, run KernelBench's scripts/generate_baseline_time.py on that GPU, "
        "and pass the file that it writes under results/timing/ as --baseline"
    )


def _baselines_of_gpu(
    session: Session, gpu: str, options: ResolveOptions
) -> Iterator[ResolvedTimings]:
    """Yield the source's, newest first, then the uncommitted in its work tree, then the store's."""
    lineage = session.lineage(options.ref)
    last = lineage.history.last_versions()
    older = [version for version in lineage.history.versions() if version != last.get(version.path)]
    versions = [v for v in (*last.values(), *older) if file_mode(v.path.file) in _USUAL_MODES]
    lineage.prefetch(versions)
    for version in versions:
        if _is_of_gpu(lineage.entries(version), gpu):
            yield resolver.resolve_published(session, lineage, version, options)
    for path in uncommitted_files(session, session.tip.commit):
        if file_mode(path.name) in _USUAL_MODES:
            file = read_own_file(session, path)
            if _is_of_gpu(file.entries, gpu):
                yield from resolver.resolve_files(session, [file], options)
    namesakes = defaultdict(list)
    for batch in session.store.batches.values():
        if batch.mode in _USUAL_MODES and batch.origin != SAMPLE:
            namesakes[batch.origin, batch.root, batch.host, batch.mode].append(batch)
    for batches in namesakes.values():
        resolved = resolver.resolve_stored(session, batches)
        if _is_of_gpu([row.entry for row in resolved.timings(session).rows], gpu):
            yield resolved


def _is_of_gpu(entries: list[Entry], gpu: str) -> bool:
    return mismatch.is_same_gpu(gpu, commonest(entry.hardware for entry in entries))


def _weigh(session: Session, resolved: ResolvedTimings, results: Results, level: str) -> _Candidate:
    """Set a baseline against the results, and list what forbids dividing by it."""
    timings = resolved.timings(session)
    binding = timings.binding
    rows = [row for row in timings.rows if row.entry.level == level]
    gpu = commonest(row.entry.hardware for row in rows)
    ran_on = _versions_run_on(session, resolved, timings)
    outdated = set()
    if ran_on:
        for row in rows:
            if standing(row, binding.provenance, ran_on).obstacle == Obstacle.OUTDATED:
                outdated.add(row.path)
    too_fast = mismatch.too_fast(results, rows)
    baseline = Baseline(resolved.label, binding, gpu, rows, too_fast, outdated, ran_on)

    warnings = resolved.cautions(timings) + resolved.warn_of_guessed_today(session)
    warnings += [f"{resolved.label}: {f.message}" for f in alarms(timings)]
    mismatches = []
    results_gpu = commonest(result.hardware for result in results.values())
    if not (gpu and results_gpu):
        warnings.append(f"{resolved.label}: it or the results name no GPU, so that was not checked")
    elif not mismatch.is_same_gpu(gpu, results_gpu):
        mismatches.append(f"it was timed on {gpu}, and the results on {results_gpu}")
    if binding.doubt:
        mismatches.append(f"all of it is doubted ({binding.doubt}), as a check of it explains")
    else:
        ratios = list(speedups(results, rows).values())
        later = _later_generation(session, resolved, timings)
        other_sizes = mismatch.describe_size_mismatch(results, rows, ratios, len(too_fast), later)
        if other_sizes:
            mismatches.append(other_sizes)
    return _Candidate(baseline, mismatches, warnings, timings.measurements.get(level))


def _versions_run_on(
    session: Session, resolved: ResolvedTimings, timings: TimingSet
) -> Today | None:
    """Assume today's problems, or a pinned commit's, unless the baseline has other sizes."""
    if not timings.modules:
        return None
    tree = timings.binding.tree
    own = Today(
        key=tree.key,
        commit=tree.commit,
        committed_at=tree.committed_at,
        modules_id=tree.modules_id,
        versions=session.parsers.versions(timings.modules),
    )
    if resolved.pinned and resolved.batch:
        return own
    problems: Problems
    if resolved.pinned:
        problems = session.problems_at(session.releases.source.resolve(resolved.pinned))
    else:
        problems = resolved.todays_problems(session)
    if not is_same_generation(session, timings.modules, problems.modules):
        return own
    # Results beside a checkout's edits ran on those edits, as its baseline did.
    edited = {path: own.versions[path] for path in tree.uncommitted}
    return replace(problems.today, versions={**problems.today.versions, **edited})


def _later_generation(
    session: Session, resolved: ResolvedTimings, timings: TimingSet
) -> dict[str, Problem]:
    """Return today's problems, if they are of other sizes than the baseline's."""
    if not timings.modules:
        return {}
    today = resolved.todays_problems(session).modules
    if not today or is_same_generation(session, timings.modules, today):
        return {}
    return session.parsers.problems(today)
