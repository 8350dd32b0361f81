"""Describes the batches that a source offers, before any of their bytes are fetched."""

from collections.abc import Iterable, Mapping

from etl import transform
from etl.canonical import digest
from etl.dates import When, parse_instant
from etl.errors import UsageError
from etl.fetch.history import Step
from etl.fetch.release import Releases
from etl.models import Batch, Entry, Snapshot, TimingPath
from etl.text import well_formed
from etl.transform.modes import file_mode


def stated_options(
    hardware: str | None,
    precision: str | None,
    torch_version: str | None,
    cuda_version: str | None,
    observed_at: When | None = None,
) -> dict[str, str]:
    """What the user states about the timings. It is part of a batch's identity."""
    given = {"hardware": hardware, "torch_version": torch_version, "cuda_version": cuda_version}
    options = {
        key: well_formed(text.strip()) for key, text in given.items() if text and text.strip()
    }
    if precision:
        from etl.transform.timings import PRECISIONS, precision_name

        if (name := precision_name(precision)) is None:
            raise UsageError(f"--precision is one of {', '.join(PRECISIONS)}, not '{precision}'")
        options["precision"] = name
    if observed_at:
        options["observed_at"] = parse_instant("--observed-at", observed_at)
    return options


def content_digest(entries: Iterable[Entry]) -> str:
    """The same for every way of saving the same values."""
    return digest([list(entry) for entry in entries])


def modules_id(blobs: dict[str, str]) -> str:
    return _short(blobs)


def identified(batch: Batch, content: str) -> Batch:
    """`content` stands for the timing file: its blob id, or a digest of its values."""
    names = ("origin", "repository", "root", "commit", "host", "mode", "modules", "options")
    identity = {name: getattr(batch, name) for name in names} | {"content": content}
    return batch._replace(id=_short(identity))


class Planner:
    """Plans batches that are bound to one snapshot's modules."""

    def __init__(
        self, releases: Releases, snapshot: Snapshot, options: dict[str, str], sequence: int
    ) -> None:
        self._snapshot = snapshot
        self.modules = modules_id(snapshot.modules)
        commit = snapshot.commit
        self._template = Batch(
            id="",
            origin=releases.source.origin,
            host="",
            mode="",
            file="",
            repository=releases.source.repository,
            root=releases.root,
            commit=commit.sha or None,
            committed_at=commit.date or None,
            sequence=sequence,
            observed_at=options.get("observed_at", commit.date),
            measured_commit=None,
            measured_at=None,
            stale=None,
            options=options,
            timing_blob="",
            modules=self.modules,
            files_present=None,
            files_written=None,
            transform=transform.VERSION,
            counts={},
            files={},
        )

    def without_history(self, origin: str, path: TimingPath, blob: str, time: str) -> Batch:
        """A user's own file. The loader gives it its id, since that needs its values."""
        observed_at = self._template.options.get("observed_at", time)
        return self._named(path, blob)._replace(
            origin=origin, observed_at=observed_at, measured_at=observed_at
        )

    def committed(
        self, paths: Iterable[TimingPath], writers: Mapping[TimingPath, Step], written: int
    ) -> list[Batch]:
        now = self._snapshot.modules
        batches = []
        for path in paths:
            blob = self._snapshot.timings[path]
            batch = self._named(path, blob)._replace(
                files_present=len(self._snapshot.timings), files_written=written
            )
            if path in writers:
                commit, then = writers[path].snapshot.commit, writers[path].snapshot.modules
                changed = {module for module, _ in now.items() ^ then.items()}
                batch = batch._replace(
                    measured_commit=commit.sha, measured_at=commit.date, stale=sorted(changed)
                )
            batches.append(identified(batch, blob))
        return batches

    def _named(self, path: TimingPath, blob: str) -> Batch:
        return self._template._replace(
            host=path.host, file=path.file, mode=file_mode(path.file), timing_blob=blob
        )


def _short(value: object) -> str:
    return digest(value).removeprefix("sha256:")[:16]
