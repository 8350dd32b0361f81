"""Pairs a run with one baseline, problem by problem, and lists what forbids dividing by it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from statistics import median
from typing import NamedTuple

from etl.baselines.cautions import is_stalled
from etl.baselines.standing import Obstacle, standing
from etl.core.advice import about
from etl.core.binding import Modules, Provenance
from etl.core.canonical import sha256
from etl.core.defaults import IN_RUN
from etl.core.models import FILE, FOLDER, PASSED, SAMPLE, USUAL_PRECISION, Blob, Result, may_be_fp32
from etl.core.problem_path import paths_by_number, problem_number
from etl.core.rows import Row, TimingSet
from etl.core.summaries import Written
from etl.core.text import commonest, count, duration, some, three_digits
from etl.core.today import Today
from etl.errors import InputError
from etl.resolve.resolver import ResolvedTimings
from etl.resolve.session import Problems, Session
from etl.scoring import mismatch
from etl.scoring.lines import NO_SUCH_PROBLEM, Baseline, BaselineTiming, Citation
from etl.scoring.ran_on import ASSUMED, RanOn
from etl.scoring.runs import KernelRun
from etl.scoring.skip import Skip
from etl.transform.findings import REPEATS, alarms
from etl.transform.gpu_names import is_same_chip


class Pairing(NamedTuple):
    """A baseline as one run sees it."""

    baseline: Baseline
    mismatches: list[str]
    """Why a score against this baseline would mislead."""
    faults: list[str]
    """Why a score of the run would mislead against any baseline."""
    warnings: list[str]
    today: Today | None = None
    """The versions of the problems that the results are taken to have run on."""
    has_level: bool = True
    """Whether the baseline's file has the run's level at all."""


class Scoring:
    """One sample of a run, and what is known of the problems that it ran on."""

    def __init__(
        self,
        session: Session,
        run: KernelRun,
        results: Mapping[int, Result],
        known: RanOn | None,
        skip: Skip,
    ) -> None:
        self.session = session
        self.run = run
        self.results = results
        self.known = known
        self.skip = skip
        self.gpu = commonest(result.hardware for result in results.values())
        self._timed = {n: r.runtime for n, r in results.items() if r.correct and r.runtime}

    def pair(
        self, resolved: ResolvedTimings, *, force: bool = False, is_beside: bool = False
    ) -> Pairing:
        """Pair the results with a timing file, which `is_beside` them if it is in their folder."""
        timings = resolved.timings(self.session)
        rows = [row for row in timings.rows if row.entry.level == self.run.level]
        gpu = commonest(row.entry.hardware for row in rows)
        precision = commonest(row.entry.precision for row in rows)
        ran_on = self.known or self._assume(resolved, timings)
        outdated = self._outdated_rows(rows, timings, ran_on, is_beside)
        means = {_number(row): row.entry.mean for row in rows if row.entry.mean}
        speedups = [means[number] / time for number, time in self._timed.items() if number in means]
        other_versions = self._check_versions(rows, outdated)
        mismatches = [
            *self._check_setup(gpu, precision),
            *other_versions,
            *self._check_doubt(timings, rows),
            *self._check_slowness(resolved, ran_on, gpu, precision, speedups),
        ]
        faults = list(self._check_numbers(ran_on, rows))
        # Assumed sizes come from the baseline, so another baseline may fit the results.
        too_fast = self._check_bound(ran_on, gpu, precision, speedups)
        (faults if self.known else mismatches).extend(too_fast)
        if force and other_versions:
            outdated = set()
        provenance = timings.binding.provenance
        references = [_reference(row, provenance, row.path in outdated) for row in rows]
        baseline = self._baseline(
            _cite(resolved, timings.written, gpu, precision), references, ran_on
        )
        mismatches = mismatches or self._check_coverage(baseline)
        warnings = resolved.notes(timings) + resolved.warn_of_guessed_today(self.session)
        notes = [finding.message for finding in alarms(timings) if finding.kind != REPEATS]
        notes += self._caveats(timings, gpu, precision, speedups)
        warnings += [about(resolved.label, note) for note in notes]
        today = ran_on.problems.today if ran_on else None
        return Pairing(baseline, mismatches, faults, warnings, today, has_level=bool(rows))

    def pair_in_run(self, ran_on: RanOn | None) -> Pairing:
        """Pair each result with the time that PyTorch took in the same evaluation."""
        if not any(result.ref_runtime for result in self.results.values()):
            raise InputError(f"No result in {self.run.place} has a ref_runtime to divide by.")
        citation = Citation(IN_RUN, IN_RUN, None, self.gpu, self.run.precision, IN_RUN)
        # Kernel and reference ran on the same sizes, so an assumption about those decides nothing.
        faults = [*self._check_numbers(ran_on, []), *self._check_bound(self.known, None, None, [])]
        baseline = self._baseline(citation, [], ran_on)._replace(is_own=True)
        return Pairing(baseline, [], faults, [], ran_on.problems.today if ran_on else None)

    def breaks_bound_of(self, modules: Modules) -> bool:
        """Tell whether the results are too fast to have run on these problems."""
        too_fast = self._count_too_fast(modules, self.gpu, None)
        return mismatch.ran_on_smaller_sizes(too_fast, len(self._timed))

    def _baseline(
        self, citation: Citation, timed: list[BaselineTiming], ran_on: RanOn | None
    ) -> Baseline:
        """Give each problem of the level its timing. If those are unknown, take the baseline's."""
        level, parsers = self.run.level, self.session.parsers
        modules = ran_on.problems.modules if ran_on else {}
        paths = paths_by_number(modules, level)
        skipped = self.skip.of_level(level, ran_on.problems.today.versions if ran_on else {})
        by_number = _one_for_each_number(timed)
        references = []
        for number in sorted({*(paths or by_number), *self.results} - skipped.keys()):
            path = paths.get(number)
            reference = by_number.get(
                number, BaselineTiming(path, number, obstacle=NO_SUCH_PROBLEM)
            )
            if path:
                module = modules[path]
                facts, version = parsers.known_facts(module), parsers.version(module)
                reference = reference._replace(module=module, facts=facts, version=version)
            references.append(reference)
        return Baseline(
            citation=citation,
            references=references,
            results_gpu=self.gpu,
            results_precision=self.run.precision or citation.precision,
            ran_on=ran_on.problems.today.summary() if ran_on else None,
            ran_on_by=ran_on.by if ran_on else None,
            skipped=skipped,
        )

    def _assume(self, resolved: ResolvedTimings, timings: TimingSet) -> RanOn | None:
        """Assume today's problems, or a pinned commit's, unless the baseline has other sizes."""
        session, tree = self.session, timings.binding.tree
        if not timings.modules:
            return None
        today = Today.of_tree(tree, session.parsers.versions(timings.modules))
        own = Problems(today, timings.modules)
        if resolved.pinned and resolved.batch:
            return RanOn(own, ASSUMED)
        if resolved.pinned:
            problems = session.problems_at(session.releases.source.resolve(resolved.pinned))
        else:
            problems = resolved.todays_problems(session)
        if not session.parsers.same_generation(own.modules, problems.modules):
            return RanOn(own, ASSUMED)
        # A baseline of a checkout's edits is named for results of those edits.
        modules = {**problems.modules, **{path: own.modules[path] for path in tree.uncommitted}}
        edited = {path: today.versions[path] for path in tree.uncommitted}
        versions = {**problems.today.versions, **edited}
        return RanOn(Problems(replace(problems.today, versions=versions), modules), ASSUMED)

    def _outdated_rows(
        self, rows: list[Row], timings: TimingSet, ran_on: RanOn | None, is_beside: bool
    ) -> set[str]:
        """Find the rows that timed another version than the results ran on."""
        if ran_on is None or not timings.modules:
            return set()
        provenance = timings.binding.provenance
        if is_beside and self.session.parsers.same_generation(
            timings.modules, ran_on.problems.modules
        ):
            # Figures cannot tell edits apart, and the folder says that both come from one run.
            rows = [row for row in rows if row.stale]
        today = ran_on.problems.today
        judged = ((row, standing(row, provenance, today)) for row in rows)
        return {row.path for row, its in judged if its.obstacle == Obstacle.OUTDATED}

    def _check_setup(self, gpu: str | None, precision: str | None) -> Iterator[str]:
        if gpu and self.gpu and not is_same_chip(gpu, self.gpu):
            yield f"The baseline was timed on {gpu}, and the kernels on {self.gpu}."
        own = self.run.precision
        if own and own != (precision or USUAL_PRECISION):
            theirs = f"was timed in {precision}" if precision else "timed fp32 inputs"
            yield f"The kernels ran in {own}, and the baseline {theirs}."

    def _check_numbers(self, ran_on: RanOn | None, rows: list[Row]) -> Iterator[str]:
        level = self.run.level
        names = paths_by_number(ran_on.problems.modules, level) if ran_on else {}
        known = names.keys() | set(map(_number, rows))
        # Without the problems, only a numbering from zero can be told: a baseline may be partial.
        lacking = [n for n in self.results if n not in known and (names or n == 0)]
        if lacking:
            hint = " KernelBench numbers its problems from 1." if 0 in lacking else ""
            yield f"{level} has no problem {some([str(number) for number in lacking])}.{hint}"

    def _check_versions(self, rows: list[Row], outdated: set[str]) -> list[str]:
        attempted = [row for row in rows if _number(row) in self.results and row.status == PASSED]
        differing = sum(row.path in outdated for row in attempted)
        if differing * 2 <= len(attempted):
            return []
        return [
            f"For {differing:,} of {count(len(attempted), 'result')}, the baseline timed another "
            "version of the problem than the kernel ran on."
        ]

    def _check_coverage(self, baseline: Baseline) -> list[str]:
        attempted = [each for each in baseline.references if each.number in self.results]
        lacking = sum(1 for each in attempted if each.obstacle)
        if lacking * 2 <= len(attempted):
            return []
        results = count(len(attempted), "result")
        return [f"The baseline has no usable timing for {lacking:,} of {results}."]

    def _check_doubt(self, timings: TimingSet, rows: list[Row]) -> Iterator[str]:
        passed = [row for row in rows if row.status == PASSED]
        if passed and all(row.doubt for row in passed):
            doubt = timings.binding.doubt or commonest(row.doubt for row in passed)
            yield f"Every timing of the baseline is doubted ({doubt}). `kbetl check` says why."

    def _check_bound(
        self, ran_on: RanOn | None, gpu: str | None, precision: str | None, speedups: list[float]
    ) -> Iterator[str]:
        too_fast = self._count_too_fast(ran_on.problems.modules, gpu, precision) if ran_on else 0
        if mismatch.ran_on_smaller_sizes(too_fast, len(self._timed), speedups):
            yield (
                f"The kernels ran on smaller sizes: {too_fast} of {len(self._timed)} finished "
                "before their inputs could have been read. Name the commit with --ran-on."
            )

    def _check_slowness(
        self,
        resolved: ResolvedTimings,
        ran_on: RanOn | None,
        gpu: str | None,
        precision: str | None,
        speedups: list[float],
    ) -> Iterator[str]:
        """Deny an assumption of old sizes, where the results would fit later problems."""
        is_assumed = ran_on is not None and ran_on.by == ASSUMED
        if not (
            ran_on and is_assumed and mismatch.is_slow_as_larger_sizes(self.run.level, speedups)
        ):
            return
        for later in self._known_todays(resolved):
            is_other = not self.session.parsers.same_generation(ran_on.problems.modules, later)
            if is_other and self._count_too_fast(later, gpu, precision) < mismatch.FEWEST_RESULTS:
                slowdown = three_digits(1 / median(speedups))
                yield (
                    f"The kernels ran on larger sizes: they take {slowdown} times as long "
                    "at the median, which would fit today's problems. "
                    "If they are merely slow, name their commit with --ran-on."
                )
                return

    def _known_todays(self, resolved: ResolvedTimings) -> Iterator[Modules]:
        """Yield every today at hand, since a fork's own may be as old as its copy of a host."""
        session = self.session
        yield resolved.todays_problems(session).modules
        if session.has_readable_store and session.table.todays.lead:
            yield session.table.todays.modules(session.table.todays.lead)
        if resolved.batch and session.has_local_source:
            yield session.todays_problems.modules

    def _count_too_fast(self, modules: Modules, gpu: str | None, precision: str | None) -> int:
        """Count the results that break the memory bound of the problem with their number."""
        too_fast = 0
        for number, module in _by_number(modules, self.run.level).items():
            result, facts = (
                self.results.get(number, Result()),
                self.session.parsers.known_facts(module),
            )
            too_fast += mismatch.is_too_fast(result, facts, gpu, self.run.precision or precision)
        return too_fast

    def _caveats(
        self, timings: TimingSet, gpu: str | None, precision: str | None, speedups: list[float]
    ) -> Iterator[str]:
        """Say what could not be checked, and what looks wrong without being proven so."""
        if not (gpu and self.gpu):
            yield "The baseline or the results name no GPU, so kbetl could not compare the GPUs."
        if timings.binding.provenance.timed.fits_nothing:
            yield "kbetl cannot tell which problems this file timed, and assumes the right ones."
        if self.run.precision is None and not may_be_fp32(precision):
            yield f"The baseline was timed in {precision}, and the run states no precision."
        if self.known is None and len(speedups) < mismatch.FEWEST_RESULTS:
            yield "Too few kernels are correct for their times to show which sizes they ran on."
        if mismatch.looks_like_microseconds(speedups):
            yield (
                f"The kernels take {three_digits(1 / median(speedups))} times as long at the "
                "median. If their times are microseconds, convert them to milliseconds."
            )


def _reference(row: Row, provenance: Provenance, is_outdated: bool) -> BaselineTiming:
    entry, obstacle, weakness = row.entry, None, None
    if row.status != PASSED:
        obstacle = f"The baseline's entry is {row.status}: {entry.reason}"
    elif row.doubt:
        obstacle = f"The baseline's timing is in doubt ({row.doubt})."
    elif is_outdated:
        obstacle = "The baseline timed another version of this problem than the kernel ran on."
    if is_stalled(entry.mean, entry.max, entry.trials):
        weakness = f"One trial of the baseline stalled for {duration((entry.max or 0) * 1e6)}."
    elif provenance.timed_of(row.path).by is None:
        weakness = "The baseline's timing is unverified: it may be of another version."
    timing = BaselineTiming(row.path, _number(row), entry.mean, entry.std or 0, entry.hardware)
    return timing._replace(obstacle=obstacle, weakness=weakness)


def _one_for_each_number(timings: list[BaselineTiming]) -> dict[int, BaselineTiming]:
    by_number: dict[int, BaselineTiming] = {}
    for timing in timings:
        if timing.number in by_number:
            timing = timing._replace(obstacle="The baseline has several problems of this number.")
        if timing.number >= 0:
            by_number[timing.number] = timing
    return by_number


def _cite(
    resolved: ResolvedTimings, written: Written | None, gpu: str | None, precision: str | None
) -> Citation:
    file, tree = resolved.job.binding.timing_file, resolved.job.binding.tree
    if file.origin == FILE and written and written.repository != FILE:
        return Citation(
            label=written.label,
            host=written.host,
            mode=written.mode,
            hardware=gpu,
            precision=precision,
            origin=written.repository,
            repository=None if written.repository in (FOLDER, SAMPLE) else written.repository,
            commit=written.commit,
            timing_blob=written.timing_blob,
        )
    return Citation(
        label=resolved.label,
        host=file.host,
        mode=file.mode or None,
        hardware=gpu,
        precision=precision,
        origin=file.origin,
        repository=tree.repository,
        commit=resolved.job.binding.cited_commit,
        timing_blob=file.blob or None,
        digest=sha256(resolved.job.inputs.timing) if file.origin == FILE else None,
    )


def _number(row: Row) -> int:
    number = problem_number(row.entry.problem)
    return -1 if number is None else number


def _by_number(modules: Modules, level: str) -> dict[int, Blob]:
    return {number: modules[path] for number, path in paths_by_number(modules, level).items()}
