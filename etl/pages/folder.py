"""The site's folder, which a new build replaces whole or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from etl.core.files import writing
from etl.core.text import some
from etl.errors import StoreLockedError, UsageError
from etl.store.disk import take_lock

_MARKER = "kbetl-site.txt"
_MARKER_TITLE = "kbetl made this folder, and its next build replaces all of these:"
_LOCK, _NEW, _OLD = "kbetl-site.lock", "new", "old"
_FILE_MANAGERS_OWN = {".DS_Store", "Thumbs.db", "desktop.ini"}


class SiteFolder:
    """A folder that is being filled. No file is written twice, so no page can replace another."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.files = 0
        self._folders: set[str] = set()

    def write(self, address: str, data: bytes | Iterable[bytes]) -> None:
        """Create the file at an address below the site's top."""
        folder = os.path.dirname(address)
        if folder not in self._folders:
            (self.path / folder).mkdir(parents=True, exist_ok=True)
            self._folders.add(folder)
        self.files += 1
        with open(os.path.join(self.path, address), "xb") as file:
            file.writelines([data] if isinstance(data, bytes) else data)


@contextmanager
def replacing_site(path: Path) -> Iterator[SiteFolder]:
    """Hand out an empty folder, which takes the place of `path` if the block ends well."""
    target = Path(os.path.realpath(path))
    with writing(path):
        _require_replaceable(path, target)
        with _workshop(target) as workshop:
            folder = SiteFolder(workshop / _NEW)
            yield folder
            listing = "\n".join([_MARKER_TITLE, *sorted(os.listdir(folder.path)), ""])
            folder.write(_MARKER, listing.encode())
            _require_replaceable(path, target)
            if target.exists():
                target.rename(workshop / _OLD)
            folder.path.rename(target)


def _require_replaceable(path: Path, target: Path) -> None:
    """Raise unless the target is absent, empty, or holds only what an earlier build wrote."""
    if Path.cwd().is_relative_to(target):
        raise UsageError(f"A build replaces {path} whole, so run it from outside that folder.")
    if not target.exists():
        return
    if not target.is_dir():
        raise UsageError(f"{path} is a file, and a site is a folder. Pass another -o.")
    marker, built = target / _MARKER, set()
    if marker.is_file():
        title, _, names = marker.read_text("utf-8", "replace").partition("\n")
        built = {_MARKER, *names.split()} if title == _MARKER_TITLE else set()
    foreign = sorted(set(os.listdir(target)) - built - _FILE_MANAGERS_OWN)
    if foreign:
        raise UsageError(
            f"The folder {path} has files that kbetl did not write: {some(foreign)}. "
            "Building the site there would delete them. Move them, or name another folder with -o."
        )


@contextmanager
def _workshop(target: Path) -> Iterator[Path]:
    """Lend a folder beside the target, from where a rename is atomic."""
    workshop = target.with_name(f".{target.name}.kbetl-build")
    workshop.mkdir(parents=True, exist_ok=True)
    if not set(os.listdir(workshop)) <= {_LOCK, _NEW, _OLD}:
        raise UsageError(f"kbetl builds the site in {workshop}, which holds other files.")
    try:
        lock = take_lock(workshop / _LOCK)
    except StoreLockedError:
        raise StoreLockedError(f"Another kbetl is building {target}. Try again later.") from None
    try:
        _clear(workshop, target)  # A killed build may have left its work.
        yield workshop
    finally:
        _clear(workshop, target)
        lock.release()
        shutil.rmtree(workshop)


def _clear(workshop: Path, target: Path) -> None:
    """Empty the workshop. An old site that was moved aside and not replaced goes back."""
    if (workshop / _OLD).exists() and not target.exists():
        (workshop / _OLD).rename(target)
    for name in (_NEW, _OLD):
        if (workshop / name).exists():
            shutil.rmtree(workshop / name)
