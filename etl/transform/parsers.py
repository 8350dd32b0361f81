"""Parses each module and timing file once, however many batches name it."""

from collections.abc import Mapping
from typing import NamedTuple

from etl.core import limits
from etl.core.models import Blob, Problem
from etl.reader.facts import read_module
from etl.transform.json_text import LFS_POINTER, LFS_REMEDY
from etl.transform.timings import ParsedTimings, read_timings
from etl.transform.versions import module_version

_REMEMBERED_TIMING_FILES = 48
_REMEMBERED_TIMING_BYTES = 4 * limits.MIB


class _ReadModule(NamedTuple):
    facts: Problem | str
    version: str


class Parsers:
    """The parsers of modules and timing files, with a memory of what they have read."""

    def __init__(self) -> None:
        self._modules: dict[str, _ReadModule] = {}
        self._timings: dict[bytes, ParsedTimings] = {}

    def facts(self, module: Blob) -> Problem | str:
        """Return the module's facts, or the reason why they cannot be known."""
        return self._read(module).facts

    def version(self, module: Blob) -> str:
        """Return the version of the problem that the module defines."""
        return self._read(module).version

    def versions(self, modules: Mapping[str, Blob]) -> dict[str, str]:
        """Return each module's version, by its path."""
        return {path: self.version(module) for path, module in modules.items()}

    def known_facts(self, module: Blob | None) -> Problem | None:
        """Return the module's facts, or None if there is no module or it cannot be read."""
        if module is None:
            return None
        facts = self.facts(module)
        return facts if isinstance(facts, Problem) else None

    def shapes(self, module: Blob | None) -> str | None:
        """Describe the module's inputs, if they are known."""
        facts = self.known_facts(module)
        return facts.shapes() if facts else None

    def problems(self, modules: Mapping[str, Blob]) -> dict[str, Problem]:
        """Return the facts of those modules that can be read."""
        read = {path: self.known_facts(module) for path, module in modules.items()}
        return {path: facts for path, facts in read.items() if facts}

    def same(self, a: Blob | None, b: Blob | None) -> bool:
        """Tell whether two modules are of one version, or both are absent."""
        if a is None or b is None:
            return a is b
        return a.id == b.id or self.version(a) == self.version(b)

    def changed(self, old: Mapping[str, Blob], new: Mapping[str, Blob]) -> list[str]:
        """List the problems that came, went or changed their version."""
        paths = old.keys() | new.keys()
        return sorted(path for path in paths if not self.same(old.get(path), new.get(path)))

    def timings(self, data: bytes, place: str) -> ParsedTimings:
        """Parse a timing file. `place` names it in an error."""
        parsed = self._timings.pop(data, None) or read_timings(data, place)
        self._timings[data] = parsed
        while len(self._timings) > 1 and self._remembers_too_much():
            least_recent = next(iter(self._timings))
            del self._timings[least_recent]
        return parsed

    def _remembers_too_much(self) -> bool:
        return (
            len(self._timings) > _REMEMBERED_TIMING_FILES
            or sum(map(len, self._timings)) > _REMEMBERED_TIMING_BYTES
        )

    def _read(self, module: Blob) -> _ReadModule:
        if module.id not in self._modules:
            self._modules[module.id] = _read_module(module)
        return self._modules[module.id]


def _read_module(module: Blob) -> _ReadModule:
    if module.data is None:
        reason = f"the module is {limits.over(limits.MODULE_BYTES)}; move its data out of it"
        # Its bytes are never read, so its blob id has to stand for them.
        return _ReadModule(reason, module.id)
    if module.data.startswith(LFS_POINTER):
        return _ReadModule(f"the module {LFS_REMEDY}", module_version(module.data))
    return _ReadModule(read_module(module.data), module_version(module.data))
