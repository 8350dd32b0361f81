"""Reads each problem module once, however many batches name it."""

from etl import limits
from etl.models import Blob, Problem
from etl.transform.reader.facts import read_module


class ProblemReader:
    def __init__(self) -> None:
        self.results: dict[str, Problem | str] = {}

    def read(self, module: Blob) -> Problem | str:
        """The module's facts, or the reason why they cannot be known."""
        if module.data is None:
            return f"the module is {limits.over(limits.MODULE_BYTES)}"
        if module.id not in self.results:
            self.results[module.id] = read_module(module.data)
        return self.results[module.id]
