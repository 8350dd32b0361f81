"""The problems that --skip leaves out of a score."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple, Self

from etl.core.problem_path import level_of, number_of, paths_by_number
from etl.core.text import some
from etl.errors import UsageError
from etl.scoring.results import level_name
from etl.transform.outputs import is_constant, outputs_of

_CONSTANT = "constant"


class Skip(NamedTuple):
    """Problems by their level and number, and perhaps the constant ones."""

    numbers: frozenset[tuple[str, int]] = frozenset()
    constant: bool = False

    @classmethod
    def parse(cls, values: Iterable[str]) -> Self:
        """Read values such as `level2/23,level2/80` and `constant`."""
        names = [name.strip() for value in values for name in value.split(",") if name.strip()]
        numbers = set()
        for name in names:
            level, number = level_name(level_of(name)), number_of(name)
            if level and number is not None:
                numbers.add((level, number))
            elif name != _CONSTANT:
                raise UsageError(
                    f"--skip takes problems such as level2/23, or {_CONSTANT}, not '{name}'."
                )
        return cls(frozenset(numbers), _CONSTANT in names)

    def of_level(self, level: str, versions: Mapping[str, str]) -> dict[int, str]:
        """Name a level's skipped problems by their numbers. `versions` has its known problems."""
        paths = paths_by_number(versions, level)
        numbers = {number for own_level, number in self.numbers if own_level == level}
        if self.constant:
            numbers |= {number for number, path in paths.items() if is_constant(versions[path])}
        return {number: paths.get(number, f"{level}/{number}") for number in sorted(numbers)}

    def warnings(self, level: str, versions: Mapping[str, str]) -> list[str]:
        """Warn of what was to be skipped and could not be."""
        paths = paths_by_number(versions, level)
        warnings = []
        absent = [
            name for number, name in self.of_level(level, versions).items() if number not in paths
        ]
        if paths and absent:
            warnings.append(f"--skip names {some(absent)}, which the level does not have.")
        unknown = [path for path in paths.values() if outputs_of(versions[path]) is None]
        if self.constant and len(unknown) * 2 >= len(paths):
            warnings.append(
                f"kbetl does not know which of these versions of {level} are constant. "
                "To skip any, name them."
            )
        return warnings
