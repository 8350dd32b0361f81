"""Finds the baselines of a run: those that are named, or else those that fit it."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from etl.baselines.candidates import (
    BaselineFile,
    Candidate,
    Measurement,
    judge_file,
    stored_files,
    unstored_file,
)
from etl.baselines.ranking import best_first
from etl.core.models import SAMPLE, AnyPath, Entry
from etl.core.modes import COMPILED, EAGER, file_mode, usual_mode
from etl.core.text import commonest, some
from etl.errors import TryLaterError, UnknownNameError
from etl.resolve import resolver
from etl.resolve.checkouts import uncommitted_files
from etl.resolve.labels import Label
from etl.resolve.own_files import OwnFile, read_own_file
from etl.resolve.resolver import ResolvedTimings, ResolveOptions
from etl.resolve.session import Problems, Session
from etl.scoring.pairing import Pairing, Scoring
from etl.transform.gpu_names import is_same_gpu


class Chosen(NamedTuple):
    """The baselines that fit a run, and the best, which its line of the table is against."""

    pairings: list[Pairing]
    best: Pairing
    other_names: list[str]
    """What --baseline takes for each of the others."""


class _Found(NamedTuple):
    """A timing file of the run's GPU, as the ranking reads it and as a pairing does."""

    file: BaselineFile
    resolved: ResolvedTimings


class BaselineFinder:
    """Resolves baselines once, for all the runs of a score."""

    def __init__(self, session: Session, options: ResolveOptions) -> None:
        self._session = session
        self._options = options
        self._named: dict[AnyPath, list[ResolvedTimings]] = {}
        self._by_gpu: dict[str, list[_Found]] = {}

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
        for file, resolved in self._of_gpu(scoring.gpu):
            pairing = scoring.pair(resolved)
            causes = pairing.mismatches or self._why_too_old(scoring, resolved)
            if not any(reference.mean for reference in pairing.baseline.references):
                continue
            if causes:
                unfit.setdefault(file.batch.host, causes[0])
            elif file.measurement not in pairings:
                pairings[file.measurement] = pairing
                today = pairing.today or self.today.today
                candidates.append(judge_file(file, today, [scoring.gpu]))
        if not candidates:
            raise _no_baseline_error(scoring, unfit)
        ranked = best_first(candidates, scoring.run.precision)
        eager_first = sorted(ranked, key=lambda candidate: candidate.mode != EAGER)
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

    def _of_gpu(self, gpu: str) -> list[_Found]:
        """List the files of a GPU. Of two with the same values, the first gives the name."""
        if gpu not in self._by_gpu:
            stored = list(self._stored(gpu))
            if not self.is_synced:
                self._by_gpu[gpu] = [*self._published(gpu), *stored]
            elif self._session.has_local_source:
                self._by_gpu[gpu] = [*stored, *self._published(gpu)]
            else:
                self._by_gpu[gpu] = stored
        return self._by_gpu[gpu]

    def _published(self, gpu: str) -> Iterator[_Found]:
        """Yield the source's files of a GPU, newest first, then its uncommitted ones."""
        session, options = self._session, self._options
        lineage = session.lineage(options.ref)
        last = lineage.history.last_versions()
        older = [each for each in lineage.history.versions() if each != last.get(each.path)]
        versions = [v for v in (*last.values(), *older) if _is_usual(file_mode(v.path.file))]
        lineage.prefetch(versions)
        for version in versions:
            if _is_of_gpu(lineage.entries(version), gpu):
                ref = version.commit.sha[:7] if version in older else None
                label = Label(version.path.host, file_mode(version.path.file), ref)
                yield self._found(
                    label, resolver.resolve_published(session, lineage, version, options)
                )
        for path in uncommitted_files(session, session.tip.commit):
            if _is_usual(file_mode(path.name)):
                file = read_own_file(session, path)
                if _is_of_gpu(file.entries, gpu):
                    (resolved,) = resolver.resolve_files(session, [file], options)
                    yield self._found(Label(resolved.label), resolved)

    def _found(self, label: Label, resolved: ResolvedTimings) -> _Found:
        return _Found(unstored_file(label, resolved.timings(self._session)), resolved)

    def _stored(self, gpu: str) -> Iterator[_Found]:
        for file in self._stored_files:
            if any(is_same_gpu(name, gpu) for name in file.gpus):
                yield _Found(file, resolver.resolve_stored(self._session, file.batch))

    @cached_property
    def _stored_files(self) -> list[BaselineFile]:
        batches = [
            batch
            for batch in self._session.store.batches.values()
            if _is_usual(batch.mode) and batch.origin != SAMPLE
        ]
        return stored_files(self._session.table, batches).files if batches else []


def _is_usual(mode: str) -> bool:
    return usual_mode(mode) in (EAGER, COMPILED)


def _is_of_gpu(entries: list[Entry], gpu: str) -> bool:
    return is_same_gpu(gpu, commonest(entry.hardware for entry in entries))


def _without_repeats(ranked: list[Candidate], level: str) -> list[BaselineFile]:
    """Keep each host's best file of a mode, unless a better one has its timings of the level."""
    by_host: dict[tuple[str, str, str], BaselineFile] = {}
    for candidate in ranked:
        batch = candidate.batch
        by_host.setdefault((batch.origin, batch.host, candidate.mode), candidate.file)
    by_values: dict[str, BaselineFile] = {}
    for file in by_host.values():
        by_values.setdefault(dict(file.measurement)[level], file)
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
    sentences.append(
        "To make one, run KernelBench's scripts/generate_baseline_time.py on that GPU, and pass "
        "the file that it writes as --baseline."
    )
    return UnknownNameError(" ".join(sentences))
