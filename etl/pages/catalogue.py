"""What the site shows of a store, read once and arranged by GPU, problem and measurement."""

from collections import Counter, defaultdict
from typing import NamedTuple

from etl.baselines.judgement import Judgement
from etl.core.batch import Batch
from etl.core.models import OTHER_SIZES, PASSED, Blob
from etl.core.problem_path import level_of, path_order
from etl.exports.columns import TableRow
from etl.exports.row_table import RowTable
from etl.pages import addresses, words
from etl.pages.gpus import Gpu, group_gpus
from etl.store.table import Part
from etl.transform.gpu_names import is_same_gpu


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

    def __init__(self, rows: RowTable, parts: list[Part]) -> None:
        self.table = table = rows.table
        self.pool = rows.pool
        self.batches = sorted((part.batch for part in parts), key=table.binding_order)
        self.rows = {part.batch.id: rows.rows(part) for part in parts}
        """By the batch's id."""
        self.todays = table.todays.judging(self.batches)
        self.distinct = rows.parts([part.batch for part in parts], distinct=True)
        self.files = sorted((part.batch for part in self.distinct), key=rows.binding_order)
        """The batches that are no mere repetition of another."""
        self.measurements = self._group_measurements(sorted(self.batches, key=rows.binding_order))
        """Each timing's rows, the one that knows best what it timed first."""
        self.modules = self._find_modules()
        """A module of each version that was timed or is today's."""
        self._sharing_a_number = self._find_shared_numbers()
        self.problems = self._group_problems()
        names = {row.stored.hardware or "" for rows in self.measurements.values() for row in rows}
        self.gpus = group_gpus(self.pool, self.batches, names)

    def gpu_named(self, name: str) -> Gpu:
        """Find the GPU that a timing names."""
        return next(gpu for gpu in self.gpus if is_same_gpu(name, gpu.name))

    def objections(self, row: TableRow) -> list[str]:
        """List a timing's own flags, and then the cautions of its file."""
        return list(dict.fromkeys([*self.flags(row), *row.judged.caution_kinds]))

    def flags(self, row: TableRow) -> list[str]:
        """Name what speaks against a timing, beyond what its mark says."""
        return [flag for flag in row.standing.flags if flag != row.standing.mark]

    def usable_rows(self, candidate: Judgement) -> dict[str, TableRow]:
        """Give a baseline's timings, by today's names of their problems."""
        usable, today = {row.path for row in candidate.usable}, candidate.wanted.today
        rows = (row for row in self.rows[candidate.batch.id] if row.stored.path in usable)
        return {today.path_of(row.stored.path) or row.stored.path: row for row in rows}

    def coverage(self, candidate: Judgement) -> list[LevelCoverage]:
        """Count a baseline's current timings in each level that it has or should have."""
        problems = Counter(map(level_of, candidate.wanted.today.versions))
        timed = Counter(row.level for row in candidate.usable)
        levels = {*map(level_of, candidate.wanted.problems), *timed} & problems.keys()
        return [LevelCoverage(level, timed[level], problems[level]) for level in sorted(levels)]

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
        return words.mode_name(batch.mode, self.pool.judge_batch(batch).precision)

    def _group_measurements(self, best_first: list[Batch]) -> dict[str, list[TableRow]]:
        measurements = defaultdict(list)
        for batch in best_first:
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


def date_of(batch: Batch) -> str:
    """Give the day on which a file's values first appeared, or "" if that is not known."""
    return (batch.measured_at or "")[:10]
