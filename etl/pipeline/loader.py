"""Takes planned batches through fetch, transform and load, and reports on them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from typing import TYPE_CHECKING

from etl.errors import InputError, LoadError, StrictError
from etl.fetch.locate import Location, open_releases
from etl.fetch.release import Releases
from etl.fetch.sample import NOTICE
from etl.load.store import Store, StorePath
from etl.load.writer import Writer
from etl.models import (
    COUNTS,
    FILE,
    FOLDER,
    REJECTED,
    SAMPLE,
    Batch,
    Blob,
    Derived,
    Inputs,
    LoadReport,
    Snapshot,
)
from etl.pipeline.plans import content_digest, identified
from etl.pipeline.progress import Progress
from etl.pipeline.upkeep import outdated_notice, with_counts
from etl.text import count, some

if TYPE_CHECKING:
    from etl.pipeline.background import BackgroundReader
    from etl.transform.batches import Transformer

_REASONS_SHOWN = 10


@contextmanager
def loading(
    location: Location, store: StorePath, progress: Progress, *, dry_run: bool, strict: bool
) -> Iterator[Loader]:
    with ExitStack() as cleanup:
        releases = cleanup.enter_context(closing(open_releases(location, progress.say)))
        target = Store(store) if dry_run else cleanup.enter_context(Writer(store))
        loader = Loader(releases, target, progress, strict, cleanup)
        yield loader
        loader.finish()
    if errors := loader.report.errors:
        raise LoadError("; ".join(errors), loader.report)


class Loader:
    def __init__(
        self,
        releases: Releases,
        target: Store | Writer,
        progress: Progress,
        strict: bool,
        cleanup: ExitStack,
    ) -> None:
        """With a Store for a target, it is a dry run."""
        writer, store = (target, target.store) if isinstance(target, Writer) else (None, target)
        store.require_index()
        self.releases = releases
        self.store = store
        self.progress = progress
        self.report = LoadReport(adopt_spelling(releases, store), dry_run=writer is None)
        self.commit_each = False
        self.unmatched: dict[str, list[str]] = {}
        """By its place, the problems of each new file that names some without a module."""
        self._writer = writer
        self._cleanup = cleanup
        self._held: list[tuple[Batch, Inputs, Derived]] | None = [] if strict else None
        self._seen: set[str] = set()
        if releases.source.origin == SAMPLE:
            self.report.warn(NOTICE)
        if notice := outdated_notice(store):
            self.report.warn(notice)

    def all_stored(self, batches: list[Batch]) -> bool:
        """Counts these as existing, unless one has lost an input that a fetch would restore."""
        if any(map(self.store.damaged_inputs, batches)):
            return False
        self.report.batches["existing"] += len(batches)
        return True

    def load(self, snapshot: Snapshot, plans: Iterable[Batch]) -> None:
        wanted = [
            plan
            for plan in plans
            if not (
                plan.id in self.store.batches and self.all_stored([self.store.batches[plan.id]])
            )
        ]
        if not wanted:
            return
        files = {plan.path: plan.timing_blob for plan in wanted}
        modules, licence, timings = self.releases.read(snapshot, files)
        for plan, path, data in zip(wanted, files, timings, strict=True):
            place = self.releases.place(path, snapshot.commit)
            try:
                self.load_one(plan, data, modules, licence, place)
            except InputError as error:
                self.report.errors.append(str(error))

    def load_one(
        self,
        plan: Batch,
        data: bytes | None,
        modules: Mapping[str, Blob],
        licence: bytes | None,
        place: str,
    ) -> None:
        from etl.transform.timings import read_timings

        timings = read_timings(data, place)
        if not plan.mode:
            raise InputError(f"{place}: the file's name tells no mode")
        inputs = Inputs(data or b"", modules, licence)
        if plan.origin in (FILE, FOLDER):
            plan = self._stored_copy(plan) or identified(plan, content_digest(timings.entries))
        if plan.id in self.store.batches or plan.id in self._seen:
            self._keep(plan.id, inputs)
            return
        self._seen.add(plan.id)
        self._reader.expect(modules[e.path] for e in timings.entries if e.path in modules)
        derived = self._transformer.derive(plan, timings, modules)
        batch = with_counts(plan, derived)
        self._tell(batch, derived, place)
        if any(entry.path not in modules for entry in timings.entries):
            self.unmatched[place] = [entry.path for entry in timings.entries]
        if self._held is None:
            self._stage(batch, inputs, derived)
        else:
            self._held.append((batch, inputs, derived))

    def note_skipped(self, paths: Iterable[str]) -> None:
        if skipped := sorted(set(paths)):
            folders = sorted({path.rpartition("/")[0] + "/" for path in skipped})
            where = some(skipped if len(skipped) <= 3 else folders)
            self.report.warn(f"skipped {count(len(skipped), 'file')} belonging to no host: {where}")

    def finish(self) -> None:
        if self._held is not None:
            rejected = self.report.counts[REJECTED]
            if rejected or self.report.errors:
                self.report.dry_run = True
                causes = [count(rejected, "rejected row")] * bool(rejected) + self.report.errors
                failure = StrictError if rejected else LoadError
                raise failure(f"--strict wrote nothing: {'; '.join(causes)}", self.report)
            for held in self._held:
                self._stage(*held)
        if self._writer:
            self._writer.commit()

    @cached_property
    def _transformer(self) -> Transformer:
        from etl.transform.batches import Transformer

        return Transformer(self._reader)

    @cached_property
    def _reader(self) -> BackgroundReader:
        from etl.pipeline.background import BackgroundReader

        return self._cleanup.enter_context(closing(BackgroundReader()))

    @cached_property
    def _by_bytes(self) -> dict[str, Batch]:
        local = (b for b in self.store.batches.values() if b.origin in (FILE, FOLDER))
        return {identified(batch, batch.timing_blob).id: batch for batch in local}

    def _stored_copy(self, plan: Batch) -> Batch | None:
        """Found by its bytes, in case another version of the reader saw other values in them."""
        return self._by_bytes.get(identified(plan, plan.timing_blob).id)

    def _keep(self, batch: str, inputs: Inputs) -> None:
        self.report.batches["existing"] += 1
        stored = self.store.batches.get(batch)
        if self._writer and stored and self.store.damaged_inputs(stored):
            for path in self._writer.restore(stored, inputs):
                self.report.warn(f"restored {self.store.path / path}")

    def _stage(self, batch: Batch, inputs: Inputs, derived: Derived) -> None:
        if self._writer:
            batch = self._writer.stage(batch, inputs, derived)
            if self.commit_each:
                self._writer.commit()
                self.progress.stored(batch)

    def _tell(self, batch: Batch, derived: Derived, place: str) -> None:
        report = self.report
        report.batches["new"] += 1
        report.loaded.append(batch.summary())
        for name in COUNTS:
            report.counts[name] += batch.counts[name]
        reasons = defaultdict(list)
        for row in derived.rows:
            path = f"{row['level']}/{row['problem']}"
            if row["status"] == REJECTED:
                reasons[row["reason"]].append(path)
            if row["stale"] and batch.host not in report.stale.setdefault(path, []):
                report.stale[path].append(batch.host)
        notes = derived.warnings + [
            f"rejected {some(paths, 3)}: {reason}"
            for reason, paths in list(reasons.items())[:_REASONS_SHOWN]
        ]
        if unshown := sum(map(len, list(reasons.values())[_REASONS_SHOWN:])):
            notes.append(
                f"rejected {unshown:,} more; `kbetl export --format csv` gives each reason"
            )
        if derived.rows and batch.counts["failed"] * 2 > len(derived.rows):
            notes.append(
                f"{batch.counts['failed']} of its {len(derived.rows)} entries hold no timing"
            )
        report.warnings += [f"{place}: {note}" for note in notes]


def adopt_spelling(releases: Releases, store: Store) -> str:
    """GitHub ignores case in a repository's name, so one typed anew is still the stored one."""
    source = releases.source
    for batch in store.batches.values() if source.repository else ():
        if batch.repository and batch.repository.lower() == source.origin.lower():
            source.origin = source.repository = batch.repository
            break
    return source.origin
