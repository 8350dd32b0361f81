"""Gathers the timing files that a command can see, each measurement once, and judges them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from etl.baselines.files import (
    BaselineFile,
    Measurement,
    as_written,
    figures_of,
    stored_file,
    unstored_file,
)
from etl.baselines.judgement import Candidate, Wanted, judge_file
from etl.baselines.owners import Owners
from etl.baselines.peers import Peers
from etl.baselines.ranking import best_first
from etl.core.batch import Batch
from etl.core.models import FILE
from etl.core.modes import file_mode, usual_mode
from etl.core.problem_path import level_and_number
from etl.core.rows import TimingSet
from etl.core.text import commonest
from etl.core.today import Today
from etl.resolve.labels import Label, shortest_label
from etl.resolve.resolver import ResolvedTimings, ResolveOptions, resolve_published
from etl.resolve.session import Session
from etl.store.selection import Filters, best_binding, select
from etl.store.table import Table
from etl.transform.gpu_names import chip_key, is_same_chip


class Pool:
    """The store's files and, for a command that reads a source, that source's."""

    def __init__(
        self, table: Table | None, session: Session | None = None, ref: str | None = None
    ) -> None:
        self.owners = Owners(table, session)
        self.unnamed: list[Batch] = []
        """The replaced batches that no label can name."""
        self._table = table
        self._session = session
        self._ref = ref
        self._by_host: dict[tuple[str, str], list[Batch]] = defaultdict(list)
        for batch in table.store.batches.values() if table else ():
            self._by_host[batch.origin, batch.host].append(batch)
        self._stored: dict[str, list[BaselineFile]] = {}
        self._by_chip: dict[tuple[str, str], list[BaselineFile]] = {}
        self._peers: dict[tuple[str, str, str | None], Peers] = {}

    def stored(self, mode: str) -> list[BaselineFile]:
        """List the stored files of a mode. Beside real timings, the sample's are left out."""
        if mode not in self._stored:
            batches = select(self._table.store.batches.values(), Filters()) if self._table else []
            self._stored[mode] = self.read(b for b in batches if usual_mode(b.mode) == mode)
        return self._stored[mode]

    def read(self, batches: Iterable[Batch]) -> list[BaselineFile]:
        """Read each measurement among some batches, under its owner's best binding."""
        bindings: dict[Measurement, list[Batch]] = defaultdict(list)
        if self._table is None:
            return []
        for batch in sorted(batches, key=self._table.binding_order):
            bindings[frozenset(self._table.keys(batch).values())].append(batch)
        files = (self._read_one(measurement, same) for measurement, same in bindings.items())
        return [file for file in files if file]

    def of_gpu(self, gpu: str, mode: str) -> list[BaselineFile]:
        """List the files of a GPU and of its twin."""
        key = chip_key(gpu), mode
        if key not in self._by_chip:
            files: dict[Measurement, BaselineFile] = {}
            for file in self.stored(mode):
                if file.timed_chip_of(gpu):
                    files[file.measurement] = file
            for file in self._published(gpu, mode):
                stored = files.get(file.measurement)
                # The store knows more of a file that it has synced, or has stated options for.
                if not (stored and (self.owners.is_synced or stored.batch.timing_file.options)):
                    files[file.measurement] = file
            self._by_chip[key] = [
                self._unless_copy(file, files.values()) for file in files.values()
            ]
        return self._by_chip[key]

    def named(self, resolved: ResolvedTimings, timings: TimingSet, today: Today) -> BaselineFile:
        """Take a file that a user named, or that lies with a run."""
        file = self._unstored(Label(resolved.label), resolved, timings, today)
        if resolved.batch and not self.owners.first_listed(file.measurement):
            file = self.owners.assign(file._replace(resolved=None), resolved.batch.source)
        if file.batch.origin == FILE:
            file = as_written(file, timings.written)
        gpu = commonest(row.hardware for row in file.rows)
        return self._unless_copy(file, self.of_gpu(gpu, file.mode) if gpu else [])

    def judge(
        self, file: BaselineFile, gpu: str | None = None, wanted: Wanted | None = None
    ) -> Candidate:
        """Judge a file, and set it beside its peers."""
        candidate = judge_file(file, gpu, wanted)
        if candidate.hardware is None:
            return candidate
        key = chip_key(candidate.hardware), file.mode, candidate.precision
        if key not in self._peers:
            files = self.of_gpu(candidate.hardware, file.mode)
            judged = (judge_file(each, candidate.hardware) for each in files)
            self._peers[key] = Peers(judged, candidate.precision)
        return replace(candidate, peers=self._peers[key].of(candidate))

    def rank(self, gpu: str, files: Iterable[BaselineFile]) -> list[Candidate]:
        """Rank those of some stored files that timed a GPU or its twin, for today's problems."""
        own = [file for file in files if file.timed_chip_of(gpu)]
        return best_first(
            self.judge(self._unless_copy(file, self.of_gpu(gpu, file.mode)), gpu) for file in own
        )

    def label_of(self, batch: Batch) -> Label | None:
        """Give the name under which commands find a stored batch, if it has one."""
        return shortest_label(batch, self._by_host[batch.origin, batch.host], self.owners.withdrawn)

    def successors(self, batch: Batch) -> list[Batch]:
        """List the file that replaced a stored one and, if that is gone too, its host's last."""
        of_host = self._by_host[batch.origin, batch.host]
        same_file = [b for b in of_host if (b.root, b.mode) == (batch.root, batch.mode)]
        label = Label(batch.host, batch.mode)
        last = label.last_measurements(same_file, self.owners.withdrawn)[batch.mode]
        if last.measurements == batch.measurements:
            return []
        later = [
            each
            for each in same_file
            if (each.measured_at or "") > (batch.measured_at or "")
            and each.measurements not in (batch.measurements, last.measurements)
        ]
        later.sort(key=lambda each: (each.measured_at, best_binding(each)))
        return [*later[:1], last]

    def _read_one(self, measurement: Measurement, same_values: list[Batch]) -> BaselineFile | None:
        assert self._table
        published = [batch for batch in same_values if batch.origin != FILE]
        owner = self.owners.first_listed(measurement) or (published or same_values)[0].source
        for batch in sorted(same_values, key=lambda b: b.origin != FILE and b.source != owner):
            label = self.label_of(batch)
            if label:
                file = self.owners.assign(stored_file(self._table, batch, label), owner)
                if owner.origin != FILE:
                    return file
                data = self._table.store.timing(batch)
                return as_written(file, self._table.parsers.timings(data, batch.label).written)
        self.unnamed.append(same_values[0])
        return None

    def _published(self, gpu: str, mode: str) -> Iterator[BaselineFile]:
        """Yield the source's files of a GPU, oldest first and each host's last one at the end."""
        session = self._session
        if session is None:
            return
        lineage = session.lineage(self._ref)
        last = lineage.history.last_versions()
        versions = [
            v for v in lineage.history.versions() if usual_mode(file_mode(v.path.file)) == mode
        ]
        lineage.prefetch(versions)
        for version in sorted(versions, key=lambda v: (v == last.get(v.path), -v.position)):
            if is_same_chip(gpu, commonest(entry.hardware for entry in lineage.entries(version))):
                ref = None if version == last.get(version.path) else version.commit.sha[:7]
                label = Label(version.path.host, file_mode(version.path.file), ref)
                resolved = resolve_published(session, lineage, version, ResolveOptions(self._ref))
                yield self._unstored(
                    label, resolved, resolved.timings(session), session.todays_problems.today
                )

    def _unstored(
        self, label: Label, resolved: ResolvedTimings, timings: TimingSet, today: Today
    ) -> BaselineFile:
        file = unstored_file(label, resolved, timings, today)
        owner = self.owners.first_listed(file.measurement)
        if owner:
            return self.owners.assign(file, owner)
        ref = None if resolved.batch else resolved.pinned
        file = self.owners.assign(file, file.batch.source, ref)
        # A clone is cited as upstream by default, but the lead's history lacks this file.
        return file._replace(is_lead=False) if self.owners.is_synced else file

    def _unless_copy(self, file: BaselineFile, others: Iterable[BaselineFile]) -> BaselineFile:
        """Give an own file to the published one that has all of its timings, if there is one."""
        if file.batch.origin != FILE:
            return file
        timings = _timings(file)
        for other in others:
            if other.batch.origin != FILE and timings and timings <= _timings(other):
                return file._replace(
                    owner=other.owner,
                    host=other.host,
                    is_own=False,
                    is_lead=other.is_lead,
                    is_withdrawn=other.is_withdrawn,
                    caveats=other.caveats,
                    carried=(),
                )
        return file


def _timings(file: BaselineFile) -> set[object]:
    return {(level_and_number(row.path), figures_of(row)) for row in file.rows if row.mean_ns}
