"""What the repositories of one sync share. A fork has most of upstream's commits and files."""

from dataclasses import dataclass, field

from etl.core.models import Commit
from etl.fetch.source import Listing


@dataclass
class GitHubMemory:
    """Answers from GitHub that hold in every repository, since git names things by content.

    The memory says what an id stands for, and never which repository has it.
    """

    commits: dict[str, Commit] = field(default_factory=dict)
    blobs: dict[str, bytes] = field(default_factory=dict)
    listings: dict[tuple[str, frozenset[str]], Listing] = field(default_factory=dict)
    """By tree id and the paths asked for. The rest of a tree may be huge, and is not kept."""
    oversized: set[tuple[str, str]] = field(default_factory=set)
    """The path and blob id of each file that is over the size limit for that path."""
    seconds_waited: float = 0
    """The time spent between retries, which --max-wait limits for all sources together."""
