"""Pairs a run with one baseline, problem by problem, and lists what forbids dividing by it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from statistics import median
from typing import NamedTuple

from etl.baselines.cautions import kinds_of
from etl.baselines.files import BaselineFile, unstored_file
from etl.baselines.judgement import Judgement, Wanted
from etl.baselines.pool import Pool
from etl.baselines.standing import Standing
from etl.baselines.summary import summarize_trust
from etl.core.advice import about
from etl.core.binding import Modules
from etl.core.defaults import IN_RUN, UNRELIABLE, UNVERIFIED
from etl.core.models import PASSED, STATED, Blob, Entry, Result
from etl.core.problem_path import paths_by_number, problem_number
from etl.core.rows import StoredRow, TimingSet
from etl.core.setup import HALF, USUAL_PRECISION, Setup, may_be_fp32
from etl.core.text import commonest, count, duration, some, three_digits
from etl.core.today import Today
from etl.errors import InputError
from etl.resolve.resolver import ResolvedTimings
from etl.resolve.session import Problems, Session
from etl.scoring import mismatch
from etl.scoring.citation import Citation, cite
from etl.scoring.lines import NO_SUCH_PROBLEM, Baseline, BaselineTiming, why_16_bits
from etl.scoring.ran_on import ASSUMED, RanOn, assume
from etl.scoring.runs import CONFIG, OPTION, KernelRun, stated_setup
from etl.scoring.skip import Skip
from etl.transform.findings import HALF_PRECISION, REPEATS, alarms, stored_faults
from etl.transform.gpu_names import is_same_chip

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
    """Why the run is taken to be of 16 bits, which nothing states."""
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
        self._timed = {n: r.runtime for n, r in results.items() if r.correct and r.runtime}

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
        file, resolved, relabelled = self._with_stated_precision(file, resolved)
        timings = resolved.timings(self.session)
        ran_on = self.known or self._assume(resolved, timings)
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
        means = {each.number: each.mean for each in references if each.mean}
        speedups = [means[number] / time for number, time in self._timed.items() if number in means]
        mismatches = [
            *self._check_setup(gpu, precision),
            *other_versions,
            *_check_doubt(rows),
            *self._check_slowness(resolved, ran_on, gpu, precision, speedups),
        ]
        faults = list(self._check_numbers(ran_on, references))
        baseline = self._baseline(cite(file, resolved, gpu, precision), references, ran_on)
        looks_halved = why_16_bits(self.results, baseline)
        half_precision = None if self.run.is_precision_stated else looks_halved
        if not half_precision:
            # Assumed sizes come from the baseline, so another baseline may fit the results.
            too_fast = self._check_bound(ran_on, gpu, precision, speedups)
            (faults if self.known else mismatches).extend(too_fast)
        mismatches = mismatches or self._check_coverage(baseline)
        reasons = [
            _why_not_firm(judged, self.run.setup),
            self._why_run_is_not_firm(mismatches + faults),
            relabelled,
            baseline.why_not_firm,
            looks_halved,
        ]
        baseline = baseline._replace(
            is_own=file.is_own,
            source=file.owner.origin,
            trust=summarize_trust(judged),
            why_not_firm=next(filter(None, reasons), None),
        )
        warnings = resolved.notes(timings) + resolved.warn_of_guessed_today(self.session)
        notes = [finding.message for finding in alarms(timings) if finding.kind != REPEATS]
        notes += filter(None, [relabelled])
        notes += self._caveats(timings, gpu, precision, speedups)
        warnings += [about(resolved.label, note) for note in notes]
        today = ran_on.problems.today if ran_on else None
        return judged, Pairing(
            baseline,
            mismatches,
            faults,
            warnings,
            today,
            bool(rows),
            half_precision,
            bool(relabelled),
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
        if not half_precision:
            faults += self._check_bound(self.known, None, None, [])
        baseline = baseline._replace(why_not_firm=self._why_run_is_not_firm(faults))
        today = ran_on.problems.today if ran_on else None
        return Pairing(baseline, [], faults, [], today, half_precision=half_precision)

    def breaks_bound_of(self, modules: Modules) -> bool:
        """Tell whether the results are too fast for these problems, even at 16 bits."""
        too_fast = self._count_too_fast(modules, self.gpu, "bf16")
        return mismatch.ran_on_smaller_sizes(too_fast, len(self._timed))

    def _why_run_is_not_firm(self, causes: list[str]) -> str | None:
        """Say why no win is firm, given the causes for which only --force can score the run."""
        if causes or self.run.conflicts:
            return "The results and the baseline do not match."
        stated = stated_setup(self.run.samples).precision
        if stated not in (None, self.run.precision):
            return f"The results state {stated}, and are scored as {self.run.precision}."
        return None

    def _with_stated_precision(
        self, file: BaselineFile, resolved: ResolvedTimings
    ) -> tuple[BaselineFile, ResolvedTimings, str | None]:
        """Let --precision cover a file that states none, if it is the user's or shows 16 bits.

        Also return a doubt, if nothing but the option speaks for 16 bits.
        """
        precision = self.run.precision if self.run.precision_by == OPTION else None
        if precision is None or any(row.precision for row in file.rows):
            return file, resolved, None
        is_shown = precision in HALF and HALF_PRECISION in stored_faults(file.rows)
        if not (file.is_own or is_shown):
            return file, resolved, None
        resolved = resolved._replace(job=resolved.job.with_options(precision=precision))
        stated = unstored_file(file.label, resolved, resolved.timings(self.session), file.today)
        doubt = None
        if precision in HALF and not is_shown:
            doubt = f"The baseline is taken to be {precision}, but neither says nor shows that."
        return replace(file, batch=stated.batch, read_rows=stated.read_rows), resolved, doubt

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
            return assume(session, self.run.path, own)
        # A baseline of a checkout's edits is named for results of those edits.
        modules = {**problems.modules, **{path: own.modules[path] for path in tree.uncommitted}}
        edited = {path: today.versions[path] for path in tree.uncommitted}
        versions = {**problems.today.versions, **edited}
        assumed = Problems(replace(problems.today, versions=versions), modules)
        return (
            RanOn(assumed, ASSUMED) if resolved.pinned else assume(session, self.run.path, assumed)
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

    def _check_setup(self, gpu: str | None, precision: str | None) -> Iterator[str]:
        if gpu and self.gpu and not is_same_chip(gpu, self.gpu):
            yield f"The baseline was timed on {gpu}, and the kernels on {self.gpu}."
        own = self.run.precision
        if own and own != (precision or USUAL_PRECISION):
            theirs = f"was timed in {precision}" if precision else "timed fp32 inputs"
            yield f"The kernels ran in {own}, and the baseline {theirs}."
            if self.run.precision_by == CONFIG:
                yield (
                    f"The run's {CONFIG} has only the precision that the prompt asked for. "
                    "If the kernels ran in another, --precision corrects it."
                )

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
        lacking = sum(1 for each in attempted if each.obstacle)
        if lacking * 2 <= len(attempted):
            return []
        results = count(len(attempted), "result")
        return [f"The baseline has no usable timing for {lacking:,} of {results}."]

    def _check_bound(
        self, ran_on: RanOn | None, gpu: str | None, precision: str | None, speedups: list[float]
    ) -> Iterator[str]:
        too_fast = self._count_too_fast(ran_on.problems.modules, gpu, precision) if ran_on else 0
        if mismatch.ran_on_smaller_sizes(too_fast, len(self._timed), speedups):
            yield (
                f"{too_fast} of {len(self._timed)} kernels finished before their inputs could have "
                "been read. Either they ran on smaller sizes, or the timer missed their work, as "
                "on another CUDA stream. If they ran on older problems, name those with --ran-on."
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
            yield "kbetl cannot tell which problems this file timed."
        if self.run.precision is None and not may_be_fp32(precision):
            yield f"The baseline was timed in {precision}, and the run states no precision."
        if self.known is None and len(speedups) < mismatch.FEWEST_RESULTS:
            yield "Too few kernels are correct for their times to show which sizes they ran on."
        if mismatch.looks_like_microseconds(speedups):
            yield (
                f"The kernels take {three_digits(1 / median(speedups))} times as long at the "
                "median. If their times are microseconds, convert them to milliseconds."
            )


def _check_doubt(rows: _Rows) -> Iterator[str]:
    doubts = [row.doubt for row, _ in rows if row.status == PASSED]
    if doubts and all(doubts):
        doubt = commonest(doubts)
        yield f"Every timing of the baseline is doubted ({doubt}). `kbetl check` says why."


def _why_not_firm(judged: Judgement, setup: Setup) -> str | None:
    """Say why a baseline cannot show any win to be firm."""
    if judged.verdict in (UNVERIFIED, UNRELIABLE):
        return f"The baseline is {judged.verdict}."
    for kind in kinds_of(judged):
        if kind.why_not_firm:
            return kind.why_not_firm
    ours, theirs = setup.conditions, judged.conditions
    if ours.tf32_matmul and not theirs.tf32_matmul:
        return "The kernels ran with TF32 on for matrix products, and the baseline did not."
    if ours.timing_method != theirs.timing_method:
        return f"The timers differ: {ours.timing_method} and {theirs.timing_method}."
    return None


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
    timing = timing._replace(mean=entry.mean, std=entry.std or 0, hardware=row.hardware)
    return timing._replace(obstacle=obstacle, weakness=weakness)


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


def _by_number(modules: Modules, level: str) -> dict[int, Blob]:
    return {number: modules[path] for number, path in paths_by_number(modules, level).items()}
