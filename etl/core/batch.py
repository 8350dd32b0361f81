"""A batch: one bound timing file, as it is loaded into a store and removed from it."""

from dataclasses import dataclass, field
from typing import NamedTuple

from etl.core.binding import Binding, Provenance, TimingFile, Tree, TreeKey
from etl.core.models import TimingPath
from etl.core.rows import StoredRow
from etl.core.summaries import BatchSummary


@dataclass(frozen=True, kw_only=True)
class Batch:
    """A binding that was carried out. `files` has digests once a store holds it."""

    binding: Binding
    transform: int
    counts: dict[str, int]
    doubted: int = 0
    measurements: dict[str, str] = field(default_factory=dict)
    """The key of each level's measurement."""
    tf32: bool = False
    """Whether it has the finding `tf32`, which rows do not show."""
    files: dict[str, str] = field(default_factory=dict)

    @property
    def id(self) -> str:
        """A digest of the file's content, its name and the tree that it is bound to."""
        return self.binding.id

    @property
    def label(self) -> str:
        """The host and mode, and the commit if there is one."""
        return self.binding.label

    @property
    def timing_file(self) -> TimingFile:
        """The file that its rows come from."""
        return self.binding.timing_file

    @property
    def tree(self) -> Tree:
        """The modules that its manifests cite."""
        return self.binding.tree

    @property
    def provenance(self) -> Provenance:
        """What it timed."""
        return self.binding.provenance

    @property
    def origin(self) -> str:
        """Whose timings they are: `owner/repo`, `file`, `folder` or `sample`."""
        return self.timing_file.origin

    @property
    def host(self) -> str:
        """The name of the timing file's folder."""
        return self.timing_file.host

    @property
    def mode(self) -> str:
        """How PyTorch was run, such as `torch` for eager."""
        return self.timing_file.mode

    @property
    def file(self) -> str:
        """The timing file's name."""
        return self.timing_file.name

    @property
    def path(self) -> TimingPath:
        """Where the timing file lies below results/timing/."""
        return self.timing_file.path

    @property
    def root(self) -> str:
        """The tree's folder in its repository."""
        return self.tree.root

    @property
    def source(self) -> TreeKey:
        """Whose timings they are, and below which root."""
        return TreeKey(self.origin, self.root)

    @property
    def stated_file(self) -> tuple[object, ...]:
        """What the batches of one file, with the same options, share at whichever commit."""
        file = self.timing_file
        return self.source, file.path, file.blob, *sorted(file.options.items())

    @property
    def commit(self) -> str | None:
        """The commit whose modules it is bound to."""
        return self.tree.commit

    @property
    def measured_commit(self) -> str | None:
        """The commit at which the file's values first appeared."""
        return self.provenance.measured_commit

    @property
    def measured_at(self) -> str | None:
        """The date of that commit, or of a user's file."""
        return self.provenance.measured_at

    @property
    def timed_commit(self) -> str | None:
        """The commit whose modules the file as a whole timed."""
        return self.provenance.timed.commit

    @property
    def timed_by(self) -> str | None:
        """How that is known."""
        return self.provenance.timed.by

    @property
    def age(self) -> tuple[tuple[str, int], str, int, str]:
        """A key that orders batches, oldest first."""
        file = self.timing_file
        return self.tree.release, file.observed_at, file.rerun, file.name

    def summary(self) -> BatchSummary:
        """Describe it as `status --json` and a load's report do."""
        return {
            "batch": self.id,
            "origin": self.origin,
            "host": self.host,
            "mode": self.mode,
            "commit": self.commit,
            "measured_commit": self.measured_commit,
            "measured_at": self.measured_at,
            "counts": self.counts,
            "root": self.root,
            "file": self.file,
            "timed_commit": self.timed_commit,
            "timed_by": self.timed_by,
            "doubted": self.doubted,
        }


class Derived(NamedTuple):
    """What the transform makes of a timing file. Manifests are canonical JSON, keyed by digest."""

    batch: Batch
    manifests: dict[str, bytes]
    rows: list[StoredRow]
    warnings: list[str]
