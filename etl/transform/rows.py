"""Joins a timing file to its modules. This is the only place that decides a row's status."""

from etl.models import PASSED, REJECTED, Entry, Job, Plan, Problem, Row, TimingSet
from etl.transform.parsers import Parsers


def timing_set(job: Job, parsers: Parsers, *, for_runs: bool = False) -> TimingSet:
    """A run must name its GPU, so `for_runs` also rejects entries that name none."""
    plan, modules = job.plan, job.inputs.modules
    entries, warnings = parsers.timings(job.inputs.timing, job.place)
    stale = None if plan.stale is None else set(plan.stale)
    rows = []
    for entry in entries:
        path = entry.path
        module, facts = modules.get(path) if modules else None, None
        if entry.status == PASSED:
            entry = _with_stated(entry, plan)
            if modules is not None:
                facts = parsers.facts(module) if module else _no_module(plan)
            if isinstance(facts, str):
                entry = rejected(entry, facts)
            elif for_runs and not entry.hardware:
                entry = rejected(entry, "no hardware: pass --hardware")
        known = facts if isinstance(facts, Problem) else None
        rows.append(Row(entry, module, known, None if stale is None else path in stale))
    return TimingSet(plan, job.place, rows, modules, list(warnings))


def rejected(entry: Entry, reason: str) -> Entry:
    return entry._replace(status=REJECTED, reason=reason)


def _with_stated(entry: Entry, plan: Plan) -> Entry:
    if not plan.options:
        return entry
    return entry._replace(
        hardware=entry.hardware or plan.options.get("hardware"),
        precision=entry.precision or plan.options.get("precision"),
    )


def _no_module(plan: Plan) -> str:
    at = f" at {plan.commit[:7]}" if plan.commit else ""
    return f"no such module{at}: pass the --source and --ref that were timed"
