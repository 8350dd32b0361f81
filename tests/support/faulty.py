"""kbetl with a fault at its Nth change to the disk: `faulty.py kill|full N ARGUMENTS...`."""

import errno
import itertools
import os
import signal
import stat
import sys

from etl.cli import main

fault, at = sys.argv.pop(1), int(sys.argv.pop(1))
steps = itertools.count(1)


def failing(call):
    def step(*arguments, **options):
        if next(steps) == at:
            if call.__name__ == "fsync" and stat.S_ISREG(os.fstat(arguments[0]).st_mode):
                os.ftruncate(arguments[0], 10)
            if fault == "kill":
                os.kill(os.getpid(), signal.SIGKILL)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return call(*arguments, **options)

    return step


for name in ("fsync", "replace", "rename", "unlink", "rmdir"):
    setattr(os, name, failing(getattr(os, name)))
main()
