"""Turns whatever names a set of timings into a TimingSet: a path, a host, or a stored host."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from etl.errors import UnknownNameError, UnknownRefError
from etl.fetch.history import Step
from etl.fetch.sample import NOTICE
from etl.load.selection import Filters, select
from etl.models import SAMPLE, Batch, Job, TimingPath, TimingSet
from etl.modes import EAGER, file_mode, match_mode
from etl.pipeline import plans
from etl.pipeline.own_file import bound_job, read_own_file
from etl.pipeline.session import Session
from etl.text import match_name, names_like, some
from etl.transform.rows import timing_set

Name = str | os.PathLike[str]


class Named(NamedTuple):
    """`cautions` are whole sentences about how the name was understood."""

    label: str
    timings: TimingSet
    cautions: list[str]


def looks_like_path(name: Name) -> bool:
    """No ref or host starts so, and a missing path must not turn into a request to GitHub."""
    starts = ("./", "../", "~", ".\\")
    return not isinstance(name, str) or os.path.isabs(name) or name.startswith(starts)


def is_file(name: Name) -> bool:
    exists = os.path.exists(name) and not os.path.isdir(name)
    return exists or looks_like_path(name) or os.fspath(name).lower().endswith(".json")


def resolve(session: Session, name: Name, ref: str | None) -> Named:
    """`ref` is that of a file's modules, and of a source's host that names none."""
    if is_file(name):
        job = bound_job(session, read_own_file(session, Path(name)), ref, {})
        modules = (job.plan.commit or "")[:7] or session.releases.source.name
        caution = f"is taken to have timed the modules of {modules}; --ref names another commit."
        return named(session, job, job.place, f"{job.place} {caution}")
    text = os.fspath(name)
    stored = {(batch.origin, batch.host) for batch in session.store.batches.values()}
    origin, _, rest = text.partition(":")
    origins = names_like(origin, (known for known, _ in stored)) if rest else []
    found = _from_store(session, text, []) if origins else _from_source(session, text, ref)
    if found := found or _from_store(session, rest if origins else text, origins):
        return found
    known = {f"{origin}:{host}" for origin, host in stored}
    if not origins:
        # Raises the clearer error if it is the ref that is unknown.
        known |= {host for host, _ in _last_versions(session, text.partition("@")[2] or ref)}
    listed = some(sorted(known), 50) or "none"
    raise UnknownNameError(f"unknown host '{text}'; known: {listed} (nor is it a file)")


def named(session: Session, job: Job, label: str, *cautions: str) -> Named:
    timings = timing_set(job, session.parsers)
    notes = [f"{job.place}: {warning}" for warning in timings.warnings]
    made_up = [f"{NOTICE.capitalize()}."] * (job.plan.origin == SAMPLE)
    return Named(label, timings, [*made_up, *notes, *cautions])


def _readings(text: str) -> Iterator[tuple[str, str, str | None]]:
    """As host, mode and ref. A host's name may hold an @, so the whole of it is tried first."""
    splits = [(text, "")] + [(text[:at], text[at + 1 :]) for at, c in enumerate(text) if c == "@"]
    for file, ref in splits:
        host, _, mode = file.partition("/")
        if "@" not in mode:
            yield host, mode or EAGER, ref or None


def _from_source(session: Session, text: str, default_ref: str | None) -> Named | None:
    for host, mode, ref in _readings(text):
        try:
            last = _last_versions(session, ref or default_ref)
        except UnknownRefError:
            continue
        if hosts := names_like(host, (known for known, _ in last)):
            host = match_name("host", host, hosts)
            step, path = last[host, match_mode(mode, [m for h, m in last if h == host])]
            snapshot, releases = step.snapshot, session.releases
            plan = plans.named(plans.template(releases, snapshot, {}), path, step.written[path])
            releases.prefetch(snapshot, [path], modules=True)
            job, label = plans.fetched(releases, snapshot, plan), f"{host}/{plan.mode}"
            if step.cut_off:
                caution = f"The clone is shallow, so {label} may have timed older modules."
                return named(session, job, label, caution)
            return named(session, job, label + _measured(snapshot.commit.date, plan.commit))
    return None


def _last_versions(
    session: Session, ref: str | None
) -> dict[tuple[str, str], tuple[Step, TimingPath]]:
    current: dict[TimingPath, str] | None = None
    last: dict[tuple[str, str], tuple[Step, TimingPath]] = {}
    for step in session.history(ref).steps():
        current = step.snapshot.timings if current is None else current
        for path, blob in sorted(step.written.items(), reverse=True):
            # A merge may have discarded a newer version from the other branch.
            if current.get(path, blob) == blob:
                last.setdefault((path.host, file_mode(path.file)), (step, path))
    return last


def _from_store(session: Session, text: str, origins: list[str]) -> Named | None:
    batches = [b for b in session.store.batches.values() if not origins or b.origin in origins]
    for host, mode, ref in _readings(text):
        if hosts := names_like(host, (batch.host for batch in batches)):
            own = [batch for batch in batches if batch.host == match_name("host", host, hosts)]
            own = [b for b in own if b.root == session.location.root] or own
            batch = _last_measurement(
                select(
                    own,
                    Filters({b.origin for b in own}, modes=[mode], commits=[ref] if ref else ()),
                )
            )
            label = f"{batch.origin}:{batch.host}/{batch.mode}"
            label += _measured(batch.measured_at, batch.measured_commit)
            return named(session, session.store.job(batch), label)
    return None


def _last_measurement(batches: list[Batch]) -> Batch:
    if not batches:
        raise UnknownNameError("the store has that mode and that commit, but in no one batch")
    trees = {f"{b.origin}:{b.host}" + f" with --root {b.root}" * bool(b.root) for b in batches}
    if len(trees) > 1:
        raise UnknownNameError(f"that host is ambiguous: write {' or '.join(sorted(trees))}")
    return max(batches, key=lambda b: (b.measured_at or "", b.commit == b.measured_commit, b.age))


def _measured(date: str | None, commit: str | None) -> str:
    return f", measured by {date[:10]} ({commit[:7]})" if date and commit else ""
