"""Runs one command as a whole process, and says what that cost."""

import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

HERE = Path(__file__).parent
KBETL = Path(sys.executable).with_name("kbetl")
RELEASE = "423217d"


class Cost(NamedTuple):
    """The time, memory and writes that one command took."""

    seconds: float
    peak_mib: float
    """The peak of the largest process."""
    cpu_seconds: float
    written_bytes: int
    """Bytes handed to write(), where the system tells."""


def measure(command):
    """Run a command and return its Cost. Exit with its messages if it fails."""
    os.sync()
    with tempfile.TemporaryFile() as log:
        written_before = bytes_written()
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read().decode()}")
    # macOS counts memory in bytes, and Linux in KiB.
    units_per_mib = 2**20 if sys.platform == "darwin" else 2**10
    return Cost(
        seconds=seconds,
        peak_mib=usage.ru_maxrss / units_per_mib,
        cpu_seconds=usage.ru_utime + usage.ru_stime,
        written_bytes=bytes_written() - written_before,
    )


def bytes_written():
    """Count the bytes that this process and its ended children wrote. Only Linux tells."""
    counts = Path("/proc/self/io")
    if not counts.exists():
        return 0
    return int(re.search(r"wchar: (\d+)", counts.read_text())[1])
