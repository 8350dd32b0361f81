"""Builds the commands that messages advise, so that each works when it is pasted."""

import json
import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Self

from etl.core import defaults
from etl.core.messages import Message, kind_of, of_kind
from etl.core.models import AnyPath
from etl.core.modes import COMPILED, EAGER
from etl.core.text import count

Value = AnyPath | list[str] | bool | None
NEEDS_A_CLONE = (
    "Clone the repository, and give the clone as --source, or as `clone` in a sync's list."
)

# Plain `python` may be kbetl's, which has no PyTorch. KernelBench's README runs its own so.
_UPSTREAMS_PYTHON = "uv", "run", "python"
_COMPILE_OPTIONS = {
    COMPILED: "default",
    f"{COMPILED}-reduce-overhead": "reduce-overhead",
    f"{COMPILED}-max-autotune": "max-autotune",
    f"{COMPILED}-max-autotune-no-cudagraphs": "max-autotune-no-cudagraphs",
    "torch-compile-cudagraphs": "cudagraphs",
}


class Advised(Message):
    """A message that ends with a command to run, which printers put on a line of its own.

    As a plain string, in JSON for one, it is the text and then the command in backticks. Only
    what kbetl built is marked so: backticks in a fork's file names stay text.
    """

    text: str
    command: str

    def __new__(cls, text: str, command: str) -> Self:
        """Join a text, without its closing colon, to a command from `Advice` or `shell`."""
        message = super().__new__(cls, f"{text}: {command}")
        message.text = text
        message.command = command.removeprefix("`").removesuffix("`")
        return message

    def __reduce__(self) -> tuple[type[Self], tuple[str, str], dict[str, str]]:
        return type(self), (self.text, f"`{self.command}`"), vars(self)


NAME_YOUR_GPU = Advised(
    "To see which GPU you have, run in a checkout of KernelBench",
    shlex.join([*_UPSTREAMS_PYTHON, "-c", "import torch; print(torch.cuda.get_device_name())"]),
)


def list_line(value: str | list[str], *keys: str) -> str:
    """Write the line of a source list that sets a dotted key, in backticks."""
    parts = [key if re.fullmatch(r"[A-Za-z0-9_-]+", key) else _quoted(key) for key in keys]
    return f"`{'.'.join(parts)} = {_quoted(value)}`"


def _quoted(value: str | list[str]) -> str:
    return json.dumps(value, ensure_ascii=False)


def about(subject: str, message: str) -> str:
    """Start a message with the file or host that it is about, keeping its advice and its kind."""
    named = f"{subject}: {message}"
    if isinstance(message, Advised):
        named = Advised(f"{subject}: {message.text}", f"`{message.command}`")
    return of_kind(kind_of(message), named)


def about_files(places: Sequence[str], message: str) -> str:
    """Say once what holds for several files."""
    first, *others = places
    return about(f"{first} and {count(len(others), 'more file')}" if others else first, message)


def joined(messages: Sequence[str]) -> str:
    """Make one message of several, keeping the last one's advice."""
    *others, last = messages
    if isinstance(last, Advised):
        return Advised(" ".join([*others, last.text]), f"`{last.command}`")
    return " ".join(messages)


def shell(*words: str) -> str:
    """Write any command in backticks, quoted for a shell."""
    return f"`{shlex.join(words)}`"


def time_your_own(
    precision: str | None = None, mode: str = EAGER, *, tf32: bool = False, level: str = ""
) -> Advised:
    """Advise `measure` for this setup. A file holds one setup, so each gets a host of its own."""
    host, flags = "my-host", []
    if precision in ("fp16", "bf16"):
        host += f"-{precision}"
        flags += ["--precision", precision]
    if tf32:
        host += "-tf32"
        flags.append("--tf32")
    if mode in _COMPILE_OPTIONS:
        flags += ["--compile", _COMPILE_OPTIONS[mode]]
    if level not in ("", "level1", "level2", "level3"):
        flags += ["--level", level.removeprefix("level")]
    return Advised(
        f"To time your own GPU into results/timing/{host}, run in a checkout of KernelBench",
        shell("kbetl", "measure", host, *flags),
    )


def use_with_upstream(path: str) -> Advised:
    """Advise giving a written baseline to KernelBench's own analysis.

    That script runs a value in parentheses as Python, so no stranger's text may be among them.
    """
    settings = "run_name=YOUR_RUN", "level=1", "hardware=YOUR_GPU", "baseline=kbetl"
    command = shell(
        *_UPSTREAMS_PYTHON, "scripts/benchmark_eval_analysis.py", *settings, f"baseline_file={path}"
    )
    return Advised("To give the file to KernelBench's analysis, run in its checkout", command)


class Advice:
    """Commands on one store and, where its options are given, on one source."""

    def __init__(self, store: str | os.PathLike[str], **source_options: Value) -> None:
        self._options = dict(source_options)
        if Path(store) != Path(defaults.STORE):
            self._options["store"] = store

    def command(self, name: str, *arguments: str, **options: Value) -> str:
        """Write a kbetl command in backticks. An option without a value is left out."""
        flags = []
        shared = {key: value for key, value in self._options.items() if key not in options}
        for option, value in (options | shared).items():
            flag = "-o" if option == "output" else f"--{option.replace('_', '-')}"
            if value is True:
                flags.append(flag)
            elif isinstance(value, list):
                for each in value:
                    flags += [flag, each]
            elif value:
                flags += [flag, os.fspath(value)]
        # A fork chooses the names of its hosts and GPUs, and may make one look like an option.
        if any(argument.startswith("-") for argument in arguments):
            return shell("kbetl", name, *flags, "--", *arguments)
        return shell("kbetl", name, *arguments, *flags)
