"""The `kbetl` command. It parses, calls the API and prints."""

import gc
import sys


def main() -> None:
    """Run the command that the process's arguments name, and exit with its code."""
    # Syntax trees and JSON hold no cycles, so frequent collections would only walk them again.
    gc.set_threshold(500_000)
    try:
        # Imported here, so that Ctrl-C while it loads is answered like any other.
        from etl.cli.group import kbetl
        from etl.cli.output import whole_stdout

        with whole_stdout():
            kbetl(prog_name="kbetl")
    except KeyboardInterrupt:
        print("error: interrupted", file=sys.stderr)
        sys.exit(130)
    finally:
        # Spares the last collection at exit.
        gc.freeze()
