"""Which measurements a source has: on its default branch, and anywhere in its history."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from etl.core.batch import Batch
from etl.core.models import Commit
from etl.core.modes import file_mode
from etl.fetch.history import FileVersion
from etl.provenance.inference import UNCOMMITTED
from etl.resolve.session import Session
from etl.store.selection import complete_batches
from etl.store.sync_record import with_kind_of_mode


class SourceValues:
    """Gives the keys of a source's files, and reads only those that no batch has the bytes of."""

    def __init__(self, session: Session, batches: Collection[Batch]) -> None:
        self._session = session
        self._own = [
            batch for batch in batches if batch.source == session.tree_key and batch.commit
        ]
        self._keys_by_blob: dict[str, set[str]] = defaultdict(set)
        for batch in batches:
            if batch.measurements:
                self._keys_by_blob[batch.timing_file.blob].update(batch.measurements.values())

    def of_version(self, version: FileVersion) -> set[str]:
        """Give the key of each level of a file. An unreadable file has none."""
        if version.blob not in self._keys_by_blob:
            lineage = self._session.lineage(None, frugal=False)
            self._keys_by_blob[version.blob] = lineage.measurement_keys(version)
        return self._keys_by_blob[version.blob]

    def not_withdrawn(self, ref: str | None = None, *, download: bool = True) -> set[str]:
        """Collect the keys on the default branch, and those at a `ref` that is not merged yet.

        Without `download`, only the files count whose bytes a batch has.
        """
        source = self._session.releases.source
        head, read = source.default_head(), source.resolve(ref)
        commits = [head] if source.is_ancestor(read.sha, head) else [head, read]
        return {key for commit in commits for key in self._at(commit, download)}

    def _at(self, commit: Commit, download: bool) -> Iterator[str]:
        releases = self._session.releases
        # A store that has all of the commit's files can stand in for its tree.
        stored = complete_batches(self._own, commit.sha)
        timings = {path: batch.timing_file.blob for path, batch in stored.items()}
        timings = timings or releases.timings(commit)
        unread = [path for path, blob in timings.items() if blob not in self._keys_by_blob]
        if download:
            releases.prefetch(commit, unread, modules=False)
        for path, blob in timings.items():
            if download or path not in unread:
                keys = self.of_version(FileVersion(UNCOMMITTED, commit, path, blob))
                yield from keys | with_kind_of_mode(keys, file_mode(path.file))
