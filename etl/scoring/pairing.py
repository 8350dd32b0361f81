"""Pairs a run with one baseline, problem by problem, and lists what forbids dividing by it."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from etl.baselines.files import BaselineFile
from etl.baselines.judgement import Judgement, Wanted
from etl.baselines.pool import Pool
from etl.baselines.standing import Standing
from etl.baselines.summary import summarize_trust
from etl.core.advice import about
from etl.core.binding import Modules
from etl.core.defaults import IN_RUN, UNVERIFIED
from etl.core.models import PASSED, STATED, Entry, Result
from etl.core.problem_path import paths_by_number, problem_number
from etl.core.rows import StoredRow, TimingSet
from etl.core.text import commonest, count, duration, some
from etl.core.today import Today
from etl.errors import InputError
from etl.resolve.resolver import ResolvedTimings
from etl.resolve.session import Session
from etl.scoring.citation import Citation, cite
from etl.scoring.lines import NO_SUCH_PROBLEM, Baseline, BaselineTiming, why_16_bits
from etl.scoring.ran_on import RanOn, assume_ran_on, later_problems
from etl.scoring.runs import KernelRun
from etl.scoring.setups import (
    check_precision,
    cover_with_option,
    doubt_of_precision,
    why_baseline_is_not_firm,
    why_run_is_not_firm,
)
from etl.scoring.sizes import SizeEvidence
from etl.scoring.skip import Skip
from etl.transform.findings import REPEATS, alarms
from etl.transform.gpu_names import is_same_chip
from etl.transform.hardware import fp32_peak

_EDITED_SINCE = "The problem was edited after the file of results was written."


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
    half_precision: str | None = None
    """Why the run looks as if it had 16 bits, though it is scored as fp32."""
    is_relabelled: bool = False
    """Whether nothing but --precision says that the baseline has the run's precision."""


_Rows = list[tuple[StoredRow, Standing]]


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
        self._timed = {
            n: result for n, result in results.items() if result.correct and result.runtime
        }

    def pair(
        self,
        pool: Pool,
        file: BaselineFile,
        resolved: ResolvedTimings,
        *,
        force: bool = False,
        is_beside: bool = False,
    ) -> tuple[Judgement, Pairing]:
        """Pair the results with a timing file, which `is_beside` them if it is in their folder."""
        file, resolved, relabelled = cover_with_option(self.session, self.run, file, resolved)
        timings = resolved.timings(self.session)
        ran_on = self.known or assume_ran_on(self.session, self.run.path, resolved)
        judged = self._judge(pool, file, ran_on.problems.today if ran_on else file.today)
        rows = [(row, its) for row, its in judged.rows if row.level == self.run.level]
        gpu = commonest(row.hardware for row, _ in rows)
        precision = commonest(row.precision for row, _ in rows)
        of_other_code = self._of_other_code(rows, timings, ran_on, is_beside)
        other_versions = self._check_versions(rows, of_other_code)
        if force and other_versions:
            of_other_code = set()
        # A speedup divides by the milliseconds as they were written, not by rounded nanoseconds.
        entries = {row.path: row.entry for row in timings.rows}
        references = [
            _reference(row, its, entries.get(row.path), row.path in of_other_code)
            for row, its in rows
        ]
        sizes = self._size_evidence(gpu, precision, references)
        mismatches = [
            *self._check_gpu(gpu),
            *check_precision(self.run, precision),
            *other_versions,
            *_check_doubt(rows),
        ]
        if ran_on and not self.known:
            later = later_problems(self.session, resolved)
            mismatches += sizes.why_larger(ran_on.problems.modules, later)
        faults = list(self._check_numbers(ran_on, references))
        baseline = self._baseline(cite(file, resolved, gpu, precision), references, ran_on)
        half_precision = why_16_bits(self.results, baseline)
        if ran_on and (self.run.is_precision_stated or not half_precision):
            # Assumed sizes come from the baseline, so another baseline may fit the results.
            causes = faults if self.known else mismatches
            causes += sizes.why_smaller(ran_on.problems.modules)
        mismatches = mismatches or self._check_coverage(baseline)
        reasons = [
            why_baseline_is_not_firm(self.run, judged),
            why_run_is_not_firm(self.run, mismatches + faults),
            relabelled,
            baseline.why_not_firm,
            half_precision,
        ]
        baseline = baseline._replace(
            is_own=file.is_own,
            source=file.owner.origin,
            trust=summarize_trust(judged),
            why_not_firm=next(filter(None, reasons), None),
        )
        notes = [finding.message for finding in alarms(timings) if finding.kind != REPEATS]
        notes += filter(None, [relabelled])
        notes += self._caveats(timings, gpu, precision)
        notes += sizes.caveats(are_sizes_known=self.known is not None)
        warnings = resolved.notes(timings) + resolved.warn_of_guessed_today(self.session)
        return judged, Pairing(
            baseline=baseline,
            mismatches=mismatches,
            faults=faults,
            warnings=warnings + [about(resolved.label, note) for note in notes],
            today=ran_on.problems.today if ran_on else None,
            has_level=bool(rows),
            half_precision=half_precision,
            is_relabelled=bool(relabelled),
        )

    def pair_in_run(self, ran_on: RanOn | None) -> Pairing:
        """Pair each result with the time that PyTorch took in the same evaluation."""
        if not any(result.ref_runtime for result in self.results.values()):
            raise InputError(f"{self.run.place} has no ref_runtime to divide by.")
        citation = Citation(IN_RUN, IN_RUN, None, self.gpu, self.run.precision, IN_RUN)
        # Kernel and reference ran on the same sizes, so an assumption about those decides nothing.
        faults = list(self._check_numbers(ran_on, []))
        baseline = self._baseline(citation, [], ran_on)._replace(is_own=True)
        half_precision = (
            None if self.run.is_precision_stated else why_16_bits(self.results, baseline)
        )
        if self.known and not half_precision:
            faults += self._size_evidence(None, None, []).why_smaller(self.known.problems.modules)
        baseline = baseline._replace(why_not_firm=why_run_is_not_firm(self.run, faults))
        today = ran_on.problems.today if ran_on else None
        return Pairing(baseline, [], faults, [], today, half_precision=half_precision)

    def breaks_bound_of(self, modules: Modules) -> bool:
        """Tell whether the results are too fast for these problems, even at 16 bits."""
        return any(self._size_evidence(self.gpu, "bf16", []).why_smaller(modules))

    def _size_evidence(
        self, gpu: str | None, precision: str | None, references: list[BaselineTiming]
    ) -> SizeEvidence:
        """Gather the figures. The GPU and the precision count where the results state none."""
        means = {each.number: each.mean for each in references if each.mean}
        speedups = [
            means[number] / result.runtime
            for number, result in self._timed.items()
            if number in means and result.runtime
        ]
        precision = self.run.precision or precision
        return SizeEvidence(
            self.session.parsers, self.run.level, self._timed, gpu, precision, speedups
        )

    def _check_gpu(self, gpu: str | None) -> Iterator[str]:
        if gpu and self.gpu and not is_same_chip(gpu, self.gpu):
            yield f"The baseline was timed on {gpu}, and the kernels on {self.gpu}."

    def _judge(self, pool: Pool, file: BaselineFile, today: Today) -> Judgement:
        """Judge a file for the run's GPU, and for its level in these versions."""
        skipped = self.skip.of_level(self.run.level, today.versions).values()
        problems = Wanted.of_level(today, self.run.level).problems.difference(skipped)
        gpu = self.gpu if file.timed_chip_of(self.gpu) else None
        return pool.judge(file, gpu, Wanted(today, problems))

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
            if ran_on and path in ran_on.edited:
                reference = reference._replace(obstacle=reference.obstacle or _EDITED_SINCE)
            references.append(reference)
        return Baseline(
            citation=citation,
            references=references,
            results_gpu=self.gpu,
            results_precision=self.run.precision or citation.precision,
            ran_on=ran_on.problems.today.summary() if ran_on else None,
            ran_on_by=ran_on.by if ran_on else None,
            skipped=skipped,
            why_not_firm=ran_on.doubt if ran_on else None,
        )

    def _of_other_code(
        self, rows: _Rows, timings: TimingSet, ran_on: RanOn | None, is_beside: bool
    ) -> set[str]:
        """Find the timings that cannot be taken for the version that the results ran on."""
        if ran_on is None or not timings.modules:
            return set()
        timed_of = timings.binding.provenance.timed_of
        if is_beside and self.session.parsers.same_generation(
            timings.modules, ran_on.problems.modules
        ):
            # Figures cannot tell edits apart, and the folder says that both come from one run.
            rows = [(row, its) for row, its in rows if row.stale or timed_of(row.path).by == STATED]
        return {row.path for row, its in rows if not (its.current or its.is_doubted)}

    def _check_numbers(self, ran_on: RanOn | None, timed: list[BaselineTiming]) -> Iterator[str]:
        level = self.run.level
        names = paths_by_number(ran_on.problems.modules, level) if ran_on else {}
        known = names.keys() | {each.number for each in timed}
        # Without the problems, only a numbering from zero can be told: a baseline may be partial.
        lacking = [n for n in self.results if n not in known and (names or n == 0)]
        if lacking:
            hint = " KernelBench numbers its problems from 1." if 0 in lacking else ""
            yield f"{level} has no problem {some([str(number) for number in lacking])}.{hint}"

    def _check_versions(self, rows: _Rows, of_other_code: set[str]) -> list[str]:
        attempted = [
            (row, its) for row, its in rows if _number(row) in self.results and row.status == PASSED
        ]
        differing = [its for row, its in attempted if row.path in of_other_code]
        if len(differing) * 2 <= len(attempted):
            return []
        share = f"For {len(differing):,} of {count(len(attempted), 'result')}"
        if commonest(its.version for its in differing) == UNVERIFIED:
            return [
                f"{share}, kbetl cannot tell which version of the problem the baseline timed. "
                "If you know the commit that was timed, pass it as --ref."
            ]
        return [
            f"{share}, the baseline timed another version of the problem than the kernel ran on."
        ]

    def _check_coverage(self, baseline: Baseline) -> list[str]:
        attempted = [each for each in baseline.references if each.number in self.results]
        obstacles = [each.obstacle for each in attempted if each.obstacle]
        if len(obstacles) * 2 <= len(attempted):
            return []
        share = f"{len(obstacles):,} of {count(len(attempted), 'result')}"
        if commonest(obstacles) == _EDITED_SINCE:
            return [
                f"The problems of {share} were edited after the file of results was written. "
                "Name the commit that the kernels ran on with --ran-on."
            ]
        return [f"The baseline has no usable timing for {share}."]

    def _caveats(self, timings: TimingSet, gpu: str | None, precision: str | None) -> Iterator[str]:
        """Say what could not be checked."""
        if not (gpu and self.gpu):
            yield "The baseline or the results name no GPU, so kbetl could not compare the GPUs."
        if (self.gpu or gpu) and fp32_peak(self.gpu or gpu) is None:
            yield f"kbetl lacks the FP32 peak of {self.gpu or gpu}, and may miss TF32 or 16 bits."
        if timings.binding.provenance.timed.fits_nothing:
            yield "kbetl cannot tell which problems this file timed."
        if doubt := doubt_of_precision(self.run, precision):
            yield doubt


def _check_doubt(rows: _Rows) -> Iterator[str]:
    doubts = [row.doubt for row, _ in rows if row.status == PASSED]
    if doubts and all(doubts):
        doubt = commonest(doubts)
        yield f"Every timing of the baseline is doubted ({doubt}). `kbetl check` says why."


def _reference(
    row: StoredRow, its: Standing, entry: Entry | None, is_other_code: bool
) -> BaselineTiming:
    timing = BaselineTiming(row.path, _number(row))
    if row.status != PASSED or entry is None:
        return timing._replace(obstacle=f"The baseline's entry is {row.status}: {row.reason}")
    obstacle = weakness = None
    if its.is_doubted:
        obstacle = f"The baseline's timing is in doubt ({row.doubt})."
    elif is_other_code and its.version == UNVERIFIED:
        obstacle = "kbetl cannot tell which version of this problem the baseline timed."
    elif is_other_code:
        obstacle = "The baseline timed another version of this problem than the kernel ran on."
    if its.is_stalled:
        weakness = f"One trial of the baseline stalled for {duration(row.max_ns or 0)}."
    elif its.is_assumed:
        weakness = "The baseline's timing is unverified: it may be of another version."
    timing = timing._replace(mean=entry.mean, std=entry.std or 0, trials=row.samples)
    return timing._replace(hardware=row.hardware, obstacle=obstacle, weakness=weakness)


def _one_for_each_number(timings: list[BaselineTiming]) -> dict[int, BaselineTiming]:
    by_number: dict[int, BaselineTiming] = {}
    for timing in timings:
        if timing.number in by_number:
            timing = timing._replace(obstacle="The baseline has several problems of this number.")
        if timing.number >= 0:
            by_number[timing.number] = timing
    return by_number


def _number(row: StoredRow) -> int:
    number = problem_number(row.problem)
    return -1 if number is None else number
