"""The `kbetl` command. It parses, calls the API and prints."""

import gc
import io
import sys

import click

from etl.cli import analyses, loads, store


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="kernelbench-etl")
def kbetl() -> None:
    """KernelBench's PyTorch timings as canonical KernelIndex manifests.

    Try `kbetl ingest --source sample`, which works offline.
    """


for command in (*loads.COMMANDS, *store.COMMANDS, *analyses.COMMANDS):
    kbetl.add_command(command)


def main() -> None:
    # Syntax trees and JSON hold no cycles, so frequent collections would only walk them again.
    gc.set_threshold(500_000)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        kbetl(prog_name="kbetl")
    finally:
        # Spares the last collection at exit.
        gc.freeze()
