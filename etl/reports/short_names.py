"""Short names for the timing files of one report, which tell the files apart."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import NamedTuple

from etl.core.binding import Binding
from etl.core.models import FILE
from etl.core.modes import EAGER, short_mode


class NamedFile(NamedTuple):
    """What a timing file can be told from another by."""

    label: str
    host: str
    mode: str | None
    origin: str
    commit: str | None


def named_file(label: str, binding: Binding) -> NamedFile:
    """Take from a file's binding what may tell it from others."""
    file = binding.timing_file
    return NamedFile(label, file.host, file.mode or None, file.origin, binding.cited_commit)


def short_names(files: Sequence[NamedFile]) -> list[str]:
    """Name each file by its host, and add only what it takes to make the names differ."""
    with_modes = any(file.mode not in (None, EAGER) for file in files)
    plain_names = [_plain_name(file, with_modes) for file in files]
    names = list(plain_names)
    for name in dict.fromkeys(plain_names):
        places = [place for place, other in enumerate(plain_names) if other == name]
        if len(places) > 1:
            distinct = _tell_apart(name, [files[place] for place in places])
            for place, longer_name in zip(places, distinct, strict=True):
                names[place] = longer_name
    return names


def _plain_name(file: NamedFile, with_mode: bool) -> str:
    if not file.mode:
        # A file such as mine.json is not laid out as a host's, so its folder names no host.
        return PurePath(file.label).name
    return f"{file.host}/{short_mode(file.mode)}" if with_mode else file.host


def _tell_apart(name: str, files: list[NamedFile]) -> list[str]:
    """Use the first way of naming that gives each file a name of its own."""
    ways = [
        [f"{name} ({_describe_origin(file)})" for file in files],
        [_with_folder_or_commit(name, file, files) for file in files],
        [file.label for file in files],
    ]
    for names in ways:
        if len(set(names)) == len(files):
            return names
    return [f"{name} (#{number})" for number in range(1, len(files) + 1)]


def _describe_origin(file: NamedFile) -> str:
    return "your file" if file.origin == FILE else file.origin


def _with_folder_or_commit(name: str, file: NamedFile, files: list[NamedFile]) -> str:
    if file.origin != FILE and file.commit:
        return f"{name}@{file.commit[:7]}"
    # The label of a file on disk is its path, of which only the parts that differ are kept.
    shared = set.intersection(*(set(PurePath(other.label).parts) for other in files))
    own_parts = [part for part in PurePath(file.label).parts if part not in shared]
    if not own_parts:
        return file.label
    return f"{name} ({PurePath(*own_parts)})"
