"""Printing. Results go to stdout and all else to stderr, with control characters spelled out."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import click

from etl.files import output_file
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


@contextmanager
def opened(output: str | None) -> Iterator[BinaryIO]:
    """The file that -o names, or stdout."""
    if output and output != "-":
        with output_file(Path(output)) as file:
            yield file
    else:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
