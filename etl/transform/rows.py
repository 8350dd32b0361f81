"""Joins a timing file to its modules. This is the only place that decides a row's status."""

from collections import defaultdict
from collections.abc import Iterable

from etl.core.models import IMPOSSIBLE, PASSED, REJECTED, Entry, Job, Plan, Problem, Row, TimingSet
from etl.core.text import problem_order, some
from etl.transform.evidence import is_impossible
from etl.transform.parsers import Parsers
from etl.transform.values import measurements


def timing_set(job: Job, parsers: Parsers, *, for_runs: bool = False) -> TimingSet:
    """A run must name its GPU, so `for_runs` also rejects entries that name none."""
    plan, modules = job.plan, job.inputs.modules
    entries, warnings = parsers.timings(job.inputs.timing, job.place)
    if modules is not None:
        entries = with_levels(entries, modules)
    edited_since = set(plan.stale or ())
    rows = []
    for entry in entries:
        path = entry.path
        module, facts, doubt = modules.get(path) if modules else None, None, None
        stale = path in edited_since or (False if plan.timed_by else None)
        if entry.status == PASSED:
            entry = with_stated(entry, plan.options)
            if modules is not None:
                facts = parsers.facts(module) if module else _no_module(plan, stale)
            if isinstance(facts, str):
                entry = rejected(entry, facts)
            elif for_runs and not entry.hardware:
                entry = rejected(entry, "no hardware: pass --hardware")
            elif plan.doubt:
                doubt = plan.doubt
            elif facts and not stale and is_impossible(entry, facts):
                doubt = IMPOSSIBLE
        rows.append(Row(entry, module, facts if isinstance(facts, Problem) else None, stale, doubt))
    name = plan.host, plan.mode, plan.measured_commit or plan.measured_at
    keys = measurements(entries, *name)
    return TimingSet(plan, job.place, rows, modules, keys, list(warnings), job.findings)


def rejected(entry: Entry, reason: str) -> Entry:
    return entry._replace(status=REJECTED, reason=reason)


def with_stated(entry: Entry, options: dict[str, str]) -> Entry:
    if not options:
        return entry
    return entry._replace(
        hardware=entry.hardware or options.get("hardware"),
        precision=entry.precision or options.get("precision"),
    )


def with_levels(entries: list[Entry], modules: Iterable[str]) -> list[Entry]:
    """Gives the entries of a file without level keys the one level that has their name."""
    if all(entry.level for entry in entries):
        return entries
    levels = defaultdict(list)
    for module in modules:
        level, _, problem = module.partition("/")
        levels[problem].append(level)
    placed = []
    for entry in entries:
        fitting = levels[entry.problem]
        if len(fitting) == 1:
            entry = entry._replace(level=fitting[0])
        elif fitting:
            entry = rejected(entry, f"its name is in {some(fitting)}: put it under a level key")
        placed.append(entry)
    return sorted(placed, key=lambda entry: problem_order(entry.level, entry.problem))


def _no_module(plan: Plan, stale: bool | None) -> str:
    at = f" at {plan.commit[:7]}" if plan.commit else ""
    if stale:
        return f"no such module{at}: it is gone since it was timed, so backfill this host"
    return f"no such module{at}: pass the --source and --ref that were timed"
