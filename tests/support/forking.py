"""Runs the command in a process of its own, forked from one that has imported kbetl already.

It is for faults and limits that would end the test's process. That process cannot be the one to
fork, since it has threads and much memory. Run as a module, this file is the one that forks.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import etl.cli.group
from etl.cli import main

TESTS = Path(__file__).parents[1]
TIMEOUT = 200


@cache
def server():
    folders = [os.environ["PYTHONPATH"], str(TESTS)]
    return subprocess.Popen(
        [sys.executable, "-m", __name__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=TESTS,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(folders)},
    )


def stop_server():
    if server.cache_info().currsize:
        server().communicate()
        server.cache_clear()


def run_forked(arguments, env, input, prepare):
    """Run the command, and return what `subprocess.run` would. `prepare` must pickle."""
    with TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        for stream, text in zip(streams, (input, "", ""), strict=True):
            stream.write_text(text, "utf-8")
        pickle.dump((arguments, os.environ | env, os.getcwd(), streams, prepare), server().stdin)
        server().stdin.flush()
        code = int(server().stdout.readline())
        _, stdout, stderr = (stream.read_text("utf-8") for stream in streams)
    return subprocess.CompletedProcess(arguments, code, stdout, stderr)


def serve():
    """Fork for each request on stdin, and print the child's exit code."""
    import_what_a_load_needs()
    while sys.stdin.buffer.peek():
        request = pickle.load(sys.stdin.buffer)
        child = os.fork()
        if child == 0:
            become_the_command(*request)
        _, status = os.waitpid(child, 0)
        print(os.waitstatus_to_exitcode(status), flush=True)


def import_what_a_load_needs():
    with TemporaryDirectory() as store:
        etl.ingest(source="sample", store=store)
    # A collection in a child would otherwise copy every page that holds an object.
    gc.freeze()


def become_the_command(arguments, environment, directory, streams, prepare):
    signal.alarm(TIMEOUT)
    for descriptor, stream in enumerate(streams):
        os.dup2(os.open(stream, os.O_RDWR), descriptor)
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(directory)
    sys.argv = ["kbetl", *arguments]
    prepare()
    try:
        main()
    except SystemExit as ending:
        # Taking the interpreter apart would last as long as the command.
        sys.stderr.flush()
        os._exit(ending.code or 0)
    raise AssertionError("click returned without an exit code")


if __name__ == "__main__":
    serve()
