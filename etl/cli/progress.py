"""A long command's progress on stderr: a bar on a terminal, and a line a batch in a log."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

from etl.cli.output import note
from etl.core.batch import Batch
from etl.core.progress import Progress
from etl.core.text import count

if TYPE_CHECKING:
    import rich.progress


class ShownProgress(Progress):
    """Progress that is shown on stderr. `batches` counts those stored so far."""

    _is_transient = False

    def __init__(self) -> None:
        self.batches = 0
        self._bar: rich.progress.Progress | None = None

    def start(self, commits: int) -> None:
        """Open a bar over the commits, if stderr is a terminal."""
        self._open_bar("Commits", commits)

    def building(self, steps: int) -> None:
        """Open a bar over a site's steps, if stderr is a terminal."""
        self._open_bar("Building the site", steps)

    def advance(self) -> None:
        """Move the bar on by one step."""
        if self._bar:
            self._bar.update(self._bar.task_ids[0], advance=1, refresh=True)

    def stored(self, batch: Batch) -> None:
        """Count the batch on the bar, or log a line for it."""
        self.batches += 1
        if self._bar:
            done = count(self.batches, "timing file")
            self._bar.update(self._bar.task_ids[0], description=f"{done} stored", refresh=True)
        else:
            note(f"[{self.batches}] stored {batch.label}")

    def say(self, message: str) -> None:
        """Print the message on stderr."""
        note(message)

    def close(self) -> None:
        """Give the terminal back, if a bar holds it."""
        if self._bar:
            self._bar.stop()
            self._bar = None

    def _open_bar(self, title: str, total: int) -> None:
        if sys.stderr.isatty():
            from rich import console, progress

            self.close()
            columns = *progress.Progress.get_default_columns(), progress.MofNCompleteColumn()
            self._bar = progress.Progress(
                *columns,
                console=console.Console(stderr=True),
                auto_refresh=False,
                transient=self._is_transient,
            )
            self._bar.add_task(title, total=total)
            self._bar.start()


class SyncProgress(ShownProgress):
    """A sync's progress, which leaves nothing behind: its report has a line for each source."""

    _is_transient = True
    _title = ""

    def source(self, repository: str, number: int, total: int) -> None:
        """Open a bar with the source's name."""
        self._title = f"Source {number} of {total}: {repository}"
        self._open_bar(self._title, 1)

    def start(self, commits: int) -> None:
        """Open a bar over the source's commits."""
        self._open_bar(self._title, commits)

    def stored(self, batch: Batch) -> None:
        """Say nothing of a single batch."""
