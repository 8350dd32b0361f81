"""A user's own timing files, and the modules of a source that they are bound to."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from etl.commands.checkouts import WorkTree, work_tree_around
from etl.commands.session import Session
from etl.core.canonical import blob_id
from etl.core.models import (
    FILE,
    INFERRED,
    OTHER_SIZES,
    STATED,
    UNIT,
    Blob,
    Entry,
    Finding,
    Inputs,
    Job,
    Plan,
    Snapshot,
    TimingPath,
)
from etl.core.modes import file_mode
from etl.core.text import count, dated, some, well_formed
from etl.errors import InputError
from etl.fetch.folder import file_time, read_json_file
from etl.fetch.history import FileVersion
from etl.fetch.release import is_timing_file
from etl.provenance import plans
from etl.provenance.committed import Provenance, trace
from etl.provenance.inference import Inference, Question, infer
from etl.provenance.lineage import Lineage
from etl.transform import evidence, values
from etl.transform.findings import repetition


class OwnFile(NamedTuple):
    path: Path
    host: str
    mode: str
    data: bytes
    entries: list[Entry]

    @property
    def place(self) -> str:
        return well_formed(str(self.path))


class Bound(NamedTuple):
    job: Job
    snapshot: Snapshot
    inference: Inference


def timing_files(path: Path) -> list[Path]:
    """The file itself, or those in a host's folder."""
    if not path.is_dir():
        return [path]
    if files := sorted(file for file in path.iterdir() if is_timing_file(file.name)):
        return files
    raise InputError(f"{path} holds no baseline_time*.json; name one host's folder, or a file")


def read_own_file(session: Session, path: Path) -> OwnFile:
    """Its host is taken from its folder's name, and its mode from its own."""
    data = read_json_file(path)
    entries = session.parsers.timings(data, well_formed(str(path))).entries
    host = well_formed(path.absolute().parent.resolve().name)
    return OwnFile(path, host, file_mode(path.name), data, entries)


def plain_job(file: OwnFile) -> Job:
    """Without a source, so its modules are not known."""
    plan = Plan(origin=FILE, host=file.host, mode=file.mode, file=well_formed(file.path.name))
    return Job(plan, Inputs(file.data, None), file.place)


def bind(
    session: Session,
    files: Sequence[OwnFile],
    ref: str | None,
    options: plans.Options,
    *,
    always: bool = False,
) -> list[Bound]:
    """Joins the files of one folder to the modules at `ref`, or else to those that fit each."""
    releases = session.releases
    assumed = releases.snapshot(releases.source.resolve(ref)) if ref else session.tip
    if not assumed.modules:
        raise releases.no_modules(assumed.commit)
    tree = work_tree_around(session, files[0].path) if files else None
    binder = _Binder(session, assumed, bool(ref), options, tree)
    return [binder.bind(file, files, always) for file in files]


class _Binder(NamedTuple):
    session: Session
    assumed: Snapshot
    is_stated: bool
    options: plans.Options
    tree: WorkTree | None

    @property
    def edits(self) -> Mapping[str, Blob]:
        return self.tree.edited if self.tree else {}

    def bind(self, file: OwnFile, beside: Sequence[OwnFile], always: bool) -> Bound:
        releases, lineage = self.session.releases, self.session.lineage(None)
        modules = {**releases.modules(self.assumed), **({} if self.is_stated else self.edits)}
        question = Question(file.host, file.entries, self.options, self.assumed, modules)
        inference = infer(lineage, question, always=always)
        copied = self._copied(lineage, file, inference)
        timed_by: str | None
        if self.is_stated:
            snapshot, timed_by = self.assumed, STATED
        elif copied and copied.timed_by:
            snapshot, timed_by = copied.timed, copied.timed_by
        else:
            snapshot, timed_by = inference.fits or self.assumed, inference.fits and INFERRED
        is_assumed = not self.is_stated and snapshot is self.assumed and not copied
        job = self._job(file, snapshot, self.edits if is_assumed else {})
        is_misbound = self.is_stated and inference.other_sizes
        plan = replace(
            job.plan,
            timed_by=timed_by,
            timed_commit=job.plan.commit if timed_by else None,
            doubt=OTHER_SIZES if is_misbound else UNIT if inference.unit else None,
        )
        found = [self._other_sizes(file, inference), inference.unit, _repeats(file, beside, copied)]
        notes = self._on_binding(snapshot, inference, copied, always) + self._on_edits(
            file, is_assumed
        )
        notes += self._on_other_commit(file) if is_assumed else []
        job = job._replace(plan=plan, findings=tuple(filter(None, found)), notes=tuple(notes))
        return Bound(job, snapshot, inference)

    def _job(self, file: OwnFile, snapshot: Snapshot, edits: Mapping[str, Blob]) -> Job:
        releases = self.session.releases
        path = TimingPath(file.host, well_formed(file.path.name))
        modules = {**releases.modules(snapshot), **edits} if edits else releases.modules(snapshot)
        edited = {name: module.id for name, module in edits.items()}
        plan = replace(
            plans.named(plans.template(releases, snapshot, self.options), path, blob_id(file.data)),
            mode=file.mode,
            sequence=releases.sequence(snapshot.commit),
            modules=plans.modules_id(snapshot.placed_modules() | edited),
            uncommitted=sorted(edits),
            outdated=self.session.parsers.changed(modules, releases.modules(self.assumed)),
        )
        plan = plans.local(plan, FILE, file_time(file.path), file.entries)
        return Job(plan, Inputs(file.data, modules, releases.licence(snapshot)), file.place)

    def _copied(self, lineage: Lineage, file: OwnFile, inference: Inference) -> Provenance | None:
        """The source's own file with these very values, if there are too many to be chance."""
        if len(evidence.time_profile(file.entries)) < evidence.FEWEST_TIMINGS:
            return None
        commit, mark = self.assumed.commit, values.fingerprint(file.data)
        candidates = [FileVersion(-1, commit, *each) for each in self.assumed.timings.items()]
        lineage.prefetch(candidates)
        for each in candidates + ([inference.nearest.version] if inference.nearest else []):
            if lineage.fingerprint(each) == mark and values.are_equal(
                file.entries, lineage.entries(each)
            ):
                written = lineage.history.writers({each.path: each.blob}).get(each.path)
                return written and trace(lineage, written, self.options)
        return None

    def _other_sizes(self, file: OwnFile, inference: Inference) -> Finding | None:
        if not (inference.other_sizes and inference.fits):
            return None
        fits, assumed = inference.fits.commit, self.assumed.commit
        outcome = "it is bound to those, and is no baseline for today's problems"
        if self.is_stated:
            named = {"host": file.host, "mode": file.mode, **self.options, "ref": fits.sha[:12]}
            ingest = self.session.command("ingest", "--file", str(file.path), **named)
            remedy = ingest if file.mode else f"--ref {fits.sha[:12]}"
            outcome = f"--ref stands, so every row has a doubt; {remedy} binds it to those"
        message = (
            f"inferred to have timed other sizes than {assumed.sha[:7]} has, those of "
            f"{dated(fits)}: {inference.evidence}; {outcome}"
        )
        return Finding(OTHER_SIZES, [], message)

    def _on_binding(
        self, bound: Snapshot, inference: Inference, copied: Provenance | None, always: bool
    ) -> list[str]:
        fits = inference.fits
        if copied and copied.timed_by and not self.is_stated:
            return [
                f"it is the source's own {copied.version.path}, which timed {dated(bound.commit)}"
            ]
        if (
            not fits
            or inference.other_sizes
            or (fits is self.assumed and (always or self.is_stated))
        ):
            return []
        if self.is_stated:
            better = f"its problem names fit {dated(fits.commit)} better: {inference.evidence}"
            return [f"{better}; use --ref {fits.commit.sha[:7]}"]
        return [
            f"inferred to have timed {dated(fits.commit)}, and bound to it: {inference.evidence}"
        ]

    def _on_other_commit(self, file: OwnFile) -> list[str]:
        """The source that was given may not have what the file's own checkout has."""
        if not (self.tree and self.tree.committed):
            return []
        bound = self.session.releases.modules(self.assumed)
        differing = self.session.parsers.changed(self.tree.committed, bound) - self.edits.keys()
        timed = [entry.path for entry in file.entries if entry.path in differing]
        note = (
            f"the source's modules are not those of its checkout for {some(timed, 3)}; "
            f"if it timed the checkout's, pass --source {self.tree.top}"
        )
        return [note] * bool(timed)

    def _on_edits(self, file: OwnFile, are_used: bool) -> list[str]:
        names = {entry.problem for entry in file.entries}
        timed = sorted(path for path in self.edits if path.partition("/")[2] in names)
        if not timed:
            return []
        edits = f"its checkout has {count(len(timed), 'uncommitted module')}, {some(timed, 3)}"
        if are_used:
            return [f"{edits}, which it is taken to have timed; if it is older, pass --ref HEAD"]
        return [f"{edits}, but it is bound to a commit's modules, without those edits"]


def _repeats(file: OwnFile, beside: Sequence[OwnFile], copied: Provenance | None) -> Finding | None:
    """Of two equal files, the later by name repeats the earlier."""
    order = -len(file.entries), file.path
    others = [
        other.place
        for other in beside
        if (-len(other.entries), other.path) < order
        and values.is_within(file.entries, other.entries)
    ]
    if copied and copied.version.path != (file.host, file.path.name):
        others.append(str(copied.version.path))
    return repetition(some(others)) if others else None
