"""The columns of the row table. A new one goes at the end, and nowhere else."""

from collections.abc import Callable
from datetime import datetime
from operator import attrgetter
from typing import NamedTuple

from etl.baselines.judgement import Judgement
from etl.baselines.standing import Standing
from etl.core.batch import Batch
from etl.core.binding import Timed
from etl.core.models import Json
from etl.core.rows import StoredRow


class TableRow(NamedTuple):
    """A stored row with its file's judgement, and what else depends on the rest of the store."""

    judged: Judgement
    stored: StoredRow
    standing: Standing
    rank: int | None
    ranked_among: int | None
    measurement: str
    is_recommended: bool
    """Whether it holds, and is of its GPU's best file for its mode."""

    @property
    def batch(self) -> Batch:
        """The batch that it is a row of."""
        return self.judged.batch

    @property
    def timed(self) -> Timed:
        """What it timed."""
        return self.batch.provenance.timed_of(self.stored.path)

    @property
    def external_id(self) -> str:
        """The host, mode, level and problem."""
        return f"{self.batch.host}/{self.batch.mode}/{self.stored.path}"

    @property
    def cautions(self) -> str | None:
        """The kinds of its file's cautions."""
        return ",".join(self.judged.caution_kinds) or None

    def to_dict(self) -> Json:
        """Give its value in each column, and its standing in words."""
        words = {"standing": self.standing.version, "flags": self.standing.flags}
        return {column.name: column.value(self) for column in COLUMNS} | words


class Column(NamedTuple):
    """A column's name and type, and how to get it from a row. Instants are given as text."""

    name: str
    type: type
    value: Callable[[TableRow], object]


COLUMNS = (
    Column("origin", str, attrgetter("batch.origin")),
    Column("batch", str, attrgetter("batch.id")),
    Column("external_id", str, attrgetter("external_id")),
    Column("host", str, attrgetter("batch.host")),
    Column("mode", str, attrgetter("batch.mode")),
    Column("level", str, attrgetter("stored.level")),
    Column("problem", str, attrgetter("stored.problem")),
    Column("status", str, attrgetter("stored.status")),
    Column("reason", str, attrgetter("stored.reason")),
    Column("mean_ns", int, attrgetter("stored.mean_ns")),
    Column("min_ns", int, attrgetter("stored.min_ns")),
    Column("max_ns", int, attrgetter("stored.max_ns")),
    Column("std_ns", int, attrgetter("stored.std_ns")),
    Column("ci_low_ns", int, attrgetter("stored.ci_low_ns")),
    Column("ci_high_ns", int, attrgetter("stored.ci_high_ns")),
    Column("samples", int, attrgetter("stored.samples")),
    Column("hardware", str, attrgetter("stored.hardware")),
    Column("precision", str, attrgetter("stored.precision")),
    Column("commit", str, attrgetter("batch.commit")),
    Column("measured_commit", str, attrgetter("batch.measured_commit")),
    Column("measured_at", datetime, attrgetter("batch.measured_at")),
    Column("stale", bool, attrgetter("stored.stale")),
    Column("run_digest", str, attrgetter("stored.run_digest")),
    Column("comparison_key", str, attrgetter("stored.comparison_key")),
    Column("rank", int, attrgetter("rank")),
    Column("ranked_among", int, attrgetter("ranked_among")),
    Column("median_ns", int, attrgetter("stored.median_ns")),
    Column("family", str, attrgetter("stored.family")),
    Column("shapes", str, attrgetter("stored.shapes")),
    Column("run_name", str, attrgetter("stored.run_name")),
    Column("module_digest", str, attrgetter("stored.module_digest")),
    Column("environment_digest", str, attrgetter("stored.environment_digest")),
    Column("protocol_digest", str, attrgetter("stored.protocol_digest")),
    Column("observed_at", datetime, attrgetter("batch.timing_file.observed_at")),
    Column("root", str, attrgetter("batch.root")),
    Column("timed_commit", str, attrgetter("timed.commit")),
    Column("timed_by", str, attrgetter("timed.by")),
    Column("doubt", str, attrgetter("stored.doubt")),
    Column("current", bool, attrgetter("standing.current")),
    Column("measurement", str, attrgetter("measurement")),
    Column("problem_version", str, attrgetter("stored.problem_version")),
    Column("withdrawn", bool, attrgetter("standing.is_withdrawn")),
    Column("verdict", str, attrgetter("judged.verdict")),
    Column("cautions", str, attrgetter("cautions")),
    Column("recommended", bool, attrgetter("is_recommended")),
    Column("tf32_matmul", bool, attrgetter("stored.setup.tf32_matmul")),
    Column("tf32_convolution", bool, attrgetter("stored.setup.tf32_convolution")),
    Column("torch_version", str, attrgetter("stored.setup.torch_version")),
)
