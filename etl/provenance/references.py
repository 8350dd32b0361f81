"""The published timing files that another file's figures are set against.

The file's own host, copies, files that break the memory bound and later files are no references.
"""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from etl.core.binding import Modules
from etl.core.models import Commit, Entry, Snapshot
from etl.core.modes import EAGER, file_mode
from etl.fetch.history import FileVersion
from etl.provenance.lineage import Lineage
from etl.transform import evidence
from etl.transform.evidence import Distance, Profile
from etl.transform.parsers import Parsers

_WIDEST_GPU_FACTOR = 30
_REFERENCES_AT_EACH_END = 40
# Over GitHub each costs two requests.
_NEWEST_EDITS = 5


class ProblemsAtCommit(NamedTuple):
    """The problems of a history at one of its commits."""

    lineage: Lineage
    commit: Commit

    @property
    def snapshot(self) -> Snapshot:
        """Their names and blob ids."""
        return self.lineage.releases.snapshot(self.commit)

    @property
    def modules(self) -> Modules:
        """Their modules."""
        return self.lineage.releases.modules(self.snapshot)

    @property
    def sizes(self) -> Profile:
        """The size of each one's inputs."""
        return self.lineage.sizes(self.commit)


class Match(NamedTuple):
    """A reference, and how far a file's profile is from it."""

    lineage: Lineage
    version: FileVersion
    distance: Distance

    @property
    def state(self) -> ProblemsAtCommit:
        """The problems that the reference was committed with."""
        return ProblemsAtCommit(self.lineage, self.version.commit)

    @property
    def is_too_far_off(self) -> bool:
        """Whether its times and the file's differ by more than a GPU can explain."""
        return self.distance.offset >= _WIDEST_GPU_FACTOR

    @property
    def is_near(self) -> bool:
        """Whether it could be the same problems on another GPU."""
        return self.distance.fits and not self.is_too_far_off

    @property
    def is_sound(self) -> bool:
        """Whether it timed the problems of its own commit, as a copy may not have."""
        lineage, modules = self.lineage, self.state.modules
        if not modules or count_impossible(lineage.entries(self.version), modules, lineage.parsers):
            return False
        return lineage.original(self.version) == self.version

    def __str__(self) -> str:
        host, file = self.version.path
        return host if file_mode(file) == EAGER else f"{host}/{file_mode(file)}"


def references(lineage: Lineage, host: str | None, after: int) -> list[FileVersion]:
    """List the files of other hosts that are older than the commit at this position."""
    older = [v for v in lineage.history.versions(after + 1) if v.path.host != host]
    # Oldest first, so that of a file and its copy the file comes first.
    older.reverse()
    del older[_REFERENCES_AT_EACH_END:-_REFERENCES_AT_EACH_END]
    lineage.prefetch(older)
    return older


def matches(profile: Profile, lineage: Lineage, versions: list[FileVersion]) -> Iterator[Match]:
    """Set a profile against each of these files that has enough problems in common with it."""
    for version in versions:
        distance = evidence.distance(profile, lineage.profile(version))
        if distance:
            yield Match(lineage, version, distance)


def newest_edits(state: ProblemsAtCommit) -> list[ProblemsAtCommit]:
    """List the last few commits up to this one that touched the problems."""
    releases = state.lineage.releases
    commits = releases.source.log(state.commit.sha or None, releases.module_folder)
    return [ProblemsAtCommit(state.lineage, commit) for commit in islice(commits, _NEWEST_EDITS)]


def count_impossible(entries: list[Entry], modules: Modules, parsers: Parsers) -> int:
    """Count the timings that would break the memory bound, had they timed these modules."""
    impossible = 0
    for entry in entries:
        facts = parsers.known_facts(modules.get(entry.path))
        if facts and evidence.is_impossible(entry, facts):
            impossible += 1
    return impossible
