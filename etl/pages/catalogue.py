"""What the site shows of a store, read once and arranged by GPU, problem and measurement."""

from collections import Counter, defaultdict
from typing import NamedTuple

from etl.baselines.cautions import cautions, is_stalled
from etl.baselines.judgement import Candidate
from etl.baselines.pool import Pool
from etl.core.batch import Batch
from etl.core.models import OTHER_SIZES, PASSED, Blob
from etl.core.problem_path import level_of, path_order
from etl.core.text import commonest
from etl.exports.columns import TableRow
from etl.pages import addresses, words
from etl.pages.gpus import Gpu, group_gpus
from etl.store.table import Part, Table
from etl.transform.findings import is_noisy
from etl.transform.gpu_names import gpu_key, is_same_gpu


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
        self.batches = sorted((part.batch for part in parts), key=table.binding_order)
        self.rows = {part.batch.id: table.rows(part) for part in parts}
        """By the batch's id."""
        self.todays = table.todays.judging(self.batches)
        self.distinct = table.parts([part.batch for part in parts], distinct=True)
        self.files = sorted((part.batch for part in self.distinct), key=table.binding_order)
        """The batches that are no mere repetition of another."""
        self.measurements = self._group_measurements()
        """Each timing's rows, the one that knows best what it timed first."""
        self.modules = self._find_modules()
        """A module of each version that was timed or is today's."""
        self._sharing_a_number = self._find_shared_numbers()
        self.problems = self._group_problems()
        self.pool = Pool(table)
        names = {row.stored.hardware or "" for rows in self.measurements.values() for row in rows}
        self.gpus = group_gpus(self.pool, self.batches, names)
        self._recommended: set[tuple[str, str]] = set()
        self._cautions: dict[tuple[str, str], list[str]] = {}
        for gpu in self.gpus:
            self._note_baselines(gpu)

    def gpu_named(self, name: str) -> Gpu:
        """Find the GPU that a timing names."""
        return next(gpu for gpu in self.gpus if is_same_gpu(name, gpu.name))

    def is_recommended(self, row: TableRow) -> bool:
        """Tell whether a timing is of the best baseline of its GPU and mode."""
        return row.standing.is_usable and _gpu_and_level(row) in self._recommended

    def objections(self, row: TableRow) -> list[str]:
        """List a timing's own flags, and then the cautions of its file."""
        return list(dict.fromkeys([*self.flags(row), *self._cautions.get(_gpu_and_level(row), [])]))

    def flags(self, row: TableRow) -> list[str]:
        """Name in a word each what speaks against a timing itself."""
        stored = row.stored
        found = {
            "stalled": is_stalled(stored.mean_ns, stored.max_ns, stored.samples),
            "noisy": is_noisy(stored.mean_ns, stored.std_ns),
        }
        return [word for word, is_found in found.items() if is_found]

    def usable_rows(self, candidate: Candidate) -> dict[str, TableRow]:
        """Give a baseline's timings, by today's names of their problems."""
        usable, today = {row.path for row in candidate.usable}, candidate.wanted.today
        rows = (row for row in self.rows[candidate.batch.id] if row.stored.path in usable)
        return {today.path_of(row.stored.path) or row.stored.path: row for row in rows}

    def coverage(self, candidate: Candidate) -> list[LevelCoverage]:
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
        precision = commonest(row.stored.precision for row in self.rows[batch.id])
        return words.mode_name(batch.mode, precision)

    def _note_baselines(self, gpu: Gpu) -> None:
        key = gpu_key(gpu.name)
        for best in gpu.best_by_mode.values():
            self._recommended.update((key, level) for level in best.file.measurement)
        for candidate in gpu.candidates:
            kinds = [caution["kind"] for caution in cautions(candidate)]
            for level in candidate.file.measurement:
                self._cautions.setdefault((key, level), kinds)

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


def _gpu_and_level(row: TableRow) -> tuple[str, str]:
    level_key, _, _ = row.measurement.partition(":")
    return gpu_key(row.stored.hardware), level_key


def date_of(batch: Batch) -> str:
    """Give the day on which a file's values first appeared, or "" if that is not known."""
    return (batch.measured_at or "")[:10]
