"""What the site shows of a store, read once and arranged by GPU, problem and measurement."""

from collections import Counter, defaultdict
from typing import NamedTuple

from etl.baselines.candidates import Candidate
from etl.baselines.pool import Pool
from etl.core.batch import Batch
from etl.core.models import OTHER_SIZES, PASSED, Blob
from etl.core.modes import EAGER, usual_mode
from etl.core.problem_path import level_of, path_order
from etl.core.text import commonest
from etl.pages import addresses, words
from etl.store.columns import TableRow
from etl.store.selection import best_binding
from etl.store.table import Part, Table
from etl.transform.gpu_names import gpu_key


class Gpu(NamedTuple):
    """A GPU model with its timing files, each mode's in the order of `kbetl baseline`."""

    names: list[str]
    """How the timing files spell it."""
    candidates: list[Candidate]

    @property
    def name(self) -> str:
        """The spelling that the site shows."""
        return self.names[0]

    @property
    def best(self) -> Candidate | None:
        """The eager baseline to use."""
        return next((c for c in self.candidates if c.serves and c.file.mode == EAGER), None)


class ListedProblem(NamedTuple):
    """A problem under all its names, with each of its measurements once."""

    address: str
    path: str
    """Its name today, or else its last."""
    todays: list[str]
    """Its version today. Stores that follow no lead may have several."""
    timings: list[TableRow]


class LevelCoverage(NamedTuple):
    """How many of a level's problems a baseline has a current timing for."""

    level: str
    timed: int
    problems: int


class Catalogue:
    """The chosen rows of a store."""

    def __init__(self, table: Table, parts: list[Part]) -> None:
        table.remember_all_rows()
        self.table = table
        self.batches = sorted((part.batch for part in parts), key=best_binding)
        self.rows = {part.batch.id: table.rows(part) for part in parts}
        """By the batch's id."""
        self.todays = table.todays.judging(self.batches)
        self.files = [part.batch for part in table.parts(self.batches, distinct=True)]
        """The batches that are no mere repetition of another."""
        self.measurements = self._group_measurements()
        """Each timing's rows, the one that knows best what it timed first."""
        self.modules = self._find_modules()
        """A module of each version that was timed or is today's."""
        self._sharing_a_number = self._find_shared_numbers()
        self.problems = self._group_problems()
        self.pool = Pool(table)
        self.gpus = self._group_gpus()

    def coverage(self, candidate: Candidate) -> list[LevelCoverage]:
        """Count a baseline's current timings in each of today's levels."""
        problems = Counter(map(level_of, candidate.wanted.today.versions))
        timed = Counter(row.level for row in candidate.usable)
        return [LevelCoverage(level, timed[level], problems[level]) for level in sorted(problems)]

    def timed_shapes(self, row: TableRow) -> str | None:
        """Describe the inputs that a row timed, which may not be those in its manifests."""
        stored = row.stored
        if stored.problem_version is None or stored.doubt == OTHER_SIZES:
            return None
        shapes = self.table.parsers.shapes(self.modules.get(stored.problem_version))
        return f"{shapes}, run in {stored.precision}" if shapes and stored.precision else shapes

    def problem_address(self, path: str) -> str:
        """Give the page of a problem, under any name that it has had."""
        if path in self._sharing_a_number:
            return addresses.problem_by_name(path)
        return addresses.problem(path)

    def setup_name(self, batch: Batch) -> str:
        """Name a file's mode, with its precision if it states one."""
        precision = commonest(row.stored.precision for row in self.rows[batch.id])
        return words.mode_name(batch.mode, precision)

    def _group_measurements(self) -> dict[str, list[TableRow]]:
        measurements = defaultdict(list)
        for batch in self.batches:
            for row in self.rows[batch.id]:
                if row.stored.status == PASSED:
                    measurements[row.measurement].append(row)
        return dict(measurements)

    def _find_modules(self) -> dict[str, Blob]:
        modules = {}
        for today in self.todays:
            for path, module in self.table.todays.modules(today.key).items():
                modules[today.versions[path]] = module
        for batch in self.batches:
            timed = {row.stored.problem_version: row.stored.path for row in self.rows[batch.id]}
            unseen = {v: path for v, path in timed.items() if v and v not in modules}
            stored = self.table.timed_modules(batch) if unseen else {}
            modules |= {version: stored[path] for version, path in unseen.items() if path in stored}
        return modules

    def _find_shared_numbers(self) -> set[str]:
        """Find today's problems that have the number of another in their level."""
        paths = set()
        for today in self.todays:
            uses = Counter(map(addresses.problem, today.versions))
            paths |= {path for path in today.versions if uses[addresses.problem(path)] > 1}
        return paths

    def _group_problems(self) -> list[ListedProblem]:
        problems: dict[str, ListedProblem] = {}

        def problem_of(path: str) -> ListedProblem:
            address = self.problem_address(path)
            return problems.setdefault(address, ListedProblem(address, path, [], []))

        for today in self.todays:
            for path, version in sorted(today.versions.items()):
                if version not in problem_of(path).todays:
                    problem_of(path).todays.append(version)
        best_rows = [rows[0] for rows in self.measurements.values()]
        for row in sorted(best_rows, key=lambda row: date_of(row.batch), reverse=True):
            problem_of(row.stored.path).timings.append(row)
        return sorted(problems.values(), key=lambda each: path_order(each.path))

    def _group_gpus(self) -> list[Gpu]:
        by_mode = defaultdict(list)
        for batch in self.batches:
            by_mode[usual_mode(batch.mode)].append(batch)
        modes = sorted(by_mode, key=words.mode_order)
        files = [self.pool.read(by_mode[mode]) for mode in modes]
        names = {row.stored.hardware or "" for rows in self.measurements.values() for row in rows}
        models = defaultdict(list)
        for name in sorted(names):
            models[gpu_key(name)].append(name)
        gpus = []
        for spellings in models.values():
            candidates = [
                each for of_mode in files for each in self.pool.rank(spellings[0], of_mode)
            ]
            gpus.append(Gpu(spellings, candidates))
        return gpus


def date_of(batch: Batch) -> str:
    """Give the day on which a file's values first appeared, or "" if that is not known."""
    return (batch.measured_at or "")[:10]
