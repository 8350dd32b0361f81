"""Turns whatever names timings into their jobs: a path, a source's host, or a stored host."""

import os
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple

from etl.core.advice import about
from etl.core.batch import Batch
from etl.core.binding import Job, Options
from etl.core.dates import When, parse_instant
from etl.core.models import FILE, SAMPLE, SAMPLE_NOTICE, STATED, AnyPath
from etl.core.modes import EAGER, file_mode, modes_named
from etl.core.rows import TimingSet
from etl.core.text import match_name, names_like, some, well_formed
from etl.errors import UnknownNameError, UnknownRefError, UsageError
from etl.fetch.history import FileVersion
from etl.provenance.bind import untraced
from etl.provenance.lineage import Lineage
from etl.provenance.references import Match
from etl.resolve.committed_jobs import job_as_timed
from etl.resolve.labels import Label
from etl.resolve.own_files import BoundFile, OwnFile, bind_own_files, read_own_file, timing_files
from etl.resolve.session import Problems, Session, problems_judging
from etl.store.notices import guess_notices
from etl.store.table import Table
from etl.transform.rows import timing_set
from etl.transform.timings import PRECISIONS, precision_name


class ResolveOptions(NamedTuple):
    """How a command wants names read."""

    ref: str | None = None
    """The commit that a file timed, and that of a source's host without `@REF`."""
    stated: Options = MappingProxyType({})
    every_mode: bool = False
    """Whether a host or a folder stands for all its modes, or for the eager one."""
    searching: bool = False
    """Whether to look for the nearest published host even without a sign of trouble."""


class ResolvedTimings(NamedTuple):
    """One timing file that a name stands for."""

    label: str
    job: Job
    nearest: Match | None = None
    batch: Batch | None = None
    """Set if it was named as the store's."""
    pinned: str | None = None
    """The commit that its name or --ref pins it to."""

    def timings(self, session: Session, *, for_runs: bool = False) -> TimingSet:
        """Build its rows."""
        return timing_set(self.job, session.parsers, for_runs=for_runs)

    def todays_problems(self, session: Session) -> Problems:
        """Return the store's today if the file is named as stored, else the source's."""
        if self.batch is None:
            return session.todays_problems
        return problems_judging(session.table, self.batch)

    def notes(self, timings: TimingSet) -> list[str]:
        """Say how the name and the file were understood."""
        notes = [about(self.label, note) for note in (*timings.warnings, *self.job.notes)]
        if timings.binding.timing_file.origin == SAMPLE:
            notes.insert(0, SAMPLE_NOTICE)
        return notes

    def warn_of_guessed_today(self, session: Session) -> list[str]:
        """Warn if it is stored, and judged against a today that the store has no record of."""
        if self.batch is None:
            return []
        return guess_notices(session.store, session.table.todays.judging([self.batch]))


def stated_options(precision: str | None, observed_at: When | None, **given: str | None) -> Options:
    """Check and tidy what the user states. It becomes part of a batch's identity."""
    options = {}
    for name, text in given.items():
        if text and text.strip():
            options[name] = well_formed(text.strip())
    if precision:
        known = precision_name(precision)
        if known is None:
            raise UsageError(f"--precision is one of {', '.join(PRECISIONS)}, not '{precision}'.")
        options["precision"] = known
    if observed_at:
        options["observed_at"] = parse_instant("--observed-at", observed_at)
    return options


def resolve(session: Session, name: AnyPath, options: ResolveOptions) -> list[ResolvedTimings]:
    """Find the timings that a name stands for: on disk, else in the source, else in the store."""
    text = os.fspath(name)
    if not text:
        raise UsageError("A name is empty. Give a timing file, or a host as HOST[/MODE][@REF].")
    files = own_files(session, name, options)
    if files:
        return resolve_files(session, files, options)
    origin, _, rest = text.partition(":")
    origins = []
    if rest:
        origins = names_like(origin, (batch.origin for batch in session.store.batches.values()))
    if origins:
        # The colon may also be part of a stored host's name.
        found = _from_store(session, text, [], options)
        found = found or _from_store(session, rest, origins, options)
    else:
        found = _from_source(session, text, options) or _from_store(session, text, [], options)
    if not found:
        raise _unknown_host_error(session, text, options, in_source_too=not origins)
    return found


def looks_like_path(name: AnyPath) -> bool:
    """Tell a path by its start, so that a missing one never turns into a request to GitHub."""
    starts = ("./", "../", "~", ".\\")
    return not isinstance(name, str) or os.path.isabs(name) or name.startswith(starts)


def own_files(session: Session, name: AnyPath, options: ResolveOptions) -> list[OwnFile]:
    """Read the files that a name means, or none if it is no path."""
    path = Path(os.path.expanduser(name))
    is_hosts_folder = path.is_dir() and any(path.glob("baseline_time*.json"))
    is_file = (path.exists() and not path.is_dir()) or path.name.lower().endswith(".json")
    if not (is_hosts_folder or is_file or looks_like_path(name)):
        return []
    paths = timing_files(path)
    if path.is_dir() and not options.every_mode:
        by_mode = {file_mode(each.name): each for each in paths}
        paths = [by_mode[modes_named(EAGER, by_mode)[0]]]
    return [read_own_file(session, each) for each in paths]


def resolve_plain(file: OwnFile, options: ResolveOptions) -> ResolvedTimings:
    """Take a file without a source, so that its modules are not known."""
    return ResolvedTimings(file.place, untraced(file.stated(options.stated)))


def resolve_files(
    session: Session, files: list[OwnFile], options: ResolveOptions
) -> list[ResolvedTimings]:
    """Bind a folder's files as an ingest of them would."""
    table = session.table if session.has_readable_store else None
    bound_files = bind_own_files(session, table, files, options.ref, options.stated)
    return [
        ResolvedTimings(
            bound.job.place,
            _keep_stored_binding(session, bound),
            bound.trace.inference.nearest,
            pinned=bound.job.binding.tree.commit if options.ref else None,
        )
        for bound in bound_files
    ]


def resolve_published(
    session: Session, lineage: Lineage, version: FileVersion, options: ResolveOptions
) -> ResolvedTimings:
    """Take a version of a source's file, with the modules that it timed."""
    session.releases.prefetch(version.commit, [version.path], modules=True)
    files = session.committed_files(lineage, options.stated)
    trace = files.trace(version, always=options.searching)
    job = job_as_timed(files, version, trace)
    if job.binding.tree.commit and not trace.provenance.measured_commit:
        job = job.with_notes("The clone is shallow, so the file may have timed older problems.")
    return ResolvedTimings(_label(job), job, trace.inference.nearest, pinned=lineage.history.head)


def resolve_stored(table: Table, batch: Batch) -> ResolvedTimings:
    """Take a stored batch."""
    job = table.job(batch)
    return ResolvedTimings(f"{batch.origin}:{_label(job)}", job, batch=batch)


def _keep_stored_binding(session: Session, bound: BoundFile) -> Job:
    """Use what was stated when the file was ingested, or known before the problems changed."""
    job, stored = bound.job, bound.stored
    timed = job.binding.provenance.timed
    if stored is None or timed.by == STATED:
        return job
    is_same_tree = stored.tree.modules_id == job.binding.tree.modules_id
    adds_nothing = is_same_tree and stored.provenance.timed.strength <= timed.strength
    if adds_nothing or session.store.damaged_inputs(stored):
        return job
    note = f"The store has this file as {FILE}:{stored.label}, so it timed that commit's problems."
    return session.table.job(stored)._replace(place=job.place, notes=(note,))


def _choose_modes(written: str, known: set[str], options: ResolveOptions) -> list[str]:
    if options.every_mode and not written:
        return sorted(known)
    return modes_named(written or EAGER, known)[:1]


def _from_source(session: Session, text: str, options: ResolveOptions) -> list[ResolvedTimings]:
    for reading in Label.readings(text):
        try:
            lineage = session.lineage(reading.ref or options.ref)
        except UnknownRefError:
            continue
        last = lineage.history.last_versions()
        hosts = names_like(reading.host, (path.host for path in last))
        if not hosts:
            continue
        host = match_name("host", reading.host, hosts)
        oldest_first = sorted(last.values(), key=lambda v: (-v.position, v.path))
        by_mode = {file_mode(v.path.file): v for v in oldest_first if v.path.host == host}
        modes = _choose_modes(reading.mode, set(by_mode), options)
        return [resolve_published(session, lineage, by_mode[mode], options) for mode in modes]
    return []


def _from_store(
    session: Session, text: str, origins: list[str], options: ResolveOptions
) -> list[ResolvedTimings]:
    batches = [b for b in session.store.batches.values() if not origins or b.origin in origins]
    for reading in Label.readings(text):
        hosts = names_like(reading.host, (batch.host for batch in batches))
        if not hosts:
            continue
        host = match_name("host", reading.host, hosts)
        own = _of_one_tree(session, text, [batch for batch in batches if batch.host == host])
        by_mode = reading.last_measurements(own, session.store.withdrawn(), session.table.histories)
        found = []
        for mode in _choose_modes(reading.mode, set(by_mode), options):
            resolved = resolve_stored(session.table, by_mode[mode])
            pinned = resolved.job.binding.tree.commit if reading.ref else None
            found.append(resolved._replace(pinned=pinned))
        return found
    return []


def _of_one_tree(session: Session, text: str, batches: list[Batch]) -> list[Batch]:
    """Narrow a host's batches to those below --root, and refuse a name that fits several trees."""
    batches = [batch for batch in batches if batch.root == session.location.root] or batches
    names = set()
    for batch in batches:
        name = f"{batch.origin}:{batch.host}"
        names.add(f"{name} with --root {batch.root}" if batch.root else name)
    if len(names) > 1:
        raise UnknownNameError(f"'{text}' is ambiguous. Write {' or '.join(sorted(names))}.")
    return batches


def _unknown_host_error(
    session: Session, text: str, options: ResolveOptions, *, in_source_too: bool
) -> UnknownNameError:
    published = set()
    if in_source_too:
        # Raises the clearer error if it is the ref that is unknown.
        history = session.lineage(text.partition("@")[2] or options.ref).history
        published = {path.host for path in history.last_versions()}
    batches = session.store.batches.values()
    stored = {f"{batch.origin}:{batch.host}" for batch in batches if batch.host not in published}
    known = some(sorted(published | stored), 50) or "none"
    return UnknownNameError(f"There is no file and no host '{text}'. The hosts are: {known}.")


def _label(job: Job) -> str:
    file, provenance = job.binding.timing_file, job.binding.provenance
    label = f"{file.host}/{file.mode}"
    if provenance.measured_at and provenance.measured_commit:
        label += f", committed {provenance.measured_at[:10]} ({provenance.measured_commit[:7]})"
    return label
