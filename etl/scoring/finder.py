"""Finds the baselines of a run: those that are named, or else those that fit it."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from etl.baselines.candidates import Candidate, Wanted
from etl.baselines.files import BaselineFile, Measurement
from etl.baselines.pool import Pool
from etl.baselines.ranking import best_first
from etl.core.advice import TIME_YOUR_OWN, joined
from etl.core.models import SAMPLE, AnyPath
from etl.core.modes import COMPILED, EAGER, file_mode, usual_mode
from etl.core.text import commonest, some
from etl.errors import TryLaterError, UnknownNameError
from etl.resolve import resolver
from etl.resolve.checkouts import uncommitted_files
from etl.resolve.own_files import OwnFile, read_own_file
from etl.resolve.resolver import ResolvedTimings, ResolveOptions
from etl.resolve.session import Problems, Session
from etl.scoring.pairing import Pairing, Scoring
from etl.transform.gpu_names import is_same_chip


class Chosen(NamedTuple):
    """The baselines that fit a run, and the best, which its line of the table is against."""

    pairings: list[Pairing]
    best: Pairing
    other_names: list[str]
    """What --baseline takes for each of the others."""


class BaselineFinder:
    """Resolves baselines once, for all the runs of a score."""

    def __init__(self, session: Session, options: ResolveOptions) -> None:
        self._session = session
        self._options = options
        self._named: dict[AnyPath, list[ResolvedTimings]] = {}
        self._by_gpu: dict[str, list[BaselineFile]] = {}

    @cached_property
    def is_synced(self) -> bool:
        """Whether the store follows a list of sources, and so knows today and every baseline."""
        session = self._session
        return session.has_readable_store and session.store.sync_record().lead is not None

    @cached_property
    def today(self) -> Problems:
        """The problems that results are assumed to have run on."""
        session = self._session
        lead = session.table.todays.lead if self.is_synced else None
        if lead is None:
            return session.todays_problems
        return Problems(session.table.todays.of_tree(lead), session.table.todays.modules(lead))

    @cached_property
    def pool(self) -> Pool:
        """The files to choose from."""
        session = self._session
        table = session.table if session.store.batches else None
        return Pool(table, session if self._reads_source else None, self._options.ref)

    @property
    def _reads_source(self) -> bool:
        return not self.is_synced or self._session.has_local_source

    def named(self, name: AnyPath) -> list[ResolvedTimings]:
        """Resolve a name. An own file is worth dividing by even where no source vouches for it."""
        if name not in self._named:
            files = resolver.own_files(self._session, name, self._options)
            if files:
                self._named[name] = [self._own_file(files[0])]
            else:
                self._named[name] = resolver.resolve(self._session, name, self._options)
        return self._named[name]

    def beside(self, paths: list[Path]) -> list[ResolvedTimings]:
        """Resolve the timing files in a run's folder, the eager one first."""
        eager_first = sorted(paths, key=lambda path: usual_mode(file_mode(path.name)) != EAGER)
        return [each for path in eager_first for each in self.named(path)]

    def fitting(self, scoring: Scoring) -> Chosen:
        """Choose every eager and compiled baseline of the run's GPU, precision and versions."""
        if scoring.gpu is None:
            raise UnknownNameError(
                "The results name no GPU, so no baseline can be chosen. Pass --baseline."
            )
        pairings: dict[Measurement, Pairing] = {}
        candidates = []
        unfit: dict[str, str] = {}
        for file in self._of_gpu(scoring.gpu):
            resolved = file.resolved or resolver.resolve_stored(self._session.table, file.batch)
            pairing = scoring.pair(resolved)
            causes = pairing.mismatches or self._why_too_old(scoring, resolved)
            if not any(reference.mean for reference in pairing.baseline.references):
                continue
            if causes:
                unfit.setdefault(file.batch.host, causes[0])
            elif file.measurement not in pairings:
                pairings[file.measurement] = pairing
                wanted = Wanted.of_level(pairing.today or self.today.today, scoring.run.level)
                candidates.append(self.pool.judge(file, scoring.gpu, wanted))
        if not candidates:
            raise _no_baseline_error(scoring, unfit)
        ranked = best_first(candidates, scoring.run.precision)
        eager_first = sorted(ranked, key=lambda candidate: candidate.file.mode != EAGER)
        files = _without_repeats(eager_first, scoring.run.level)
        other_names = [str(file.label) for file in files[1:]]
        fitting = [pairings[file.measurement] for file in files]
        # Programs have had an unsynced store's baselines in the order of their labels.
        by_label = sorted(fitting, key=lambda pairing: pairing.baseline.citation.label)
        return Chosen(fitting if self.is_synced else by_label, fitting[0], other_names)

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

    def _of_gpu(self, gpu: str) -> list[BaselineFile]:
        """List a GPU's eager and compiled files. A stored sample is no baseline of a real run."""
        if gpu not in self._by_gpu:
            files = [file for mode in (EAGER, COMPILED) for file in self.pool.of_gpu(gpu, mode)]
            files = [file for file in files if file.resolved or file.batch.origin != SAMPLE]
            self._by_gpu[gpu] = [*files, *self._uncommitted(gpu)]
        return self._by_gpu[gpu]

    def _uncommitted(self, gpu: str) -> Iterator[BaselineFile]:
        session = self._session
        for path in uncommitted_files(session, session.tip.commit) if self._reads_source else ():
            if usual_mode(file_mode(path.name)) in (EAGER, COMPILED):
                file = read_own_file(session, path)
                if is_same_chip(gpu, commonest(entry.hardware for entry in file.entries)):
                    (resolved,) = resolver.resolve_files(session, [file], self._options)
                    yield self.pool.named(resolved, resolved.timings(session), self.today.today)


def _without_repeats(ranked: list[Candidate], level: str) -> list[BaselineFile]:
    """Keep each host's best file of a mode, unless a better one has its timings of the level."""
    by_host: dict[tuple[str, str, str], BaselineFile] = {}
    for candidate in ranked:
        batch = candidate.batch
        by_host.setdefault((batch.origin, batch.host, candidate.file.mode), candidate.file)
    by_values: dict[str, BaselineFile] = {}
    for file in by_host.values():
        by_values.setdefault(file.keys[level], file)
    return list(by_values.values())


def _no_baseline_error(scoring: Scoring, unfit: dict[str, str]) -> UnknownNameError:
    sentences = [
        f"Neither the source nor the store has a baseline of {scoring.run.level} on {scoring.gpu} "
        "that fits these results."
    ]
    if unfit:
        host, *others = unfit
        sentences.append(f"{host} does not fit. {unfit[host]}")
        if others:
            sentences.append(f"These do not fit either: {some(others)}.")
    return UnknownNameError(joined([*sentences, TIME_YOUR_OWN]))
