"""Turns whatever names timings into TimingSets: a path, a source's host, or a stored host."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import NamedTuple

from etl.commands.session import Session
from etl.core.models import FILE, HISTORY, SAMPLE, Batch, Blob, Job, TimingSet
from etl.core.modes import EAGER, file_mode, match_mode
from etl.core.text import match_name, names_like, some
from etl.errors import UnknownNameError, UnknownRefError, UsageError
from etl.fetch.history import FileVersion
from etl.fetch.sample import NOTICE_SENTENCE
from etl.load.selection import Filters, best_binding, select
from etl.provenance.committed import timed_job, trace
from etl.provenance.inference import Match
from etl.provenance.lineage import Lineage
from etl.provenance.own_file import OwnFile, bind, plain_job, read_own_file, timing_files
from etl.provenance.plans import Options
from etl.transform.rows import timing_set

Name = str | os.PathLike[str]


class Asked(NamedTuple):
    """How a command wants names read."""

    ref: str | None = None
    """That of a file's modules, and of a source's host that names none."""
    options: Options = {}  # noqa: RUF012 - never changed
    every_mode: bool = False
    """Whether a host or a folder stands for all its modes, or for the eager one."""
    searching: bool = False
    """Whether to look for the nearest published host even without a sign of trouble."""


class Named(NamedTuple):
    label: str
    job: Job
    nearest: Match | None = None
    beside: Callable[[], Mapping[str, Blob]] | None = None
    """The modules that it is still published with, which may have been edited since."""

    def timings(self, session: Session, *, for_runs: bool = False) -> TimingSet:
        return timing_set(self.job, session.parsers, for_runs=for_runs)

    def cautions(self, timings: TimingSet) -> list[str]:
        """How the name and the file were understood."""
        made_up = [NOTICE_SENTENCE] * (timings.plan.origin == SAMPLE)
        return made_up + [f"{self.label}: {note}" for note in (*timings.warnings, *self.job.notes)]


def looks_like_path(name: Name) -> bool:
    """No ref or host starts so, and a missing path must not turn into a request to GitHub."""
    starts = ("./", "../", "~", ".\\")
    return not isinstance(name, str) or os.path.isabs(name) or name.startswith(starts)


def own_files(session: Session, name: Name, asked: Asked) -> list[OwnFile]:
    """The files that a name means, or none if it is no path."""
    path = Path(os.path.expanduser(name))
    is_hosts = path.is_dir() and any(path.glob("baseline_time*.json"))
    is_file = (path.exists() and not path.is_dir()) or path.name.lower().endswith(".json")
    if not (is_hosts or is_file or looks_like_path(name)):
        return []
    paths = timing_files(path)
    if path.is_dir() and not asked.every_mode:
        eager = match_mode(EAGER, [file_mode(each.name) for each in paths])
        paths = [each for each in paths if file_mode(each.name) == eager][-1:]
    return [read_own_file(session, each) for each in paths]


def plain(file: OwnFile) -> Named:
    return Named(file.place, plain_job(file))


def bound(session: Session, files: list[OwnFile], asked: Asked) -> list[Named]:
    bindings = bind(session, files, asked.ref, asked.options, always=asked.searching)
    today = partial(session.releases.modules, session.tip) if not asked.ref else None
    return [
        Named(job.place, job, inference.nearest, today if job.plan.timed_by == HISTORY else None)
        for job, _, inference in bindings
    ]


def resolve(session: Session, name: Name, asked: Asked) -> list[Named]:
    if not os.fspath(name):
        raise UsageError("a name of timings is empty; give a file or HOST[/MODE][@REF]")
    if files := own_files(session, name, asked):
        return bound(session, files, asked)
    text = os.fspath(name)
    origin, _, rest = text.partition(":")
    origins = names_like(origin, _origins(session)) if rest else []
    found = _from_store(session, text, [], asked) if origins else _from_source(session, text, asked)
    if found := found or _from_store(session, rest if origins else text, origins, asked):
        return found
    stored = {(batch.origin, batch.host) for batch in session.store.batches.values()}
    known = {f"{origin}:{host}" for origin, host in stored}
    if not origins:
        # Raises the clearer error if it is the ref that is unknown.
        history = session.lineage(text.partition("@")[2] or asked.ref).history
        published = {path.host for path in history.last_versions()}
        known = published | {name for name in known if name.partition(":")[2] not in published}
    listed = some(sorted(known), 50) or "none"
    raise UnknownNameError(f"unknown host '{text}'; known: {listed} (nor is it a file)")


def published(session: Session, lineage: Lineage, version: FileVersion, asked: Asked) -> Named:
    session.releases.prefetch(version.commit, [version.path], modules=True)
    provenance = trace(lineage, version, asked.options, always=asked.searching)
    job = timed_job(session, lineage, provenance, asked.options)
    if job.plan.commit and not provenance.measured:
        note = "the clone is shallow, so it may have timed older modules"
        job = job._replace(notes=(*job.notes, note))
    label = f"{job.plan.host}/{job.plan.mode}{_measured(job)}"
    return Named(label, job, provenance.inference.nearest, partial(_beside, lineage, version))


def _beside(lineage: Lineage, version: FileVersion) -> Mapping[str, Blob]:
    releases = lineage.releases
    snapshot = releases.snapshot(releases.source.resolve(lineage.history.head))
    return releases.modules(snapshot) if version.path in snapshot.timings else {}


def stored(session: Session, batches: Iterable[Batch]) -> Named:
    """The last measurement among these batches of one host and mode."""
    listed = list(batches)
    last = max(listed, key=_recency)
    same = (
        b
        for b in listed
        if (b.measurements or b.timing_blob) == (last.measurements or last.timing_blob)
    )
    job = session.store.job(min(same, key=best_binding))
    label = f"{job.plan.origin}:{job.plan.host}/{job.plan.mode}{_measured(job)}"
    return Named(
        label, job, beside=partial(session.store.modules, last) if last.files_present else None
    )


def _recency(batch: Batch) -> tuple[object, ...]:
    """A commit may have brought back older values, and a file is as new as its own date."""
    seen = batch.committed_at if batch.origin != FILE else None
    return max(seen or "", batch.measured_at or ""), batch.sequence if seen else 0, batch.rerun


def _origins(session: Session) -> set[str]:
    return {batch.origin for batch in session.store.batches.values()}


def _readings(text: str) -> Iterator[tuple[str, str, str | None]]:
    """As host, mode and ref. A host's name may hold an @, so the whole of it is tried first."""
    splits = [(text, "")] + [(text[:at], text[at + 1 :]) for at, c in enumerate(text) if c == "@"]
    for file, ref in splits:
        host, _, mode = file.partition("/")
        if "@" not in mode:
            yield host, mode, ref or None


def _modes(written: str, known: set[str], asked: Asked) -> list[str]:
    if asked.every_mode and not written:
        return sorted(known)
    return [match_mode(written or EAGER, known)]


def _from_source(session: Session, text: str, asked: Asked) -> list[Named]:
    for host, mode, ref in _readings(text):
        try:
            lineage = session.lineage(ref or asked.ref)
        except UnknownRefError:
            continue
        last = lineage.history.last_versions()
        if hosts := names_like(host, (path.host for path in last)):
            host = match_name("host", host, hosts)
            oldest_first = sorted(last.values(), key=lambda v: (-v.position, v.path))
            by_mode = {file_mode(v.path.file): v for v in oldest_first if v.path.host == host}
            modes = _modes(mode, set(by_mode), asked)
            return [published(session, lineage, by_mode[each], asked) for each in modes]
    return []


def _from_store(session: Session, text: str, origins: list[str], asked: Asked) -> list[Named]:
    batches = [b for b in session.store.batches.values() if not origins or b.origin in origins]
    for host, mode, ref in _readings(text):
        if hosts := names_like(host, (batch.host for batch in batches)):
            host = match_name("host", host, hosts)
            own = [batch for batch in batches if batch.host == host]
            own = [batch for batch in own if batch.root == session.location.root] or own
            trees = {f"{b.origin}:{b.host}" + f" with --root {b.root}" * bool(b.root) for b in own}
            if len(trees) > 1:
                raise UnknownNameError(f"'{text}' is ambiguous: write {' or '.join(sorted(trees))}")
            measured = [b for b in own if ref and (b.measured_commit or "").startswith(ref)]
            own = measured or select(own, Filters([own[0].origin], commits=[ref] if ref else ()))
            modes = _modes(mode, {batch.mode for batch in own}, asked)
            return [stored(session, (b for b in own if b.mode == each)) for each in modes]
    return []


def _measured(job: Job) -> str:
    date, commit = job.plan.measured_at, job.plan.measured_commit
    return f", measured by {date[:10]} ({commit[:7]})" if date and commit else ""
