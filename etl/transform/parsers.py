"""Parses each module and timing file once, however many batches name it."""

from etl import limits
from etl.models import Blob, Problem
from etl.transform.reader.facts import read_module
from etl.transform.timings import TimingFile, read_timings

_REMEMBERED_TIMING_FILES = 16


class Parsers:
    def __init__(self) -> None:
        self._facts: dict[str, Problem | str] = {}
        self._timings: dict[bytes, TimingFile] = {}

    def facts(self, module: Blob) -> Problem | str:
        """The module's facts, or the reason why they cannot be known."""
        if module.data is None:
            return f"the module is {limits.over(limits.MODULE_BYTES)}"
        if module.id not in self._facts:
            self._facts[module.id] = read_module(module.data)
        return self._facts[module.id]

    def timings(self, data: bytes, place: str) -> TimingFile:
        parsed = self._timings.pop(data) if data in self._timings else read_timings(data, place)
        self._timings[data] = parsed
        if len(self._timings) > _REMEMBERED_TIMING_FILES:
            del self._timings[next(iter(self._timings))]
        return parsed
