"""What the repositories of one sync share. A fork has most of upstream's commits and files."""

from dataclasses import dataclass, field

from etl.core.models import Commit


@dataclass
class GitHubMemory:
    """Answers from GitHub that hold in every repository, since git names things by content."""

    commits: dict[str, Commit] = field(default_factory=dict)
    blobs: dict[str, bytes | None] = field(default_factory=dict)
