"""Finds the data files that come with kbetl."""

from importlib.resources import files
from pathlib import Path


def packaged(name: str) -> Path:
    """Return the path of a file or folder, named from the package's top."""
    return Path(str(files("etl") / name))
