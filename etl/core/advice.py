"""Builds the commands that messages advise, so that each works when it is pasted."""

import os
import shlex
from pathlib import Path

from etl.core import defaults

Value = str | os.PathLike[str] | None


class Advice:
    """Commands on one store and, where its options are given, on one source."""

    def __init__(self, store: str | os.PathLike[str], **source_options: Value) -> None:
        self._options = dict(source_options)
        if Path(store) != Path(defaults.STORE):
            self._options["store"] = store

    def command(self, *words: str, **options: Value) -> str:
        """Write a kbetl command in backticks. An option without a value is left out."""
        line = ["kbetl", *words]
        for name, value in (self._options | options).items():
            if value:
                line += [f"--{name.replace('_', '-')}", os.fspath(value)]
        return f"`{shlex.join(line)}`"
