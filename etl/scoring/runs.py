"""Reads the runs that `score` is given, with the evidence that lies beside their results."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import yaml

from etl.core import limits
from etl.core.models import SAMPLE, SAMPLE_NOTICE, AnyPath
from etl.core.setup import CUDA_EVENT, Setup, common_setup
from etl.core.text import some, well_formed
from etl.errors import InputError, KbetlError, UsageError
from etl.fetch.folder import read_file, read_json_file
from etl.fetch.release import is_timing_file
from etl.fetch.sample import sample_results
from etl.scoring.results import Samples, level_name, read_precision, read_results

_RESULT_FILES = ("eval_results.json", "eval_results.jsonl")
OPTION, RESULTS, CONFIG = "--precision", "the results", "generation_config.yaml"
_KERNEL = re.compile(r"level_(\d+)_problem_\d+_sample_\d+_kernel\.py")
_LEVEL_MARK = re.compile(r"(?i)(?:^|[_.-])(?P<word>level[_-]?|l)(?P<number>\d)(?=$|[_.-])")


class KernelRun(NamedTuple):
    """One level of one run."""

    name: str
    path: Path | None
    """The file of results. None for the sample's."""
    place: str
    level: str
    samples: Samples
    setup: Setup
    precision_by: str | None
    """What states its precision: the OPTION, the RESULTS or the CONFIG."""
    baseline_files: list[Path]
    """The timing files in the run's folder."""
    conflicts: list[str]
    """Where its own evidence contradicts --level, or itself."""
    warnings: list[str]

    @property
    def precision(self) -> str | None:
        """The precision that its kernels ran in, if anything states it."""
        return self.setup.precision

    def is_of_run_of(self, other: "KernelRun") -> bool:
        """Tell whether two levels have one name or, if named by their paths, would have."""
        if self.path and other.path and (self.name == self.place or other.name == other.place):
            return _unmarked_path(self.path) == _unmarked_path(other.path)
        return self.name == other.name

    @property
    def is_precision_stated(self) -> bool:
        """Whether more than the prompt's wish is known of its precision."""
        return self.precision_by in (OPTION, RESULTS)


class Unread(NamedTuple):
    """A run that cannot be scored, and why."""

    name: str
    place: str
    error: KbetlError


class KernelRuns(NamedTuple):
    """What the arguments of `score` come to."""

    runs: list[KernelRun]
    unread: list[Unread]
    skipped: list[str]
    """The folders that hold no results."""


class _Levels(NamedTuple):
    """The levels that some evidence allows, and how a message names that evidence."""

    levels: set[str]
    evidence: str
    is_certain: bool = True


def split_name(argument: AnyPath) -> tuple[str | None, Path]:
    """Split `NAME=PATH`. A path that exists is taken whole."""
    text = os.fspath(argument)
    name, sign, rest = text.partition("=")
    if sign and name and rest and isinstance(argument, str) and not os.path.lexists(text):
        return name, Path(rest).expanduser()
    return None, Path(text).expanduser()


def read_runs(arguments: Sequence[AnyPath], level: str | None, precision: str | None) -> KernelRuns:
    """Read each file of results or run folder. `level` and `precision` are the options'."""
    found = KernelRuns([], [], [])
    seen = set()
    for argument in arguments:
        name, path = split_name(argument)
        file = _results_in(path) if path.is_dir() else path
        if file is None:
            found.skipped.append(well_formed(str(path)))
        elif (name, file.resolve()) not in seen:
            seen.add((name, file.resolve()))
            name = well_formed(name or _default_name(file))
            try:
                found.runs.extend(_read_run(name, file, level, precision))
            except KbetlError as error:
                found.unread.append(Unread(name, well_formed(str(file)), error))
    return found._replace(runs=_named_apart(found.runs))


def _results_in(folder: Path) -> Path | None:
    files = (folder / name for name in _RESULT_FILES)
    return next((file for file in files if file.is_file()), None)


def _marked_name(file: Path) -> str:
    """Give the name that may say which run and level a file is: its folder's, or its own."""
    return file.absolute().parent.resolve().name if file.name in _RESULT_FILES else file.stem


def _level_marks(name: str) -> list[re.Match[str]]:
    """Find a name's marks of a level. `l2` yields to `level1`, and `L4` to any other."""
    marks = list(_LEVEL_MARK.finditer(name))
    spelled_out = [mark for mark in marks if mark["word"].lower() != "l"]
    return spelled_out or [mark for mark in marks if not _may_be_the_gpu(mark)] or marks


def _may_be_the_gpu(mark: re.Match[str]) -> bool:
    return mark["word"].lower() == "l" and mark["number"] == "4"


def _default_name(file: Path) -> str:
    marked = _marked_name(file)
    mark = next(iter(_level_marks(marked)), None)
    unmarked = (marked[: mark.start()] + marked[mark.end() :] if mark else marked).strip("_.-")
    # A folder that is called just "level1" belongs to the run above it.
    return unmarked or file.absolute().parent.resolve().parent.name or marked


def _unmarked_path(file: Path) -> Path:
    """Give a path that is the same for all levels of a run."""
    marked = file.absolute().parent if file.name in _RESULT_FILES else file.absolute()
    return marked.parent / _default_name(file)


def _named_apart(runs: list[KernelRun]) -> list[KernelRun]:
    """Name by their paths the runs that share a name and a level, so that none is pooled twice."""
    uses = Counter((run.name, run.level) for run in runs)
    return [run._replace(name=run.place) if uses[run.name, run.level] > 1 else run for run in runs]


def _read_run(
    name: str, file: Path, asked_level: str | None, precision: str | None
) -> list[KernelRun]:
    place = well_formed(str(file))
    is_sample = place == SAMPLE and not file.is_file()
    levels, warnings = read_results(read_json_file(sample_results() if is_sample else file), place)
    if is_sample:
        level, setup = asked_level or "level1", _setup_of(levels[None], precision, None)
        return [KernelRun(name, None, place, level, levels[None], *setup, [], [], [SAMPLE_NOTICE])]
    # Another file may lie anywhere, among files that have nothing to do with it.
    beside = sorted(file.parent.iterdir()) if file.name in _RESULT_FILES else []
    config = _read_config(file.parent / CONFIG)
    configured = read_precision(config.get("precision"), well_formed(str(file.parent / CONFIG)))
    baseline_files = [path for path in beside if is_timing_file(path.name)]
    unscored = [path.name for path in beside if path.match("eval_results_*.json*")]
    if unscored:
        warnings.append(f"{place}: The score leaves out {some(unscored)}, which lies beside it.")
    stated = sorted(level for level in levels if level)
    if stated and asked_level and asked_level not in stated and len(stated) > 1:
        raise UsageError(f"{place} has no results of {asked_level}, only of {some(stated)}.")
    if stated:
        evidence = [_Levels(set(stated), "its records state")]
    else:
        evidence = _level_evidence(file, config, beside)
    runs = []
    wanted = [asked_level] if asked_level in stated else sorted(levels, key=str)
    for own_level in wanted:
        level = asked_level or own_level or _only_level(place, evidence)
        conflicts, notes = _weigh_level(level, evidence, is_asked=asked_level is not None)
        said = [*warnings, *(f"{place}: {note}" for note in notes)]
        samples = levels[own_level]
        setup = _setup_of(samples, precision, configured)
        conflicts += _mixed_setups(samples)
        runs.append(
            KernelRun(name, file, place, level, samples, *setup, baseline_files, conflicts, said)
        )
    return runs


def _setup_of(
    samples: Samples, option: str | None, configured: str | None
) -> tuple[Setup, str | None]:
    """Sum up what the results state. Return that setup, and what states its precision."""
    stated = stated_setup(samples)
    for by, precision in (OPTION, option), (RESULTS, stated.precision), (CONFIG, configured):
        if precision:
            return stated._replace(precision=precision), by
    return stated, None


def stated_setup(samples: Samples) -> Setup:
    """Sum up what a run's results state. A kernel that was not timed often states nothing."""
    results = [result for of_problem in samples.values() for result in of_problem]
    return common_setup(each.setup for each in [r for r in results if r.runtime] or results)


def _mixed_setups(samples: Samples) -> list[str]:
    setups = {result.setup for results in samples.values() for result in results if result.runtime}
    values = {
        "precisions": {setup.precision for setup in setups if setup.precision},
        "timers": {setup.timing_method or CUDA_EVENT for setup in setups},
    }
    return [
        f"The results state several {name}: {some(sorted(found))}."
        for name, found in values.items()
        if len(found) > 1
    ]


def _read_config(path: Path) -> dict[str, str]:
    """Read the two settings that matter as text. Nothing else is built, so no alias expands."""
    if not path.is_file():
        return {}
    place, data = well_formed(str(path)), read_file(path, limits.CONFIG_BYTES)
    if data is None:
        raise InputError(f"{place} is {limits.over(limits.CONFIG_BYTES)}.")
    try:
        top = yaml.compose(data, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{place} is not YAML: {' '.join(str(error).split())}.") from None
    settings = {}
    for key, value in top.value if isinstance(top, yaml.MappingNode) else ():
        if isinstance(key, yaml.ScalarNode) and key.value in ("level", "precision"):
            if not isinstance(value, yaml.ScalarNode):
                line = key.start_mark.line + 1
                raise InputError(f"{place}, line {line}: '{key.value}' must be a single value.")
            settings[key.value] = value.value
    return settings


def _level_evidence(file: Path, config: dict[str, str], beside: list[Path]) -> list[_Levels]:
    """List what tells the level, the best evidence first."""
    evidence = []
    configured = level_name(config.get("level"))
    if configured:
        evidence.append(_Levels({configured}, f"its {CONFIG} says"))
    kernels = (_KERNEL.fullmatch(path.name) for path in beside)
    of_kernels = {f"level{int(kernel[1])}" for kernel in kernels if kernel}
    if of_kernels:
        evidence.append(_Levels(of_kernels, "the names of its kernels say"))
    marks = _level_marks(_marked_name(file))
    if marks and not evidence:
        levels = {f"level{mark['number']}" for mark in marks}
        evidence.append(_Levels(levels, "its name says", not _may_be_the_gpu(marks[0])))
    return evidence


def _only_level(place: str, evidence: list[_Levels]) -> str:
    for each in evidence:
        if len(each.levels) == 1:
            return min(each.levels)
    raise UsageError(
        f"{place}: kbetl cannot tell which KernelBench level these results are for. "
        "Pass --level, as in --level 1."
    )


def _weigh_level(
    level: str, evidence: list[_Levels], *, is_asked: bool
) -> tuple[list[str], list[str]]:
    """Return what contradicts a level, and what is to be said of it."""
    conflicts, notes = [], []
    for each in evidence:
        says = f"{each.evidence} {' or '.join(sorted(each.levels))}"
        if level not in each.levels and each.is_certain:
            conflicts.append(f"The run is scored as {level}, but {says}.")
        elif not each.is_certain and not (is_asked and level in each.levels):
            notes.append(f"The run is scored as {level}. By itself, {says}, or an L4 GPU.")
    return conflicts[:1], notes
