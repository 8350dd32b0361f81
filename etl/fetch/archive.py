"""Picks wanted files out of a tarball, in memory and under a size cap."""

import gzip
import io
import tarfile
import zlib
from collections.abc import Mapping

from etl.core import limits
from etl.core.canonical import blob_id
from etl.errors import NetworkError, SourceError

_TOO_LARGE = (
    f"the repository's archive is {limits.over(limits.ARCHIVE_BYTES)} unpacked; "
    "clone it and pass --source"
)


class _CappedGzip(gzip.GzipFile):
    """Counts what tarfile reads for itself too, such as a huge extended header."""

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0 or self.tell() + size > limits.ARCHIVE_BYTES:
            raise SourceError(_TOO_LARGE)
        return super().read(size)


def read_archive(archive: bytes, files: Mapping[str, str]) -> dict[str, bytes]:
    """The wanted files that the archive holds unaltered. The caller fetches the rest."""
    found = {}
    try:
        with (
            _CappedGzip(fileobj=io.BytesIO(archive)) as stream,
            tarfile.open(fileobj=stream, mode="r:") as members,
        ):
            for member in members:
                if member.offset_data + member.size > limits.ARCHIVE_BYTES:
                    raise SourceError(_TOO_LARGE)
                path = member.name.partition("/")[2]
                if path in files and member.isreg() and member.size <= limits.size_limit(path):
                    content = members.extractfile(member)
                    if content and blob_id(data := content.read()) == files[path]:
                        found[path] = data
            # tarfile can take a cut for the end; only gzip's trailer shows that all arrived.
            while stream.read(64 * 1024):
                pass
    except (tarfile.TarError, zlib.error, EOFError, OSError, ValueError, RecursionError):
        raise NetworkError("the archive arrived cut off or damaged") from None
    return found
