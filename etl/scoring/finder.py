"""Finds the baselines of a run: those that are named, or else those that fit it."""

from functools import cache, cached_property
from typing import NamedTuple

from etl.baselines.cautions import PARTIAL
from etl.baselines.files import BaselineFile, Measurement
from etl.baselines.judgement import Judgement
from etl.baselines.pool import Pool
from etl.baselines.ranking import best_first
from etl.core.advice import Advice, joined, time_your_own
from etl.core.binding import TreeKey
from etl.core.models import AnyPath
from etl.core.modes import EAGER, file_mode, usual_mode
from etl.core.text import some
from etl.core.today import Today
from etl.errors import TryLaterError, UnknownNameError
from etl.fetch.checkout import Checkout, find_checkout
from etl.resolve import resolver
from etl.resolve.own_files import OwnFile
from etl.resolve.resolver import ResolvedTimings, ResolveOptions
from etl.resolve.session import Problems, Session
from etl.scoring.at_hand import files_at_hand
from etl.scoring.lines import Baseline
from etl.scoring.pairing import Pairing, Scoring
from etl.scoring.runs import KernelRun

_NO_PROBLEMS = Today(
    key=TreeKey("", ""), commit=None, committed_at=None, modules_id="", versions={}
)


_Paired = tuple[Judgement, Pairing]


class Chosen(NamedTuple):
    """The baselines that fit a run. Its line of the table is against the first, the best."""

    pairings: list[Pairing]
    other_names: list[str]
    """What --baseline takes for each of the others."""
    in_range: list[Baseline]
    """The fitting eager files that are not partial."""


class NoBaselineError(UnknownNameError):
    """No file fits a run. Runs that need the same baseline share one advice."""


class BaselineFinder:
    """Resolves baselines once, for all the runs of a score."""

    def __init__(self, session: Session, options: ResolveOptions) -> None:
        self._session = session
        self._options = options
        self._named: dict[AnyPath, list[ResolvedTimings]] = {}
        self._pool = cache(self._open_pool)
        self._at_hand = cache(self._files_at_hand)

    @cached_property
    def today(self) -> Problems:
        """The problems that results are assumed to have run on."""
        session = self._session
        lead = session.table.todays.lead if session.is_synced else None
        if lead is None:
            return session.todays_problems
        return Problems(session.table.todays.of_tree(lead), session.table.todays.modules(lead))

    def named(self, scoring: Scoring, name: AnyPath, *, force: bool) -> list[Pairing]:
        """Pair a run with what a name stands for."""
        paired = (self._judge_named(scoring, each, force=force) for each in self._resolve(name))
        return [pairing for _, pairing in paired]

    def beside(self, scoring: Scoring, *, force: bool) -> Chosen:
        """Pair a run with the timing files in its folder, of which the eager one is the best."""
        paths = sorted(
            scoring.run.baseline_files, key=lambda path: usual_mode(file_mode(path.name)) != EAGER
        )
        files = [resolved for path in paths for resolved in self._resolve(path)]
        own = [self._judge_named(scoring, each, force=force, is_beside=True) for each in files]
        # A file that no source could check cannot be set beside that source's files.
        others = self._fitting(scoring, {}) if scoring.gpu and files[0].job.inputs.modules else []
        pairings = [pairing for _, pairing in own]
        return Chosen(pairings, [each.label for each in files[1:]], _in_range(own + others))

    def fitting(self, scoring: Scoring) -> Chosen:
        """Choose every eager and compiled baseline of the run's GPU, precision and versions."""
        if scoring.gpu is None:
            raise UnknownNameError(
                "The results name no GPU, so no baseline can be chosen. Pass --baseline."
            )
        self._session.store.require_index()  # A damaged store may hide the best file.
        unfit: dict[str, str] = {}
        judged = self._fitting(scoring, unfit)
        if not judged:
            raise _no_baseline_error(scoring, unfit)
        pairings = {candidate.file.measurement: pairing for candidate, pairing in judged}
        ranked = best_first([candidate for candidate, _ in judged], scoring.run.setup)
        eager_first = sorted(ranked, key=lambda candidate: candidate.file.mode != EAGER)
        files = _without_repeats(eager_first, scoring.run.level)
        fitting = [pairings[file.measurement] for file in files]
        other_names = [str(file.label) for file in files[1:]]
        return Chosen(fitting, other_names, _in_range(judged))

    def advice(self, run: KernelRun) -> str:
        """Say how to get a baseline for a run that none fits."""
        measure = time_your_own(run.precision, tf32=bool(run.setup.tf32_matmul), level=run.level)
        if self._session.is_synced:
            return measure
        sync = Advice(self._session.store_path).command("sync")
        return joined([f"{sync} may find one in a fork.", measure])

    def _fitting(self, scoring: Scoring, unfit: dict[str, str]) -> list[_Paired]:
        """Judge each file that fits, and note in `unfit` why each other host's does not."""
        session = self._session
        pool = self._pool(not session.is_synced or session.has_local_source)
        judged = []
        checkout = find_checkout(scoring.run.path) if scoring.run.path else None
        for file in self._at_hand(pool, scoring.gpu or "", checkout):
            resolved = file.resolved or resolver.resolve_stored(session.table, file.batch)
            candidate, pairing = scoring.pair(pool, file, resolved)
            if not any(reference.mean for reference in pairing.baseline.references):
                continue
            causes = pairing.mismatches or self._why_too_old(scoring, resolved)
            if causes:
                unfit.setdefault(file.batch.host, " ".join(causes))
            else:
                judged.append((candidate, pairing))
        return [(each, pairing) for each, pairing in judged if not pairing.is_relabelled] or judged

    def _files_at_hand(self, pool: Pool, gpu: str, checkout: Checkout | None) -> list[BaselineFile]:
        return files_at_hand(self._session, pool, gpu, checkout, self._options, self.today.today)

    def _open_pool(self, reads_source: bool) -> Pool:
        session = self._session
        table = session.table if session.has_readable_store else None
        return Pool(table, session if reads_source else None, self._options.ref)

    def _judge_named(
        self, scoring: Scoring, resolved: ResolvedTimings, *, force: bool, is_beside: bool = False
    ) -> _Paired:
        pool = self._pool(resolved.batch is None and bool(resolved.job.inputs.modules))
        file = pool.named(resolved, resolved.timings(self._session), _NO_PROBLEMS)
        return scoring.pair(pool, file, resolved, force=force, is_beside=is_beside)

    def _resolve(self, name: AnyPath) -> list[ResolvedTimings]:
        """Resolve a name. An own file is worth dividing by even where no source vouches for it."""
        if name not in self._named:
            files = resolver.own_files(self._session, name, self._options)
            if files:
                self._named[name] = [self._own_file(files[0])]
            else:
                self._named[name] = resolver.resolve(self._session, name, self._options)
        return self._named[name]

    def _why_too_old(self, scoring: Scoring, resolved: ResolvedTimings) -> list[str]:
        """Refuse other sizes than today's, unless the results cannot have run on today's."""
        timed, pinned = resolved.job.inputs.modules or {}, self._options.ref
        if (
            scoring.known
            or pinned
            or self._session.parsers.same_generation(timed, self.today.modules)
        ):
            return []
        if scoring.breaks_bound_of(self.today.modules):
            return []
        return [
            "The baseline timed other sizes than today's, and the kernels may have run on today's."
        ]

    def _own_file(self, file: OwnFile) -> ResolvedTimings:
        session = self._session
        try:
            if self._options.ref or session.tip.modules:
                (resolved,) = resolver.resolve_files(session, [file], self._options)
                if any(row.module for row in resolved.timings(session).rows):
                    return resolved
            cause = "The source has none of its problems."
        except TryLaterError as error:
            cause = str(error)
        plain = resolver.resolve_plain(file, self._options)
        note = f"The file's sizes and timings were not checked. {cause}"
        return plain._replace(job=plain.job.with_notes(note))


def _in_range(judged: list[_Paired]) -> list[Baseline]:
    by_measurement: dict[Measurement, Baseline] = {}
    for candidate, pairing in judged:
        is_partial = any(each["kind"] == PARTIAL for each in pairing.baseline.trust["cautions"])
        file = candidate.file.original or candidate.file
        if file.mode == EAGER and not is_partial:
            by_measurement.setdefault(file.measurement, pairing.baseline)
    return list(by_measurement.values())


def _without_repeats(ranked: list[Judgement], level: str) -> list[BaselineFile]:
    """Keep each host's best file of a mode, unless a better one has its timings of the level."""
    by_host: dict[tuple[str, str, str], BaselineFile] = {}
    for candidate in ranked:
        batch = candidate.batch
        by_host.setdefault((batch.origin, batch.host, candidate.file.mode), candidate.file)
    by_values: dict[str, BaselineFile] = {}
    for file in by_host.values():
        by_values.setdefault(file.batch.measurements[level], file)
    return list(by_values.values())


def _no_baseline_error(scoring: Scoring, unfit: dict[str, str]) -> NoBaselineError:
    sentences = [f"No baseline of {scoring.run.level} on {scoring.gpu} fits these results."]
    if unfit:
        host, *others = unfit
        sentences.append(f"{host} does not fit. {unfit[host]}")
        if others:
            sentences.append(f"These do not fit either: {some(others)}.")
    return NoBaselineError(" ".join(sentences))
