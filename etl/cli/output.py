"""Printing. Results go to stdout and all else to stderr, with control characters spelled out."""

import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

import click

from etl.text import printable


def say(line: str = "") -> None:
    click.echo(printable(line))


def note(line: str) -> None:
    click.echo(printable(line), err=True)


def warn(*messages: str | None) -> None:
    for message in filter(None, messages):
        note(f"warning: {message}")


def complain(message: str) -> None:
    note(f"error: {message}")


def print_json(value: object) -> None:
    import json

    click.echo(json.dumps(value, indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (Column(name, overflow="fold") for name in header)
    table = Table(*columns, box=None, pad_edge=False, show_header=any(header))
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    # A pipe has no width, and a name folded across lines cannot be searched for.
    console = Console(width=None if sys.stdout.isatty() else 1000)
    with console.capture() as capture:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in capture.get().splitlines()))


def write(chunks: Iterable[bytes], output: str | None) -> None:
    """A failure halfway leaves a file that was already there as it was."""
    if output in (None, "-"):
        sys.stdout.buffer.writelines(chunks)
        sys.stdout.buffer.flush()
        return

    from etl.load.disk import replacing, writing

    path = Path(output or "")
    with writing(path):
        if path.is_symlink() or (path.exists() and not path.is_file()):
            with path.open("wb") as file:
                file.writelines(chunks)
        else:
            with replacing(path, path.with_name(f".kbetl-{os.getpid()}.tmp")) as whole:
                whole.writelines(chunks)
