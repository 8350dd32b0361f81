"""Runs the command in this process, with the streams and environment that a new one would have."""

import os
import sys
from contextlib import ExitStack, chdir, contextmanager
from subprocess import CompletedProcess
from tempfile import TemporaryFile
from unittest.mock import patch

from etl.cli.group import kbetl

DESCRIPTORS = {"stdin": 0, "stdout": 1, "stderr": 2}


def run_in_process(arguments, env, input="", cwd="."):
    """Run the command, and return what `subprocess.run` would."""
    with (
        TemporaryFile("w+", encoding="utf-8") as stdin,
        TemporaryFile("w+", encoding="utf-8") as stdout,
        TemporaryFile("w+", encoding="utf-8") as stderr,
    ):
        stdin.write(input)
        stdin.seek(0)
        with (
            redirected("stdin", stdin),
            redirected("stdout", stdout),
            redirected("stderr", stderr),
            environment(env),
            chdir(cwd),
        ):
            code = exit_code(arguments)
        stdout.seek(0)
        stderr.seek(0)
        return CompletedProcess(arguments, code, stdout.read(), stderr.read())


def exit_code(arguments):
    try:
        kbetl(arguments, prog_name="kbetl")
    except SystemExit as ending:
        return ending.code or 0
    raise AssertionError("click returned without an exit code")


@contextmanager
def redirected(name, file):
    """Point a standard stream at a file. Its descriptor moves too, since git inherits that."""
    descriptor = DESCRIPTORS[name]
    mode = "r" if name == "stdin" else "w"
    with ExitStack() as stack:
        original = os.dup(descriptor)
        stack.callback(os.close, original)
        os.dup2(file.fileno(), descriptor)
        stack.callback(os.dup2, original, descriptor)
        stream = stack.enter_context(
            open(descriptor, mode, encoding="utf-8", errors="backslashreplace", closefd=False)
        )
        stack.enter_context(patch.object(sys, name, stream))
        yield


@contextmanager
def environment(variables):
    before = dict(os.environ)
    os.environ.update(variables)
    try:
        yield
    finally:
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)
