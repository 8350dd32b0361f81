"""Parses each module and timing file once, however many batches name it."""

from collections.abc import Mapping

from etl.core import limits
from etl.core.models import PASSED, Blob, Problem, Row
from etl.reader.facts import read_module
from etl.transform.json_text import LFS_POINTER, LFS_REMEDY
from etl.transform.syntax import is_same_syntax
from etl.transform.timings import ParsedTimings, read_timings

_REMEMBERED_TIMING_FILES = 48
_REMEMBERED_TIMING_BYTES = 4 * limits.MIB


class Parsers:
    def __init__(self) -> None:
        self._facts: dict[str, Problem | str] = {}
        self._same: dict[tuple[str, str], bool] = {}
        self._timings: dict[bytes, ParsedTimings] = {}

    def facts(self, module: Blob) -> Problem | str:
        """The module's facts, or the reason why they cannot be known."""
        if module.data is None:
            return f"the module is {limits.over(limits.MODULE_BYTES)}; move its data out of it"
        if module.data.startswith(LFS_POINTER):
            return f"the module {LFS_REMEDY}"
        if module.id not in self._facts:
            self._facts[module.id] = read_module(module.data)
        return self._facts[module.id]

    def shapes(self, module: Blob | None) -> str | None:
        facts = module and self.facts(module)
        return facts.shapes() if isinstance(facts, Problem) else None

    def problems(self, modules: Mapping[str, Blob]) -> dict[str, Problem]:
        """The facts of those modules that have any."""
        read = ((path, self.facts(module)) for path, module in modules.items())
        return {path: facts for path, facts in read if isinstance(facts, Problem)}

    def same(self, a: Blob | None, b: Blob | None) -> bool:
        """Whether two modules have equal syntax trees, docstrings aside."""
        if a is None or b is None or a.id == b.id:
            return (a and a.id) == (b and b.id)
        # Other inputs settle it, where they have been read already.
        was, now = self._facts.get(a.id), self._facts.get(b.id)
        if isinstance(was, Problem) and isinstance(now, Problem) and was.inputs != now.inputs:
            return False
        if (a.id, b.id) not in self._same:
            is_read = a.data is not None and b.data is not None
            self._same[a.id, b.id] = is_read and is_same_syntax(a.data or b"", b.data or b"")
        return self._same[a.id, b.id]

    def holds(self, row: Row, today: Mapping[str, Blob]) -> bool:
        """Whether a row is a sound timing of one of these modules."""
        is_sound = row.status == PASSED and row.module and not (row.doubt or row.stale)
        return bool(is_sound) and self.same(row.module, today.get(row.path))

    def changed(self, old: Mapping[str, Blob], new: Mapping[str, Blob]) -> list[str]:
        paths = old.keys() | new.keys()
        return sorted(path for path in paths if not self.same(old.get(path), new.get(path)))

    def reformatted(
        self, old: Mapping[str, Blob] | None, new: Mapping[str, Blob] | None
    ) -> dict[str, str]:
        """The old blob id for each new one that is the same module in other bytes."""
        pairs = ((module, (new or {}).get(path)) for path, module in (old or {}).items())
        return {b.id: a.id for a, b in pairs if b and a.id != b.id and self.same(a, b)}

    def timings(self, data: bytes, place: str) -> ParsedTimings:
        parsed = self._timings.pop(data) if data in self._timings else read_timings(data, place)
        self._timings[data] = parsed
        while len(self._timings) > 1 and (
            len(self._timings) > _REMEMBERED_TIMING_FILES
            or sum(map(len, self._timings)) > _REMEMBERED_TIMING_BYTES
        ):
            del self._timings[next(iter(self._timings))]
        return parsed
