"""Picks wanted files out of a tarball, in memory and under a size cap."""

import gzip
import io
import tarfile
import zlib
from collections.abc import Mapping

from etl.core import limits
from etl.core.advice import NEEDS_A_CLONE
from etl.core.canonical import blob_id
from etl.errors import NetworkError, SourceError

_TOO_LARGE = (
    f"The repository's archive is {limits.over(limits.ARCHIVE_BYTES)} unpacked. {NEEDS_A_CLONE}"
)


class _CappedGzip(gzip.GzipFile):
    """A gzip stream that refuses to unpack more than an archive's limit.

    The limit also covers what tarfile reads for itself, such as a huge extended header.
    """

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0 or self.tell() + size > limits.ARCHIVE_BYTES:
            raise SourceError(_TOO_LARGE)
        return super().read(size)


def read_archive(archive: bytes, files: Mapping[str, str]) -> dict[str, bytes]:
    """Return the bytes of the wanted files, by path. `files` gives each path's blob id.

    A file that the archive lacks or has altered is left out, for the caller to fetch singly.
    """
    found = {}
    try:
        with (
            _CappedGzip(fileobj=io.BytesIO(archive)) as stream,
            tarfile.open(fileobj=stream, mode="r:") as tar,
        ):
            for member in tar:
                if member.offset_data + member.size > limits.ARCHIVE_BYTES:
                    raise SourceError(_TOO_LARGE)
                # GitHub puts the whole repository in one top folder.
                _, _, path = member.name.partition("/")
                is_wanted = path in files and member.size <= limits.size_limit(path)
                if is_wanted and member.isreg() and (content := tar.extractfile(member)):
                    data = content.read()
                    if blob_id(data) == files[path]:
                        found[path] = data
            # tarfile can take a cut for the end; only gzip's trailer shows that all arrived.
            while stream.read(64 * 1024):
                pass
    except (tarfile.TarError, zlib.error, EOFError, OSError, ValueError, RecursionError):
        raise NetworkError("the archive arrived cut off or damaged") from None
    return found
