"""Printing. Results go to stdout and all else to stderr, with control characters spelled out."""

import io
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import click

from etl.core.advice import Advised, about
from etl.core.files import output_file
from etl.core.summaries import TodaySummary
from etl.core.text import printable
from etl.core.today import describe_today
from etl.reports.table import table_lines

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


@contextmanager
def whole_stdout() -> Iterator[None]:
    """Buffer stdout, since under PYTHONUNBUFFERED the rest of a short write would be lost."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        if isinstance(sys.stdout.buffer, io.RawIOBase):
            descriptor, encoding = sys.stdout.fileno(), sys.stdout.encoding
            sys.stdout = open(descriptor, "w", encoding=encoding, closefd=False)  # noqa: SIM115
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        yield
    finally:
        try:
            sys.stdout.flush()
        except OSError:
            # It has been reported. Python would try once more as it exits, and exit with 120.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def say(line: str = "") -> None:
    """Print a line of the result on stdout."""
    for each in _lines_of(line):
        click.echo(each)


def say_todays(todays: Iterable[TodaySummary]) -> None:
    """Name the commits whose problems a result calls current."""
    for today in todays:
        say(describe_today(today))


def note(line: str) -> None:
    """Print a line on stderr."""
    for each in _lines_of(line):
        click.echo(each, err=True)


def _lines_of(message: str) -> list[str]:
    if isinstance(message, Advised):
        return [printable(f"{message.text}:"), printable(f"    {message.command}")]
    return [printable(message)]


def warn(*messages: str) -> None:
    """Print each message on stderr as a warning."""
    for message in messages:
        note(about("warning", message))


def complain(message: str) -> None:
    """Print the message on stderr as an error."""
    note(about("error", message))


def print_json(value: object) -> None:
    """Print the value on stdout as indented JSON."""
    click.echo(json.dumps(value, indent=2))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]], indent: str = "") -> None:
    """Print the rows in aligned columns."""
    for line in table_lines(header, rows, indent=indent):
        click.echo(line)


def at_commit(commit: str | None) -> str:
    """Word a commit as " at 423217d", to follow a name. No commit gives no text."""
    return f" at {commit[:7]}" if commit else ""


def short_digest(digest: str | None) -> str:
    """Cut a digest to its first twelve digits, which `show` accepts."""
    return digest.removeprefix("sha256:")[:12] if digest else "none"


@contextmanager
def open_output(output: str | None) -> Iterator[BinaryIO]:
    """Open the file that -o names, or stdout. A terminal gets no control characters."""
    if output and output != "-":
        with output_file(Path(output)) as file:
            yield file
    elif sys.stdout.isatty():
        text = io.BytesIO()
        yield text
        shown = text.getvalue().decode(errors="backslashreplace")
        click.echo(_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", shown), nl=False)
    else:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
