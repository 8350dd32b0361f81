"""Parses a module without disturbing the program that kbetl runs in."""

import ast
import os
import re
import threading
import warnings
from contextlib import suppress
from functools import lru_cache
from typing import Any

_FILENAME = "<kbetl problem module>"
# The parser's warnings carry the file's name, and those of a source's codec this module's.
_OURS = re.compile(rf"({re.escape(_FILENAME)}|{re.escape(__name__)})\Z")
_FILTER = ("ignore", None, Warning, _OURS, 0)
# CPython 3.11 counts a tree's depth in one place for all threads, and fails if they interleave.
_LOCK = threading.Lock()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release
    )


# The reader and the version's digest ask for the same tree, one after the other.
@lru_cache(maxsize=1)
def parse(source: bytes) -> ast.Module:
    """`warnings.catch_warnings` would swap the filters of every thread, and may not swap back."""
    with _LOCK:
        filters: Any = warnings.filters
        filters.insert(0, _FILTER)
        try:
            tree = compile(source, _FILENAME, "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
        finally:
            # Another thread may have reset the filters.
            with suppress(ValueError):
                filters.remove(_FILTER)
    assert isinstance(tree, ast.Module)
    return tree
