"""Runs the real command, and reads what it prints and stores."""

import csv
import io
import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from support.forking import run_forked
from support.in_process import run_in_process

ROOT = Path(__file__).parents[2]
REPORTS = "diff", "compare", "check", "score"
KBETL = [sys.executable, "-m", "etl"]
# Variables that only a starting interpreter heeds.
READ_AT_START = "PYTHON", "LANG", "LC_", "TZ"


def run(*arguments, code=0, command=None, env=None, prepare=None, **options):
    """Run kbetl, and fail on another exit code than `code` or on any traceback.

    It runs in this process unless the call needs a new one. `command=KBETL` asks for a new one.
    With `prepare` it runs in a fork, which calls that function first.
    """
    arguments = [os.fspath(argument) for argument in arguments]
    env = env or {}
    options.setdefault("input", "")
    if prepare:
        done = run_forked(arguments, env, prepare=prepare, **options)
    elif command or needs_a_process(env, options):
        done = subprocess.run(
            [*(command or KBETL), *arguments],
            capture_output=True,
            encoding="utf-8",
            env=os.environ | env,
            timeout=200,
            **options,
        )
    else:
        done = run_in_process(arguments, env, **options)
    assert code is None or done.returncode == code, done.stdout + done.stderr
    if "--debug" not in arguments:
        assert "Traceback" not in done.stderr
        assert "error: unexpected" not in done.stderr
    return done


def needs_a_process(env, options):
    if options.keys() - {"input", "cwd"}:
        return True
    return any(name.startswith(READ_AT_START) for name in env)


def answer(*arguments, **options):
    flag = ["--format", "json"] if arguments[0] in REPORTS else ["--json"]
    return json.loads(run(*arguments, *flag, **options).stdout)


def refusal(*arguments, code=1, **options):
    """The one error with which the command fails, with its line of advice if it has one."""
    error, *advised = run(*arguments, code=code, **options).stderr.splitlines()
    assert error.startswith("error: ")
    assert len(advised) <= 1
    assert all(line.startswith("    ") for line in advised)
    return "\n".join([error, *advised])


def rows(*arguments):
    text = run("export", "--format", "csv", *arguments).stdout
    return list(csv.DictReader(io.StringIO(text)))


def records(*arguments):
    return [json.loads(line) for line in run("export", *arguments).stdout.splitlines()]


def prose(*arguments):
    """A text report with its wrapping undone."""
    return " ".join(run(*arguments).stdout.split())


def contents(store="output"):
    files = (path for path in Path(store).rglob("*") if path.is_file())
    return {path.relative_to(store).as_posix(): path.read_bytes() for path in files}


def occurring(counts):
    return {name: n for name, n in counts.items() if n}


def advice(text):
    """The arguments of each kbetl command that is advised, in backticks or on its own line."""
    found = re.findall(r"`kbetl ([^`]+)`|^ +kbetl (.+)$", text, re.MULTILINE)
    return [shlex.split(quoted or alone) for quoted, alone in found]


def column(name, *arguments):
    """The values that a column of the row table takes."""
    return {row[name] for row in rows(*arguments)}
