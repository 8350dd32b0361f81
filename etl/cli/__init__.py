"""The `kbetl` command. It parses and prints; each command imports its machinery when it runs."""

import gc
import io
import sys

import click

from etl.cli import changes, loads, store


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="kernelbench-etl")
def kbetl() -> None:
    """KernelBench's PyTorch timings as canonical KernelIndex manifests.

    Try `kbetl ingest --source sample`, which works offline.
    """


for command in (*loads.COMMANDS, *store.COMMANDS, *changes.COMMANDS):
    kbetl.add_command(command)


def main() -> None:
    # Syntax trees and JSON hold no cycles, so frequent collections would only walk them again.
    gc.set_threshold(500_000)
    # The thread that writes batches makes many short calls, and waits this long after each.
    sys.setswitchinterval(0.0002)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        kbetl(prog_name="kbetl")
    finally:
        # Spares the last collection at exit.
        gc.freeze()
