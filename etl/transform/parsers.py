"""Parses each module and timing file once, however many batches name it."""

from collections.abc import Mapping

from etl.core import limits
from etl.core.models import Blob, Problem
from etl.reader.facts import read_module
from etl.transform import evidence
from etl.transform.json_text import LFS_POINTER, LFS_REMEDY
from etl.transform.timings import ParsedTimings, read_timings
from etl.transform.versions import module_version

_REMEMBERED_TIMING_FILES = 48
_REMEMBERED_TIMING_BYTES = 4 * limits.MIB


class Parsers:
    """The parsers of modules and timing files, with a memory of what they have read."""

    def __init__(self) -> None:
        self._facts: dict[str, Problem | str] = {}
        self._versions: dict[str, str] = {}
        self._timings: dict[bytes, ParsedTimings] = {}

    def facts(self, module: Blob) -> Problem | str:
        """Return the module's facts, or the reason why they cannot be known."""
        if module.id not in self._facts:
            self._facts[module.id] = _read_facts(module)
            self.version(module)  # Now, while the parser still holds the module's tree.
        return self._facts[module.id]

    def version(self, module: Blob) -> str:
        """Return the version of the problem that the module defines."""
        if module.id not in self._versions:
            # An oversized module is never read, so its blob id has to stand for it.
            self._versions[module.id] = (
                module.id if module.data is None else module_version(module.data)
            )
        return self._versions[module.id]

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

    def sizes(self, modules: Mapping[str, Blob]) -> evidence.Profile:
        """Build the profile of the modules' input sizes."""
        return evidence.size_profile(self.problems(modules))

    def same_generation(self, a: Mapping[str, Blob], b: Mapping[str, Blob]) -> bool:
        """Tell whether most problems have about the same size in both."""
        return evidence.same_generation(self.sizes(a), self.sizes(b))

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


def _read_facts(module: Blob) -> Problem | str:
    if module.data is None:
        return (
            f"The problem's file is {limits.over(limits.MODULE_BYTES)}. "
            "Move the data out of the file."
        )
    if module.data.startswith(LFS_POINTER):
        return f"The problem's file {LFS_REMEDY}"
    return read_module(module.data)
