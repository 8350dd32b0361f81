"""Joins a timing file to its modules. This is the only place that decides a row's status."""

from collections import defaultdict
from collections.abc import Iterable

from etl.core.binding import Job, Options
from etl.core.models import IMPOSSIBLE, PASSED, PRECISION, REJECTED, Blob, Entry, Problem
from etl.core.problem_path import level_of, name_of, problem_order
from etl.core.rows import Row, StoredRow, TimingSet
from etl.core.text import some
from etl.transform.evidence import is_impossible, suggests_16_bits
from etl.transform.names import family
from etl.transform.parsers import Parsers
from etl.transform.timings import interval, nanoseconds
from etl.transform.values import measurements, stated_setup

# These end the reasons of rejected rows, which are stored.
STATE_THE_GPU = "Name the GPU with --hardware."
STATE_THE_PROBLEMS = "Name the problems that were timed with --source and --ref."
NAMES_NO_GPU = f"The timing names no GPU. {STATE_THE_GPU}"


def timing_set(job: Job, parsers: Parsers, *, for_runs: bool = False) -> TimingSet:
    """Build a job's rows. A run must name its GPU, so `for_runs` rejects entries without one."""
    binding, modules = job.binding, job.inputs.modules
    entries, warnings, written = parsers.timings(job.inputs.timing, job.place)
    if modules is not None:
        entries = with_levels(entries, modules)
    builder = _RowBuilder(job, parsers, for_runs)
    rows = [builder.row(entry) for entry in entries]
    if suggests_16_bits(impossible_timings(rows)):
        # All of a 16-bit file is in doubt, though only problems with large inputs show the 16 bits.
        rows = [
            row._replace(doubt=row.doubt or PRECISION) if row.status == PASSED else row
            for row in rows
        ]
    file, provenance = binding.timing_file, binding.provenance
    when = provenance.measured_commit or provenance.measured_at
    keys = measurements(entries, file.host, file.mode, when)
    stated = stated_setup(entries)
    return TimingSet(
        binding, job.place, rows, modules, keys, list(warnings), job.findings, written, stated
    )


def impossible_timings(rows: list[Row]) -> list[tuple[Entry, Problem]]:
    """List the entries that break the memory bound, each with the problem that it timed."""
    doubted = (row for row in rows if row.doubt == IMPOSSIBLE)
    return [(row.entry, row.timed_facts) for row in doubted if row.timed_facts]


def rejected(entry: Entry, reason: str) -> Entry:
    """Return the entry as one that cannot be used, for this reason."""
    return entry._replace(status=REJECTED, reason=reason)


def stored_form(row: Row) -> StoredRow:
    """Give a row as a store has it, less what only its run can tell."""
    entry = row.entry
    stored = StoredRow(
        level=entry.level,
        problem=entry.problem,
        status=entry.status,
        reason=entry.reason,
        family=family(entry.level, entry.problem),
        stale=row.stale,
        problem_version=row.problem_version,
    )
    if entry.status != PASSED:
        return stored
    low, high = interval(entry) or (None, None)
    return stored._replace(
        mean_ns=_stated_nanoseconds(entry.mean),
        min_ns=_stated_nanoseconds(entry.min),
        max_ns=_stated_nanoseconds(entry.max),
        median_ns=_stated_nanoseconds(entry.median),
        std_ns=_stated_nanoseconds(entry.std),
        ci_low_ns=low,
        ci_high_ns=high,
        samples=entry.trials,
        hardware=entry.hardware,
        setup=entry.setup,
        doubt=row.doubt,
    )


def _stated_nanoseconds(milliseconds: float | None) -> int | None:
    return None if milliseconds is None else nanoseconds(milliseconds)


def with_stated(entry: Entry, options: Options) -> Entry:
    """Fill in the GPU and the setup that the user stated, where the entry has none."""
    if not options:
        return entry
    return entry._replace(
        hardware=entry.hardware or options.get("hardware"),
        setup=entry.setup.filled_from(options),
    )


def with_levels(entries: list[Entry], modules: Iterable[str]) -> list[Entry]:
    """Give each entry of a file without level keys the one level that has its name."""
    if all(entry.level for entry in entries):
        return entries
    levels = defaultdict(list)
    for module in modules:
        levels[name_of(module)].append(level_of(module))
    placed = []
    for entry in entries:
        fitting = levels[entry.problem]
        if len(fitting) == 1:
            entry = entry._replace(level=fitting[0])
        elif fitting:
            reason = (
                f"Several levels have a problem of this name: {some(fitting)}. "
                "Put the timing under a level key."
            )
            entry = rejected(entry, reason)
        placed.append(entry)
    return sorted(placed, key=lambda entry: problem_order(entry.level, entry.problem))


class _RowBuilder:
    def __init__(self, job: Job, parsers: Parsers, for_runs: bool) -> None:
        self._binding = job.binding
        self._inputs = job.inputs
        self._parsers = parsers
        self._needs_hardware = for_runs
        self._stale = set(job.binding.stale)

    def row(self, entry: Entry) -> Row:
        path, parsers = entry.path, self._parsers
        module = self._inputs.modules.get(path) if self._inputs.modules else None
        stale: bool | None = path in self._stale
        if not stale and self._binding.provenance.timed_of(path).by is None:
            stale = None
        timed_module = self._inputs.timed_modules.get(path) if stale else module
        is_known = not self._binding.denies_module_of(path)
        facts = timed_facts = doubt = None
        if entry.status == PASSED:
            entry = with_stated(entry, self._binding.timing_file.options)
            facts, timed_facts = parsers.known_facts(module), parsers.known_facts(timed_module)
            reason = self._reason_to_reject(entry, module, stale)
            if reason:
                entry = rejected(entry, reason)
            else:
                doubt = self._doubt(entry, timed_facts)
        return Row(
            entry=entry,
            module=module,
            module_version=parsers.version(module) if module else None,
            facts=facts,
            timed_module=timed_module,
            timed_facts=timed_facts,
            problem_version=parsers.version(timed_module) if timed_module and is_known else None,
            stale=stale,
            doubt=doubt,
        )

    def _reason_to_reject(
        self, entry: Entry, module: Blob | None, stale: bool | None
    ) -> str | None:
        if module:
            facts = self._parsers.facts(module)
            if isinstance(facts, str):
                return facts
        elif self._inputs.modules is not None:
            return self._missing_module(stale)
        if self._needs_hardware and not entry.hardware:
            return NAMES_NO_GPU
        return None

    def _missing_module(self, stale: bool | None) -> str:
        commit = self._binding.tree.commit
        at = f" at {commit[:7]}" if commit else ""
        missing = f"The source has no problem of this name{at}."
        if stale:
            return (
                f"{missing} The problem was removed or renamed after it was timed. "
                "A backfill of this host loads the timing with the problem as it was."
            )
        return f"{missing} {STATE_THE_PROBLEMS}"

    def _doubt(self, entry: Entry, timed_facts: Problem | None) -> str | None:
        if self._binding.doubt:
            return self._binding.doubt
        if timed_facts and is_impossible(entry, timed_facts):
            return IMPOSSIBLE
        return None
