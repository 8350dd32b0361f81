"""Gathers the timing files that a command can see, each measurement once, and judges them."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property, partial

from etl.baselines.cautions import find_cautions
from etl.baselines.convolutions import find_slow_convolutions, has_enough_convolutions
from etl.baselines.copies import marked_if_copy, with_copies_marked
from etl.baselines.files import (
    BaselineFile,
    Measurement,
    stored_file,
    unstored_file,
)
from etl.baselines.judgement import Judgement, Wanted, judge_file
from etl.baselines.owners import Owners
from etl.baselines.peers import Peers
from etl.baselines.ranking import best_first
from etl.core.batch import Batch
from etl.core.binding import TreeKey
from etl.core.models import FILE, PASSED
from etl.core.modes import EAGER, file_mode, usual_mode
from etl.core.rows import TimingSet
from etl.core.setup import Setup, may_be_fp32
from etl.core.text import commonest
from etl.core.today import Today
from etl.resolve.labels import Label, shortest_labels
from etl.resolve.resolver import ResolvedTimings, ResolveOptions, resolve_published
from etl.resolve.session import Session
from etl.store.local_history import is_replaced
from etl.store.selection import Filters, best_binding, select
from etl.store.table import Table
from etl.transform.gpu_names import chip_key, gpu_key, is_same_chip
from etl.transform.hardware import has_tf32_cores


class Pool:
    """The store's files and, for a command that reads a source, that source's."""

    def __init__(
        self,
        table: Table | None,
        session: Session | None = None,
        ref: str | None = None,
        only: list[Batch] | None = None,
    ) -> None:
        """Read nothing yet. With `only`, the pool knows of no other stored batch."""
        self.owners = Owners(table, session)
        self._histories = self.owners.histories
        self._table = table
        self._session = session
        self._ref = ref
        stored = list(table.store.batches.values()) if table else []
        self._batches = stored if only is None else only
        self._by_host: dict[tuple[str, str], list[Batch]] = defaultdict(list)
        self._by_values: dict[tuple[str, Measurement], list[Batch]] = defaultdict(list)
        for batch in stored:
            self._by_host[batch.origin, batch.host].append(batch)
        for batch in sorted(self._batches, key=table.binding_order) if table else ():
            self._by_values[self._values_of(batch)].append(batch)
        self._with_source: dict[tuple[str, str], list[BaselineFile]] = {}
        self._peers: dict[tuple[str, str, Setup], Peers] = {}
        self._best: dict[tuple[str, str], Judgement | None] = {}
        self._labels = cache(self._label_host)
        self._judged = cache(self._judge)
        self._alone = cache(self._judge_alone)

    def stored(self, mode: str | None = None) -> list[BaselineFile]:
        """List the stored files, or a mode's. Beside real timings, the sample's are left out."""
        return [file for file in self._stored if mode in (None, file.mode)]

    def unnamed(self, mode: str) -> list[Batch]:
        """List the replaced files of a mode that no label can name, and `stored` leaves out."""
        groups = (same for (its, _), same in self._by_values.items() if its == mode)
        return [same[0] for same in groups if not any(map(self.label_of, same))]

    def of_gpu(self, gpu: str, mode: str) -> list[BaselineFile]:
        """List the files of a GPU and of its twin."""
        files = self._visible(gpu, mode)
        return [file for file in files if file.mode == mode and file.timed_chip_of(gpu)]

    def named(self, resolved: ResolvedTimings, timings: TimingSet, today: Today) -> BaselineFile:
        """Take a file that a user named, or that lies with a run."""
        # A score divides by timings that name no GPU, which a store has rejected.
        lacks_gpu = any(row.status == PASSED and not row.entry.hardware for row in timings.rows)
        if resolved.batch and not lacks_gpu:
            file = self._read(resolved.batch, Label(resolved.label))
        else:
            file = self._unstored(Label(resolved.label), resolved, timings, today)
        gpu = commonest(row.hardware for row in file.rows)
        return marked_if_copy(file, self._visible(gpu, file.mode))

    def judge(
        self, file: BaselineFile, gpu: str | None = None, wanted: Wanted | None = None
    ) -> Judgement:
        """Judge a file beside its peers. Every verdict and caution of any output is made here."""
        if wanted:
            return self._with_peers(self._judge_alone(file, gpu, wanted), gpu)
        return self._judged(file, _unless_only(gpu, file))

    def judge_batch(self, batch: Batch) -> Judgement:
        """Judge a stored batch, as `check` does."""
        if batch.id not in self._by_id:
            file = self._read(batch, self.label_of(batch) or Label(batch.label))
            self._by_id[batch.id] = marked_if_copy(file, self._stored)
        return self.judge(self._by_id[batch.id])

    def judge_all(self, gpu: str, mode: str) -> list[Judgement]:
        """Judge the files that timed a GPU or its twin, for today's problems."""
        return [self.judge(file, gpu) for file in self.of_gpu(gpu, mode)]

    def rank(self, gpu: str, mode: str) -> list[Judgement]:
        """Rank the files of a GPU and mode."""
        return best_first(self.judge_all(gpu, mode))

    def best(self, gpu: str, mode: str) -> Judgement | None:
        """Find the file to use on a GPU, if any serves."""
        key = gpu_key(gpu), mode
        if key not in self._best:
            ranked = self.rank(gpu, mode)
            self._best[key] = ranked[0] if ranked and ranked[0].serves else None
        return self._best[key]

    def recommended_gpus(self, batch: Batch) -> set[str]:
        """Name the GPUs of which a stored batch is the best file for its mode."""
        file = self.judge_batch(batch).file
        best = (self.best(gpu, file.mode) for gpu in file.gpus)
        own = {gpu_key(each.hardware) for each in best if each and each.batch.id == batch.id}
        return {gpu for gpu in file.gpus if gpu_key(gpu) in own}

    def label_of(self, batch: Batch) -> Label | None:
        """Give the name under which commands find a stored batch, if it has one."""
        label = self._labels(batch.origin, batch.host).get(batch.id)
        if label or batch.origin != FILE or not self._table or is_replaced(self._table, batch):
            return label
        # The host's later file is of another setup, and so has replaced nothing.
        return Label(batch.host, batch.mode, batch.id, FILE)

    def successors(self, batch: Batch) -> list[Batch]:
        """List the file that replaced a stored one and, if that is gone too, its host's last."""
        of_host = self._by_host[batch.origin, batch.host]
        same_file = [b for b in of_host if (b.root, b.mode) == (batch.root, batch.mode)]
        label = Label(batch.host, batch.mode)
        last = label.last_measurements(same_file, self.owners.withdrawn, self._histories)[
            batch.mode
        ]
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

    @cached_property
    def _stored(self) -> list[BaselineFile]:
        return with_copies_marked(self._best_bindings)

    @cached_property
    def _by_id(self) -> dict[str, BaselineFile]:
        """Those files, and the other batches that have been judged."""
        return {file.batch.id: file for file in self._stored}

    @cached_property
    def _best_bindings(self) -> list[BaselineFile]:
        """Each stored measurement, under its owner's best binding that has a label."""
        chosen = select(self._batches, Filters())
        shown = {batch.id for batch in chosen if not self._histories.is_ruled_out(batch)}
        files = []
        for same_values in self._by_values.values():
            owner = self._owner_of(same_values[0])
            for batch in sorted(same_values, key=lambda b: b.origin != FILE and b.source != owner):
                if batch.id in shown and (label := self.label_of(batch)):
                    files.append(self._read(batch, label))
                    break
        return files

    def _values_of(self, batch: Batch) -> tuple[str, Measurement]:
        assert self._table
        return usual_mode(batch.mode), frozenset(self._table.keys(batch).values())

    def _label_host(self, origin: str, host: str) -> dict[str, Label]:
        return shortest_labels(self._by_host[origin, host], self.owners.withdrawn, self._histories)

    def _owner_of(self, batch: Batch) -> TreeKey:
        mode, measurement = self._values_of(batch)
        published = (each for each in self._by_values[mode, measurement] if each.origin != FILE)
        return self._histories.first_listed(measurement) or next(published, batch).source

    def _read(self, batch: Batch, label: Label) -> BaselineFile:
        assert self._table
        return self.owners.assign(stored_file(self._table, batch, label), self._owner_of(batch))

    def _visible(self, gpu: str | None, mode: str) -> list[BaselineFile]:
        """List the stored files, and the source's of a GPU and mode."""
        if self._session is None or gpu is None:
            return self._stored
        key = chip_key(gpu), mode
        if key not in self._with_source:
            files = {(file.mode, file.measurement): file for file in self._best_bindings}
            for file in self._published(self._session, partial(is_same_chip, gpu), mode):
                stored = files.get((mode, file.measurement))
                # The store knows more of a file that it has synced, or has stated options for.
                if not (stored and (self.owners.is_synced or stored.batch.timing_file.options)):
                    files[mode, file.measurement] = file
            self._with_source[key] = with_copies_marked(files.values())
        return self._with_source[key]

    def _peers_of(self, gpu: str, mode: str, conditions: Setup) -> Peers:
        key = chip_key(gpu), mode, conditions
        if key not in self._peers:
            alone = (self._alone(file, _unless_only(gpu, file)) for file in self.of_gpu(gpu, mode))
            judged = (replace(each, cautions=find_cautions(each)) for each in alone)
            self._peers[key] = Peers(judged, conditions)
        return self._peers[key]

    def _judge(self, file: BaselineFile, gpu: str | None) -> Judgement:
        return self._with_peers(self._alone(file, gpu), gpu)

    def _with_peers(self, judged: Judgement, gpu: str | None) -> Judgement:
        file = judged.file
        original = self.judge(file.original, gpu, judged.wanted) if file.original else None
        if judged.hardware and not judged.has_other_mode:
            peers = self._peers_of(judged.hardware, judged.mode_of_peers, judged.conditions)
            judged = replace(judged, peers=peers.of(judged, original))
        return replace(judged, cautions=find_cautions(judged, original))

    def _judge_alone(
        self, file: BaselineFile, gpu: str | None, wanted: Wanted | None = None
    ) -> Judgement:
        """Judge a file without its peers, and infer what it does not state of its convolutions."""
        judged = judge_file(file, gpu, wanted)
        if judged.stated.tf32_convolution is not None or not _is_eager_fp32_with_tf32_cores(judged):
            return judged
        own = [row for row, its in judged.timings if row.problem_version and not its.is_doubted]
        reference = self._reference if has_enough_convolutions(own) else None
        if reference is None:
            return judged
        slow = find_slow_convolutions(own, reference.usable, reference.file.host)
        return replace(judged, slow_convolutions=slow)

    @cached_property
    def _reference(self) -> Judgement | None:
        """The lead's newest current file that shows how fast convolutions are by default."""
        files: Iterable[BaselineFile]
        if self._session and not self.owners.is_synced:
            files = self._published(self._session, has_tf32_cores, EAGER, with_history=False)
        else:
            files = self.stored(EAGER)
        of_lead = (file for file in files if file.is_lead and not file.is_withdrawn)
        judged = (judge_file(file, None) for file in sorted(of_lead, key=_newness))
        possible = list(filter(_may_be_reference, judged))
        # A checkout is its own lead, so the newest file may be a user's with TF32 off.
        for each in reversed(possible):
            if not find_slow_convolutions(each.usable, possible[0].usable, possible[0].file.host):
                return each
        return None

    def _published(
        self,
        session: Session,
        is_wanted: Callable[[str | None], bool | None],
        mode: str,
        *,
        with_history: bool = True,
    ) -> Iterator[BaselineFile]:
        """Yield the source's files of some GPUs. Each host's last one comes last."""
        lineage = session.lineage(self._ref)
        last = lineage.history.last_versions()
        versions = [
            v for v in lineage.history.versions() if usual_mode(file_mode(v.path.file)) == mode
        ]
        if not with_history:
            present = session.releases.timings(session.releases.source.resolve(self._ref))
            versions = [v for v in versions if present.get(v.path) == v.blob]
        lineage.prefetch(versions)
        versions.sort(key=lambda v: (v == last.get(v.path), -v.position))
        for version in versions:
            if is_wanted(commonest(entry.hardware for entry in lineage.entries(version))):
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
        owner = self._histories.first_listed(file.measurement)
        if owner:
            return self.owners.assign(file, owner)
        ref = None if resolved.batch else resolved.pinned
        return self.owners.assign(file, file.batch.source, ref)


def _may_be_reference(judged: Judgement) -> bool:
    is_usual = _is_eager_fp32_with_tf32_cores(judged) and not judged.setup.departures
    return is_usual and judged.serves and has_enough_convolutions(judged.usable)


def _is_eager_fp32_with_tf32_cores(judged: Judgement) -> bool:
    is_eager = judged.mode_of_peers == EAGER and not judged.has_other_mode
    return is_eager and may_be_fp32(judged.precision) and bool(has_tf32_cores(judged.hardware))


def _newness(file: BaselineFile) -> tuple[str, str]:
    return file.batch.measured_at or "", file.host


def _unless_only(gpu: str | None, file: BaselineFile) -> str | None:
    """Drop a GPU that is the file's only one, so that the file is judged just once."""
    return None if gpu and set(map(gpu_key, file.gpus)) == {gpu_key(gpu)} else gpu
