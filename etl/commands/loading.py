"""Runs a load: builds each planned job's rows and runs, stores them, and gives an account."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from typing import NamedTuple

from etl.commands.queries import outdated_notice
from etl.commands.session import Session
from etl.core.models import COUNTS, REJECTED, SAMPLE, Batch, Derived, Job
from etl.core.progress import Progress
from etl.core.text import count, some
from etl.errors import InputError, KbetlError, LoadError, SourceError, StrictError, TryLaterError
from etl.fetch.locate import miscited
from etl.fetch.sample import NOTICE
from etl.load.store import Store
from etl.load.writer import Writer
from etl.results import LoadReport, PassedOverVersion
from etl.transform.findings import cautions, findings
from etl.transform.rows import timing_set

_REASONS_SHOWN = 10
_STORED_FOR_EACH_STAGED = 10
# Keeps an idle run quick on a large store. The command that `rebuild` prints names one batch.
_MOST_CHECKED = 16


class Note(NamedTuple):
    """What a step has to report, where it has nothing to load."""

    existing: int = 0
    warnings: Sequence[str] = ()
    errors: Sequence[str] = ()
    passed_over: Sequence[PassedOverVersion] = ()
    advice: Sequence[str] = ()


Steps = Iterable[Job | Note]


class Load(NamedTuple):
    """A command's plan. Steps are fetched as they are taken."""

    origin: str
    commit: str | None
    steps: Steps
    resumable: bool = False
    """Whether batches count as they finish, or only all together."""


def intact(store: Store, batches: Sequence[Batch]) -> bool:
    """False if one of these has lost an input that a fetch would restore."""
    return len(batches) > _MOST_CHECKED or not store.damaged_inputs(*batches)


def run_load(
    session: Session, plan: Callable[[Store], Load], *, dry_run: bool, strict: bool
) -> LoadReport:
    is_sample = session.releases.source.origin == SAMPLE
    with nullcontext() if dry_run else Writer(session.store_path) as writer:
        store = writer.store if writer else session.store
        store.require_index()
        session.origin(store)
        adopted = writer.notices if writer else []
        try:
            load = plan(store)
        except KbetlError:
            # No report will tell of what has happened all the same.
            for notice in adopted:
                session.progress.say(notice)
            raise
        report = LoadReport(load.origin, load.commit, dry_run)
        opening = [NOTICE] * is_sample + adopted + outdated_notice(store) + _miscited(session)
        _add_note(report, Note(warnings=opening))
        batches: Iterable[tuple[Job, Derived]] = _derived(session, store, writer, load, report)
        if strict:
            batches = list(batches)
            _refuse_flaws(report)
        if writer:
            _store(writer, batches, session.progress if load.resumable else None)
        else:
            deque(batches, maxlen=0)
    if report.errors:
        raise LoadError("; ".join(report.errors), report)
    return report


def _store(writer: Writer, batches: Iterable[tuple[Job, Derived]], each: Progress | None) -> None:
    """With `each`, batches count as they finish, and it hears of them."""

    def commit() -> None:
        staged = writer.staged
        writer.commit()
        if each:
            for batch in staged:
                each.stored(batch)

    try:
        for job, derived in batches:
            writer.stage(derived, job.inputs)
            # Each commit writes the whole index, so they get rarer as it grows.
            if each and len(writer.staged) >= len(writer.store.batches) // _STORED_FOR_EACH_STAGED:
                commit()
    except (SourceError, TryLaterError):
        if each:
            commit()
        raise
    commit()


def _derived(
    session: Session, store: Store, writer: Writer | None, load: Load, report: LoadReport
) -> Iterator[tuple[Job, Derived]]:
    deriver = None
    seen: set[str] = set()
    for step in load.steps:
        if isinstance(step, Note):
            _add_note(report, step)
        elif step.plan.id in store.batches or step.plan.id in seen:
            stored = store.batches.get(step.plan.id)
            restored = writer.restore(stored, step.inputs) if writer and stored else []
            _add_note(report, Note(1, [f"restored {store.path / path}" for path in restored]))
        else:
            from etl.transform.runs import Deriver  # Loads pydantic, which an idle run can spare.

            deriver = deriver or Deriver()
            try:
                timings = timing_set(step, session.parsers, for_runs=True)
                if not step.plan.mode:
                    raise InputError(f"{step.place}: the file's name tells no mode")
            except InputError as error:
                _add_note(report, Note(errors=[str(error)]))
                continue
            seen.add(step.plan.id)
            derived = deriver.derive(timings)
            _add_batch(report, derived)
            alarms = (finding.message for finding in findings(timings) if finding.is_alarm)
            said = [*derived.warnings, *cautions(timings), *alarms, *_rejections(derived, store)]
            report.warnings += [f"{step.place}: {note}" for note in (*said, *step.notes)]
            yield step, derived


def _miscited(session: Session) -> list[str]:
    source = session.releases.source
    if not (remote := miscited(source)):
        return []
    return [
        f"{source.name} is a clone of {remote}, but its manifests will cite {source.repository}; "
        f"if that lacks its commits, pass --repo {remote}"
    ]


def _refuse_flaws(report: LoadReport) -> None:
    flaws = {"rejected row": report.counts[REJECTED], "doubted row": report.doubted}
    causes = [count(rows, kind) for kind, rows in flaws.items() if rows]
    if causes or report.errors:
        report.dry_run = True
        failure = StrictError if causes else LoadError
        raise failure(f"--strict wrote nothing: {'; '.join(causes + report.errors)}", report)


def _add_note(report: LoadReport, note: Note) -> None:
    report.batches["existing"] += note.existing
    report.warnings += [warning for warning in note.warnings if warning not in report.warnings]
    report.errors += note.errors
    report.advice += note.advice
    report.passed_over += note.passed_over


def _add_batch(report: LoadReport, derived: Derived) -> None:
    batch = derived.batch
    report.batches["new"] += 1
    report.loaded.append(batch.summary())
    report.doubted += batch.doubted
    for name in COUNTS:
        report.counts[name] += batch.counts[name]
    for row in derived.rows:
        if row.stale and batch.host not in report.stale.setdefault(row.path, []):
            report.stale[row.path].append(batch.host)


def _rejections(derived: Derived, store: Store) -> list[str]:
    by_reason = defaultdict(list)
    for row in derived.rows:
        if row.status == REJECTED:
            by_reason[row.reason].append(row.path)
    reasons = list(by_reason.items())
    notes = [f"rejected {some(paths, 3)}: {reason}" for reason, paths in reasons[:_REASONS_SHOWN]]
    if unshown := sum(len(paths) for _, paths in reasons[_REASONS_SHOWN:]):
        export = store.command("export", "--format", "csv")
        notes.append(f"rejected {unshown:,} more; {export} gives each reason")
    return notes
