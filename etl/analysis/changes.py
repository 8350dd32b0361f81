"""What a load changed: what holds in the store now, set against what held before."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from etl.core.binding import TreeKey
from etl.core.defaults import USABLE
from etl.core.models import FILE, SAMPLE
from etl.core.modes import EAGER
from etl.core.problem_path import path_order
from etl.core.rows import TimingSet
from etl.core.summaries import Change
from etl.core.text import count, some
from etl.store.before import Before
from etl.store.store import Store
from etl.store.table import Table
from etl.transform.findings import findings
from etl.transform.gpu_names import gpu_models, short_gpu
from etl.transform.rows import timing_set

if TYPE_CHECKING:
    from etl.baselines.files import BaselineFile

_MOST_NAMED = 12


class _Place(NamedTuple):
    source: TreeKey
    host: str
    mode: str
    setup: tuple[str, ...]
    """Only a user's files have one, since those of other setups do not replace each other."""

    def __str__(self) -> str:
        return f"{self.source.origin}:{self.host}/{self.mode}"


class _Holdings:
    """What a store holds: the file of each host and mode, and each GPU's baseline."""

    def __init__(self, table: Table) -> None:
        from etl.baselines.pool import Pool  # An idle load can spare the judgement.

        self.table = table
        self.pool = Pool(table)
        self.files: dict[_Place, BaselineFile] = {}
        for file in sorted(self.pool.stored(), key=lambda file: file.batch.age):
            # A file without timings is never called withdrawn, but it too can be gone.
            gone = self.pool.owners.withdrawn.get(file.owner, set())
            if not file.is_withdrawn and gone.isdisjoint(file.measurement):
                self.files[self._place_of(file)] = file

    def has(self, file: BaselineFile) -> bool:
        values = ((each.mode, each.measurement) for each in self.files.values())
        return (file.mode, file.measurement) in values

    def moved_to(self, place: _Place) -> BaselineFile | None:
        """Find a file that holds under its first host's name, and is stored under this one too."""
        batches = self.table.store.of_origin(*place.source)
        stored_here = [batch.measurements for batch in batches if batch.host == place.host]
        for first, file in self.files.items():
            if first._replace(host=place.host) == place and file.batch.measurements in stored_here:
                return file
        return None

    def baseline(self, gpu: str) -> BaselineFile | None:
        best = self.pool.best(gpu, EAGER)
        return best.file if best and not best.file.is_withdrawn else None

    def timings(self, file: BaselineFile) -> TimingSet:
        return timing_set(self.table.job(file.batch), self.table.parsers)

    def _place_of(self, file: BaselineFile) -> _Place:
        from etl.baselines.judgement import judge_file

        batch = file.batch
        setup = judge_file(file, None).stated.conditions.words() if batch.origin == FILE else ()
        return _Place(batch.source, batch.host, file.mode, tuple(setup))


def find_changes(before: Before) -> list[Change]:
    """List what has changed in a store. Its first load of real timings is no change."""
    if before.is_unchanged():
        return []
    table = Table(Store(before.path))
    earlier = before.open(table.store)
    if not earlier.batches or _has_real_timings(earlier) != _has_real_timings(table.store):
        return []
    old, new = _Holdings(Table(earlier, table.parsers)), _Holdings(table)
    return [*_edits(old.table, table), *_file_changes(old, new), *_baseline_changes(old, new)]


def _has_real_timings(store: Store) -> bool:
    return any(batch.origin != SAMPLE for batch in store.batches.values())


def _edits(old: Table, new: Table) -> Iterator[Change]:
    earlier = {today.key: today for today in old.todays.judging(old.store.batches.values())}
    if old.todays.lead in earlier and new.todays.lead:
        # A list's new lead has the problems that follow those of its former lead.
        earlier[new.todays.lead] = earlier[old.todays.lead]
    for today in new.todays.judging(new.store.batches.values()):
        then = earlier.get(today.key)
        if then is None or then.versions == today.versions:
            continue
        was, now = then.versions, today.versions
        groups = {
            "edited": {path for path in now if path in was and was[path] != now[path]},
            "added": now.keys() - was.keys(),
            "removed": was.keys() - now.keys(),
        }
        sentences = [
            f"{count(len(paths), 'problem was', 'problems were')} {verb}: "
            f"{some(sorted(paths, key=path_order), _MOST_NAMED)}."
            for verb, paths in groups.items()
            if paths
        ]
        problems = sorted(set().union(*groups.values()), key=path_order)
        yield Change(
            kind="edited", label=today.key.origin, message=" ".join(sentences), problems=problems
        )


def _file_changes(old: _Holdings, new: _Holdings) -> Iterator[Change]:
    for place in sorted(old.files.keys() | new.files.keys()):
        was, now = old.files.get(place) or old.moved_to(place), new.files.get(place)
        if now is None:
            # A file that moved to another host or source is still there.
            if was and not new.has(was):
                yield Change(kind="withdrawn", label=str(place), message="The timings are gone.")
        elif was is None:
            if not old.has(now):
                gpus = some([short_gpu(gpu) for gpu in gpu_models(now.gpus)]) or "no named GPU"
                yield _about_file("added", place, f"New timings on {gpus}.", new)
        elif was.measurement != now.measurement:
            from etl.analysis.retiming import describe_retiming  # Loads polars.

            kind, message = describe_retiming(old.timings(was), new.timings(now))
            yield _about_file(kind, place, message, new)


def _about_file(kind: str, place: _Place, message: str, new: _Holdings) -> Change:
    """Add the file's verdict and cautions to what has changed."""
    file = new.files[place]
    judged = new.pool.judge_batch(file.batch)
    if judged.cautions:
        kinds = ", ".join(judged.caution_kinds)
        message += f" The file is {judged.verdict}, with cautions: {kinds}."
    elif judged.verdict != USABLE:
        message += f" The file is {judged.verdict}."
    return Change(
        kind=kind,
        label=str(place),
        message=message,
        verdict=judged.verdict,
        cautions=list(judged.cautions),
        findings=[finding.kind for finding in findings(new.timings(file))],
    )


def _baseline_changes(old: _Holdings, new: _Holdings) -> Iterator[Change]:
    files = [*old.files.values(), *new.files.values()]
    for gpu in gpu_models(gpu for file in files if file.mode == EAGER for gpu in file.gpus):
        was, now = old.baseline(gpu), new.baseline(gpu)
        if was and now and (was.name == now.name or was.measurement == now.measurement):
            continue
        if now:
            earlier = f" It was {was.name}." if was else ""
            message = f"The baseline is now {now.name}.{earlier}"
            yield Change(kind="baseline", label=gpu, message=message)
        elif was:
            yield Change(kind="baseline", label=gpu, message="No baseline holds any more.")
