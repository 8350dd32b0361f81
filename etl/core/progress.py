"""How a long load tells its caller where it is."""

from etl.core.batch import Batch


class Progress:
    """A listener to a load, which does nothing. Override the methods that you need."""

    def source(self, repository: str, number: int, total: int) -> None:
        """Hear that a sync begins on a source, which is number so-and-so of its list."""

    def start(self, commits: int) -> None:
        """Report that a backfill will go through this many commits."""

    def building(self, steps: int) -> None:
        """Report that building a site will take this many steps."""

    def advance(self) -> None:
        """Report that a backfill has finished one more commit, or a site one more step."""

    def stored(self, batch: Batch) -> None:
        """Report that a backfill has committed this batch to the store."""

    def say(self, message: str) -> None:
        """Report something that should not wait for the end, such as a pause."""
