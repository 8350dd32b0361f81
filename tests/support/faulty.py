"""A fault at a process's Nth change to the disk."""

import errno
import itertools
import os
import signal
import stat


def break_the_disk(fault, at):
    """Make change number `at` meet the fault, which is "kill" or "full". It cannot be undone."""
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
