"""How a long load tells its caller where it is."""

from etl.core.models import Batch


class Progress:
    """Silent. Override what you want to hear of, as the command does for its progress bar."""

    def start(self, commits: int) -> None:
        """A backfill will go through this many commits."""

    def advance(self) -> None:
        """One of them is done."""

    def stored(self, batch: Batch) -> None:
        """A backfill committed this batch."""

    def say(self, message: str) -> None:
        """Something to know now rather than at the end, such as a wait."""
