"""Batches of a file or a folder have no history but the store, which tells a rerun from a copy."""

from collections.abc import Iterator
from dataclasses import replace

from etl.commands.session import Session
from etl.core.models import FOLDER, Batch, Entry, Job, Plan
from etl.load.store import Store
from etl.provenance import plans


def copies(session: Session, store: Store, plan: Plan, entries: list[Entry]) -> Iterator[Batch]:
    """The batches of this origin, host and mode that have these values, oldest first.

    They are found by their values, since an id that a release gave may hash other things too.
    """
    content = plans.content_digest(entries)
    for batch in _namesakes(store, plan):
        if batch.timing_blob == plan.timing_blob or batch.id == plan.id:
            yield batch
        elif not store.damaged_inputs(batch):
            stored = session.parsers.timings(store.timing(batch), batch.label).entries
            if plans.content_digest(stored) == content:
                yield batch


def is_same_batch(a: Plan, b: Plan) -> bool:
    """Of two with the same values."""
    return plans.identified(a, "").id == plans.identified(b, "").id


def after_reruns(store: Store, plan: Plan) -> Plan:
    """Two files of one date are ordered as they were loaded."""
    same_date = [b.rerun for b in _namesakes(store, plan) if b.observed_at == plan.observed_at]
    return replace(plan, rerun=max(same_date, default=-1) + 1)


def folder_job(session: Session, store: Store, job: Job) -> Job:
    """Values that the store had beside other modules did not time the edited ones."""
    releases = session.releases
    entries = session.parsers.timings(job.inputs.timing, job.place).entries
    time = releases.source.modified_at(releases.timing_path(job.plan.path))
    plan = plans.local(job.plan, FOLDER, time, entries)
    earlier = list(copies(session, store, plan, entries))
    if same := next((batch for batch in earlier if is_same_batch(batch, plan)), None):
        return job._replace(plan=same)
    plan = replace(plan, files_present=None, files_written=None, stale=None)
    if stored := store.of_origin(FOLDER, plan.root):
        plan = replace(plan, sequence=stored[-1].sequence + (stored[-1].modules != plan.modules))
    if earlier and not store.damaged_inputs(earlier[0]):
        edited = session.parsers.changed(store.modules(earlier[0]), job.inputs.modules or {})
        plan = replace(plan, stale=edited, measured_at=earlier[0].measured_at)
    return job._replace(plan=after_reruns(store, plan))


def _namesakes(store: Store, plan: Plan) -> list[Batch]:
    batches = store.of_origin(plan.origin, plan.root)
    return [batch for batch in batches if (batch.host, batch.mode) == (plan.host, plan.mode)]
