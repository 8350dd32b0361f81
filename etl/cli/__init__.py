"""The `kbetl` command. It parses, calls the API and prints."""

import gc
import os
import sys


def main() -> None:
    """Run the command that the process's arguments name, and exit with its code."""
    # Syntax trees and JSON hold no cycles, so frequent collections would only walk them again.
    gc.set_threshold(500_000)
    # Output that is cut short exits 1, but an unbuffered stdout drops the rest of a short write.
    sys.stdout = open(  # noqa: SIM115
        sys.stdout.fileno(),
        "w",
        encoding=sys.stdout.encoding,
        errors="backslashreplace",
        closefd=False,
    )
    try:
        # Imported here, so that Ctrl-C while it loads is answered like any other.
        from etl.cli.group import kbetl

        kbetl(prog_name="kbetl")
    except KeyboardInterrupt:
        print("error: interrupted", file=sys.stderr)
        sys.exit(130)
    finally:
        try:
            sys.stdout.flush()
        except OSError:
            # It has been reported. Python would try once more as it exits, and exit with 120.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
