"""Printing. Results go to stdout and all else to stderr, with control characters spelled out."""

import io
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import click

from etl.core.advice import Advised, about
from etl.core.files import output_file
from etl.core.text import printable
from etl.reports.report import Report

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def note(line: str) -> None:
    """Print a line on stderr, and below it any command that it advises."""
    lines = [f"{line.text}:", f"    {line.command}"] if isinstance(line, Advised) else [line]
    click.echo("\n".join(map(printable, lines)), err=True)


def warn(*messages: str) -> None:
    """Print each message on stderr as a warning."""
    for message in messages:
        note(about("warning", message))


def complain(message: str) -> None:
    """Print the message on stderr as an error."""
    note(about("error", message))


def print_report(
    report: Report, form: str = "text", output: str | None = None, everything: bool = False
) -> None:
    """Warn on stderr, and write the report to stdout or to the file that -o names."""
    warn(*report.warnings_beside(form))
    text = report.render(form, everything=everything)
    if form == "text" and not output:
        click.echo(text, nl=False)  # In the terminal's own encoding.
        return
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
