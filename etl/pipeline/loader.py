"""Takes planned batches through fetch, transform and load."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property, partial
from typing import TYPE_CHECKING

from etl import limits
from etl.errors import InputError, LoadError, StrictError
from etl.fetch.locate import Location, open_releases
from etl.fetch.release import Releases
from etl.fetch.sample import NOTICE
from etl.load.store import Store, StorePath
from etl.load.writer import Writer
from etl.models import (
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
from etl.pipeline.behind import Behind
from etl.pipeline.plans import content_digest, identified
from etl.pipeline.progress import Progress
from etl.pipeline.stored import adopt_spelling, outdated_notice
from etl.pipeline.tally import tally
from etl.text import count, some

if TYPE_CHECKING:
    from etl.pipeline.deriving import Deriver, Job

# Batches are derived in groups of about this much timing text, which bounds the memory.
_GROUP_BYTES = limits.MIB // 2
# Keeps an idle run quick on a large store. The command that `rebuild` prints names one batch.
_MOST_CHECKED = 16


@contextmanager
def loading(
    location: Location, store: StorePath, progress: Progress, *, dry_run: bool, strict: bool
) -> Iterator[Loader]:
    with ExitStack() as cleanup:
        releases = cleanup.enter_context(closing(open_releases(location, progress.say)))
        target = Store(store) if dry_run else cleanup.enter_context(Writer(store))
        loader = Loader(releases, target, progress, strict)
        yield loader
        loader.finish()
    if errors := loader.report.errors:
        raise LoadError("; ".join(errors), loader.report)


class Loader:
    def __init__(
        self, releases: Releases, target: Store | Writer, progress: Progress, strict: bool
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
        self._held: list[tuple[Job, Derived]] | None = [] if strict else None
        self._seen: set[str] = set()
        if releases.source.origin == SAMPLE:
            self.report.warn(NOTICE)
        if notice := outdated_notice(store):
            self.report.warn(notice)

    def all_stored(self, batches: list[Batch]) -> bool:
        """Counts these as existing, unless one has lost an input that a fetch would restore."""
        if len(batches) <= _MOST_CHECKED and self.store.damaged_inputs(*batches):
            return False
        self.report.batches["existing"] += len(batches)
        return True

    def load(self, snapshot: Snapshot, plans: Iterable[Batch]) -> None:
        stored = self.store.batches
        wanted = [p for p in plans if not (p.id in stored and self.all_stored([stored[p.id]]))]
        if not wanted:
            return
        files = {plan.path: plan.timing_blob for plan in wanted}
        modules, licence, timings = self.releases.read(snapshot, files)
        places = (self.releases.place(path, snapshot.commit) for path in files)
        self.load_files(zip(wanted, timings, places, strict=True), modules, licence)

    def load_files(
        self,
        files: Iterable[tuple[Batch, bytes | None, str]],
        modules: Mapping[str, Blob],
        licence: bytes | None,
    ) -> None:
        """Each file is its plan, its bytes, and how messages name it."""
        group: list[Job] = []
        for plan, data, place in files:
            try:
                job = self._job(plan, data, Inputs(data or b"", modules, licence), place)
            except InputError as error:
                self.report.errors.append(str(error))
                continue
            if job.batch.id in self.store.batches or job.batch.id in self._seen:
                self._keep(job)
                continue
            self._seen.add(job.batch.id)
            group.append(job)
            if sum(len(job.inputs.timing) for job in group) > _GROUP_BYTES:
                self._derive(group)
                group = []
        if group:
            self._derive(group)

    def note_skipped(self, paths: Iterable[str]) -> None:
        if skipped := sorted(set(paths)):
            folders = sorted({path.rpartition("/")[0] + "/" for path in skipped})
            where = some(skipped if len(skipped) <= 3 else folders)
            self.report.warn(
                f"skipped {count(len(skipped), 'file')} belonging to no host, "
                f"or not named baseline_time*.json: {where}"
            )

    def finish(self) -> None:
        if self._held is not None:
            rejected = self.report.counts[REJECTED]
            if rejected or self.report.errors:
                self.report.dry_run = True
                causes = [count(rejected, "rejected row")] * bool(rejected) + self.report.errors
                failure = StrictError if rejected else LoadError
                raise failure(f"--strict wrote nothing: {'; '.join(causes)}", self.report)
            for job, derived in self._held:
                self._stage(job, derived)
        if self._writer:
            self._writer.commit()

    def _job(self, plan: Batch, data: bytes | None, inputs: Inputs, place: str) -> Job:
        from etl.pipeline.deriving import Job
        from etl.transform.timings import read_timings

        timings = read_timings(data, place)
        if not plan.mode:
            raise InputError(f"{place}: the file's name tells no mode")
        if plan.origin in (FILE, FOLDER):
            # By its bytes first, in case another version of the reader saw other values in them.
            copy = self._by_bytes.get(identified(plan, plan.timing_blob).id)
            plan = copy or identified(plan, content_digest(timings.entries))
        return Job(plan, inputs, timings, place)

    @cached_property
    def _by_bytes(self) -> dict[str, Batch]:
        local = (b for b in self.store.batches.values() if b.origin in (FILE, FOLDER))
        return {identified(batch, batch.timing_blob).id: batch for batch in local}

    @cached_property
    def _deriver(self) -> Deriver:
        from etl.pipeline.deriving import Deriver

        return Deriver()

    def _keep(self, job: Job) -> None:
        self.report.batches["existing"] += 1
        stored = self.store.batches.get(job.batch.id)
        if self._writer and stored and self.store.damaged_inputs(stored):
            for path in self._writer.restore(stored, job.inputs):
                self.report.warn(f"restored {self.store.path / path}")

    def _derive(self, group: list[Job]) -> None:
        self._deriver.read_modules(group)
        with Behind() as behind:
            if self._writer and self._held is None:
                behind.run(partial(self._writer.prepare, group[0].batch, group[0].inputs))
            for job, derived in map(self._deriver.derive, group):
                tally(self.report, job.batch, derived, job.place)
                problems = [entry.path for entry in job.timings.entries]
                if not self.commit_each and not job.inputs.modules.keys() >= set(problems):
                    self.unmatched[job.place] = problems
                if self._held is None:
                    behind.run(partial(self._stage, job, derived))
                else:
                    self._held.append((job, derived))

    def _stage(self, job: Job, derived: Derived) -> None:
        if self._writer:
            batch = self._writer.stage(job.batch, job.inputs, derived)
            if self.commit_each:
                self._writer.commit()
                self.progress.stored(batch)
