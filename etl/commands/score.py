"""Score: pairs each run with its baselines, and refuses the runs whose score would mislead."""

import os
from collections.abc import Collection, Sequence
from typing import NamedTuple, Unpack

from etl.core import defaults
from etl.core.advice import joined
from etl.core.defaults import IN_RUN
from etl.core.limits import require_amount
from etl.core.models import AnyPath, Names, Result
from etl.core.setup import HALF
from etl.core.text import as_list, commonest, count, some
from etl.errors import InputError, KbetlError, MismatchError, UnknownNameError, UsageError
from etl.reports.score import ScoreReport
from etl.resolve.resolver import ResolveOptions, stated_options
from etl.resolve.session import Session, Where, open_session
from etl.scoring.finder import BaselineFinder, NoBaselineError
from etl.scoring.lines import Baseline
from etl.scoring.pairing import Pairing, Scoring
from etl.scoring.ran_on import ASSUMED, RanOn, find_ran_on
from etl.scoring.results import by_sample, level_name
from etl.scoring.runs import KernelRun, Unread, read_runs, split_name
from etl.scoring.scores import Refusal, RunToScore, refusals_by_cause
from etl.scoring.skip import Skip
from etl.scoring.table import Settings

# These are one run's own. A source or a store that fails would fail every run.
_OF_ONE_RUN = (InputError, MismatchError, UnknownNameError)


class ScoreOptions(NamedTuple):
    """Which results to score, against what, and how."""

    level: str | None
    precision: str | None
    baselines: Sequence[AnyPath]
    sample: int
    ran_on: str | None
    force: bool
    skip: Skip
    settings: Settings


def score(
    results: AnyPath | Sequence[AnyPath],
    level: int | str | None = None,
    baselines: AnyPath | Sequence[AnyPath] = (),
    *,
    p: Sequence[float] = defaults.FAST_P,
    k: Sequence[int] = (),
    out_of: str = "all",
    sample: int = 0,
    ran_on: str | None = None,
    force: bool = False,
    skip: Names = (),
    ref: str | None = None,
    hardware: str | None = None,
    precision: str | None = None,
    **where: Unpack[Where],
) -> ScoreReport:
    """Score runs, each a folder or a file of results. Refused ones raise only if all are."""

    for threshold in p:
        require_amount("--p", threshold)
    if any(size < 1 for size in k):
        raise UsageError("--k takes numbers of samples, such as 1,5.")
    if out_of not in defaults.DENOMINATORS:
        raise UsageError(f"--out-of is {' or '.join(defaults.DENOMINATORS)}, not '{out_of}'.")
    runs, names = _as_paths(results), _as_paths(baselines)
    if not runs:
        raise UsageError("Name a run's folder, or a file of results.")
    if level is not None:
        level = level_name(level) or f"level{str(level).strip().lower().removeprefix('level')}"
    settings = Settings(sorted(set(p or defaults.FAST_P)), sorted(set(k)), out_of)
    precision = stated_options(precision, None).get("precision")
    skipped = Skip.parse(as_list(skip))
    how = ScoreOptions(level, precision, names, sample, ran_on, force, skipped, settings)
    options = ResolveOptions(ref, stated_options(None, None, hardware=hardware))
    paths = [path for _, path in map(split_name, runs)]
    with open_session([*names, *paths], **where) as session:
        return _score(session, runs, options, how)


def _score(
    session: Session, arguments: Sequence[AnyPath], options: ResolveOptions, how: ScoreOptions
) -> ScoreReport:
    """Score every run that can be scored. If none can, raise the reason."""
    runs, failures, skipped = read_runs(arguments, how.level, how.precision)
    finder = BaselineFinder(session, options)
    paired, scored, needing_a_baseline = [], [], []
    for run in runs:
        try:
            paired.append((run, _prepare(session, run, finder, how)))
        except _OF_ONE_RUN as error:
            failures.append(Unread(run.name, run.place, error))
            needing_a_baseline += [run] if isinstance(error, NoBaselineError) else []
    for run, prepared in paired:
        if not (run.is_precision_stated and run.precision in HALF):
            levels = [each for other, each in paired if other.is_of_run_of(run)]
            prepared = _with_half_precision(prepared, levels, refuse=not run.is_precision_stated)
        if how.force or not prepared.forced:
            scored.append(prepared)
        else:
            failures.append(Unread(run.name, run.place, _mismatch_error(prepared.forced)))
            needing_a_baseline += [run] if run.precision in HALF else []
    advice = list(dict.fromkeys(map(finder.advice, needing_a_baseline)))
    if not scored:
        raise _nothing_scored_error(failures, skipped, advice)
    return ScoreReport(scored, how.settings, _refusals(failures), skipped, advice)


def _prepare(
    session: Session, run: KernelRun, finder: BaselineFinder, how: ScoreOptions
) -> RunToScore:
    samples = by_sample(run.samples)
    results = samples.get(how.sample)
    if not results:
        takes = some([str(each) for each in samples], 20)
        raise InputError(f"{run.place} has no sample {how.sample}; --sample takes {takes}.")
    _require_readable(run, results.values())
    _require_unskipped(run, results, how.skip.of_level(run.level, {}))
    if run.conflicts and not how.force:
        raise _mismatch_error(run.conflicts)
    scoring = Scoring(session, run, results, find_ran_on(session, run.path, how.ran_on), how.skip)
    warnings = list(run.warnings)
    also_fit: list[str] = []
    in_range: list[Baseline] = []
    if how.baselines:
        pairings = [p for name in how.baselines for p in _named(scoring, finder, name, how)]
        in_table = pairings
    elif run.baseline_files:
        pairings, also_fit, in_range = finder.beside(scoring, force=how.force)
        in_table, label = pairings[:1], pairings[0].baseline.citation.label
        warnings.append(f"No --baseline was given, so kbetl uses the run's own {label}.")
    else:
        pairings, also_fit, in_range = finder.fitting(scoring)
        in_table = pairings[:1]
    causes = list(run.conflicts)
    for pairing in pairings:
        label = pairing.baseline.citation.label
        if not pairing.has_level:
            raise UnknownNameError(f"{label} has no problems of {run.level}.")
        causes += [fault for fault in pairing.faults if fault not in causes]
        if pairing.mismatches:
            causes.append(f"Against {label}: {' '.join(pairing.mismatches)}")
        if pairing in in_table:
            warnings += pairing.warnings
            warnings += how.skip.warnings(
                run.level, pairing.today.versions if pairing.today else {}
            )
        _require_unskipped(run, results, pairing.baseline.skipped)
    return RunToScore(
        name=run.name,
        label=run.place,
        level=run.level,
        sample=how.sample,
        samples=samples,
        baselines=[pairing.baseline for pairing in pairings],
        in_table=len(in_table),
        also_fit=also_fit,
        forced=causes,
        warnings=warnings,
        in_range=in_range,
        half_precision=next(filter(None, (each.half_precision for each in pairings)), None),
    )


def _with_half_precision(run: RunToScore, levels: list[RunToScore], *, refuse: bool) -> RunToScore:
    """Hold one level's sign of 16 bits against every level of the run, since level 3 shows none."""
    shown = [each for each in (run, *levels) if each.half_precision]
    if not shown:
        return run
    cause = shown[0].half_precision or ""
    if shown[0] is not run:
        cause = f"The same run's {shown[0].level} has a sign of another precision. {cause}"
    refusal = f"{cause} If the kernels ran in bf16 or fp16, pass that as --precision."
    return run._replace(
        forced=[*run.forced, refusal] if refuse else run.forced,
        baselines=[each._replace(why_not_firm=cause) for each in run.baselines],
    )


def _named(
    scoring: Scoring, finder: BaselineFinder, name: AnyPath, how: ScoreOptions
) -> list[Pairing]:
    if name != IN_RUN:
        return finder.named(scoring, name, force=how.force)
    ran_on = scoring.known
    if ran_on is None and (how.settings.out_of == "all" or how.skip.constant):
        # Only the problems can tell how many the level has, and which are constant.
        ran_on = RanOn(finder.today, ASSUMED)
    return [scoring.pair_in_run(ran_on)]


def _require_readable(run: KernelRun, results: Collection[Result]) -> None:
    faults = [result.fault for result in results if result.fault]
    if len(faults) * 2 > len(results):
        share = f"{len(faults):,} of {count(len(results), 'result')}"
        raise InputError(f"{run.place}: {share} cannot be read. {commonest(faults)}")


def _require_unskipped(run: KernelRun, results: Collection[int], skipped: Collection[int]) -> None:
    if set(results).issubset(skipped):
        raise InputError(f"{run.place}: --skip leaves none of its results.")


def _mismatch_error(causes: list[str]) -> MismatchError:
    reasons = " ".join(causes)
    return MismatchError(
        f"No score, since it would mislead. {reasons} To score anyway, add --force."
    )


def _nothing_scored_error(
    failures: list[Unread], skipped: list[str], advice: Sequence[str]
) -> KbetlError:
    """Give each cause once, with the runs that it holds for."""
    if not failures:
        return InputError(f"There is no eval_results.json in {some(skipped)}.")
    if len(failures) == 1:
        _, _, error = failures[0]
        return type(error)(joined([error.message, *advice])) if advice else error
    causes = [f"{files}: {cause}" for files, cause in refusals_by_cause(_refusals(failures))]
    return MismatchError(joined(["No run could be scored.", *causes, *advice]))


def _refusals(failures: list[Unread]) -> list[Refusal]:
    return [Refusal(name=name, results=place, error=e.message) for name, place, e in failures]


def _as_paths(given: AnyPath | Sequence[AnyPath]) -> list[AnyPath]:
    return [given] if isinstance(given, str | os.PathLike) else list(given)
