"""Short names for the timing files of one report, which tell the files apart."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from etl.core.models import FILE
from etl.core.modes import EAGER


class NamedFile(NamedTuple):
    """What a timing file can be told from another by."""

    label: str
    host: str
    mode: str | None
    origin: str
    commit: str | None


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
        return file.label
    return f"{file.host}/{file.mode}" if with_mode else file.host


def _tell_apart(name: str, files: list[NamedFile]) -> list[str]:
    ways: list[Callable[[str, NamedFile], str]] = [_by_origin, _by_commit, _by_label]
    for way in ways:
        names = [way(name, file) for file in files]
        if len(set(names)) == len(files):
            return names
    return [f"{name} (#{number})" for number in range(1, len(files) + 1)]


def _by_origin(name: str, file: NamedFile) -> str:
    return f"{name} (your file)" if file.origin == FILE else f"{name} ({file.origin})"


def _by_commit(name: str, file: NamedFile) -> str:
    if file.origin == FILE or not file.commit:
        return file.label
    return f"{name}@{file.commit[:7]}"


def _by_label(name: str, file: NamedFile) -> str:
    return file.label
