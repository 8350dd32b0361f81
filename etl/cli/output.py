"""Printing. Results go to stdout and all else to stderr, with control characters spelled out."""

import io
import json
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import click

from etl.core.advice import Advised, about
from etl.core.files import output_file
from etl.core.text import printable
from etl.reports.document import Document
from etl.reports.formats import lay_out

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


def print_document(document: Document) -> None:
    """Print the whole document on stdout as text."""
    click.echo(lay_out(document, "text", everything=True), nl=False)


def write_result(
    document: Document, data: object, warnings: Sequence[str], form: str, output: str | None
) -> None:
    """Warn on stderr, and write the document, or as JSON the data, to stdout or a file."""
    warn(*warnings)
    if form == "text" and not output:
        print_document(document)
        return
    if form == "json":
        text = json.dumps(data, indent=2) + "\n"
    elif form == "text":
        text = lay_out(document, form, everything=True)
    else:
        # A page is read by people who never saw stderr.
        notes = [*(about("Warning", warning) for warning in warnings), *document.notes]
        text = lay_out(document._replace(notes=notes), form, everything=True)
    with open_output(output) as file:
        file.write(text.encode())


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
