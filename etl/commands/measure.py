"""Measure: runs the timing script under KernelBench's own Python."""

import argparse
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from etl.core.models import AnyPath
from etl.core.progress import Progress
from etl.errors import KbetlError, SourceError, UsageError
from etl.measuring import kbetl_measure as script

_ERROR = "error: "


def measure(
    host: str,
    *,
    precision: str = "fp32",
    tf32: bool = False,
    compile: str | None = None,
    levels: Sequence[int] = (),
    python: AnyPath | None = None,
    progress: Progress | None = None,
) -> Path:
    """Time the problems of the checkout that holds the working directory. Return the file."""
    arguments = [f"--precision={precision}", *(f"--level={level}" for level in levels)]
    if tf32:
        arguments.append("--tf32")
    if compile is not None:
        arguments.append(f"--compile={compile}")
    arguments += ["--", host]
    parser = script.argument_parser()
    parser.exit_on_error = False
    try:
        parser.parse_args(arguments)
        checkout = script.find_checkout()
    except argparse.ArgumentError as error:
        raise UsageError(str(error)) from error
    except script.CannotMeasureError as error:
        raise SourceError(str(error)) from error
    _run([_find_python(checkout, python), script.__file__, *arguments], progress or Progress())
    return Path(os.path.relpath(script.timing_file(checkout, host, compile)))


def _find_python(checkout: Path, named: AnyPath | None) -> str:
    """Take the named Python, else the checkout's, else the first on the path but kbetl's."""
    if named is not None:
        found = shutil.which(os.path.expanduser(named))
        if not found:
            raise UsageError(f"--python names '{named}', which is no program.")
        return found
    own = Path(sys.executable).parent.resolve()
    others = [folder for folder in os.get_exec_path() if Path(folder).resolve() != own]
    found = shutil.which("python", path=os.pathsep.join([str(checkout / ".venv/bin"), *others]))
    if not found:
        raise UsageError(
            "The checkout has no .venv, and the path has no python apart from kbetl's. "
            "Run `uv sync` in the checkout, or name KernelBench's Python with --python."
        )
    return found


def _run(command: list[str], progress: Progress) -> None:
    """Pass on what the script prints, and raise its error."""
    cause = None
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace"
    ) as process:
        try:
            for line in process.stdout or ():
                # A compiler's errors start alike. Only a last line is the script's own.
                if cause:
                    progress.say(_ERROR + cause)
                cause = line.rstrip().removeprefix(_ERROR) if line.startswith(_ERROR) else None
                if not cause:
                    progress.say(line.rstrip())
        except BaseException:
            process.terminate()
            raise
    if process.returncode:
        raise KbetlError(cause or f"{command[0]} stopped with code {process.returncode}.")
