"""Finds the baselines of a run: those that are named, or else those that fit it."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from etl.baselines.candidates import Candidate, find_candidates, for_gpus
from etl.core.defaults import FILE_VERDICTS
from etl.core.gpu_names import is_same_gpu
from etl.core.models import SAMPLE, AnyPath, Entry
from etl.core.modes import COMPILED, EAGER, file_mode, usual_mode
from etl.core.text import commonest, some
from etl.errors import TryLaterError, UnknownNameError
from etl.provenance.verdict import assess
from etl.resolve import resolver
from etl.resolve.checkouts import uncommitted_files
from etl.resolve.own_files import OwnFile, read_own_file
from etl.resolve.resolver import ResolvedTimings, ResolveOptions
from etl.resolve.session import Problems, Session
from etl.scoring.pairing import Pairing, Scoring
from etl.transform.findings import findings


class Chosen(NamedTuple):
    """The baselines that fit a run, and the one that its line of the table is against."""

    pairings: list[Pairing]
    lead: Pairing
    other_names: list[str]
    """What --baseline takes for each baseline but the lead."""


class _Found(NamedTuple):
    """A timing file of the run's GPU, and what --baseline takes for it."""

    name: str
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
        by_measurement: dict[str | None, tuple[_Found, Pairing]] = {}
        unfit: dict[str, str] = {}
        taken = set()
        for found in self._of_gpu(scoring.gpu):
            file = found.resolved.job.binding.timing_file
            if (file.origin, file.host, file.mode) in taken:
                continue
            pairing = scoring.pair(found.resolved)
            if not any(reference.mean for reference in pairing.baseline.references):
                continue
            causes = pairing.mismatches or self._why_too_old(scoring, found.resolved)
            if causes:
                unfit.setdefault(file.host, causes[0])
                continue
            taken.add((file.origin, file.host, file.mode))
            by_measurement.setdefault(pairing.measurement, (found, pairing))
        if not by_measurement:
            raise _no_baseline_error(scoring, unfit)
        return self._choose_lead(list(by_measurement.values()))

    def _choose_lead(self, fitting: list[tuple[_Found, Pairing]]) -> Chosen:
        """Lead with the best eager baseline. A synced store's are ranked already."""
        if not self.is_synced:
            fitting.sort(key=lambda each: _date(each[0].resolved), reverse=True)
            fitting.sort(key=lambda each: self._merit(each[0].resolved))
        fitting.sort(key=lambda each: usual_mode(each[1].baseline.citation.mode or "") != EAGER)
        pairings = [pairing for _, pairing in fitting]
        lead, other_names = pairings[0], [found.name for found, _ in fitting[1:]]
        if not self.is_synced:
            pairings.sort(key=lambda pairing: pairing.baseline.citation.label)
        return Chosen(pairings, lead, other_names)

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

    def _merit(self, resolved: ResolvedTimings) -> tuple[int, int]:
        """Order files that may not be stored as `kbetl baseline` orders stored ones."""
        timings = resolved.timings(self._session)
        kinds = [finding.kind for finding in findings(timings)]
        assessment = assess(timings.rows, timings.binding.provenance, self.today.today, kinds)
        return FILE_VERDICTS.index(assessment.verdict), -assessment.usable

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
                name = f"{version.path.host}/{file_mode(version.path.file)}"
                if version in older:
                    name += f"@{version.commit.sha[:7]}"
                yield _Found(name, resolver.resolve_published(session, lineage, version, options))
        for path in uncommitted_files(session, session.tip.commit):
            if _is_usual(file_mode(path.name)):
                file = read_own_file(session, path)
                if _is_of_gpu(file.entries, gpu):
                    (resolved,) = resolver.resolve_files(session, [file], options)
                    yield _Found(resolved.label, resolved)

    def _stored(self, gpu: str) -> Iterator[_Found]:
        """Yield each stored measurement of a GPU, in the order of `kbetl baseline`."""
        known = {name for candidate in self._candidates for name in candidate.timings_by_gpu}
        spellings = [name for name in known if name and is_same_gpu(name, gpu)]
        for candidate in for_gpus(self._candidates, spellings):
            resolved = resolver.resolve_stored(self._session, candidate.batch)
            yield _Found(str(candidate.label), resolved)

    @cached_property
    def _candidates(self) -> list[Candidate]:
        batches = [
            batch
            for batch in self._session.store.batches.values()
            if _is_usual(batch.mode) and batch.origin != SAMPLE
        ]
        return find_candidates(self._session.table, batches).ranked if batches else []


def _is_usual(mode: str) -> bool:
    return usual_mode(mode) in (EAGER, COMPILED)


def _is_of_gpu(entries: list[Entry], gpu: str) -> bool:
    return is_same_gpu(gpu, commonest(entry.hardware for entry in entries))


def _date(resolved: ResolvedTimings) -> str:
    return resolved.job.binding.provenance.measured_at or ""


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
