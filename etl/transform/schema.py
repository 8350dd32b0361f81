"""The seven manifest kinds as strict models: the part of kernelindex.dev/v1alpha1 that we write.

Nested parts are TypedDicts, so a manifest is validated as the plain dict that is then hashed,
with no instances to build and dump. Each kind's spec is named after the kind.
"""

from functools import cache
from typing import Annotated, Any, Literal, NotRequired

from pydantic import BaseModel, ConfigDict, StringConstraints, create_model
from pydantic import Field as Bounds
from typing_extensions import TypedDict

from etl.core.limits import EXACT_INTEGER

Digest = Annotated[str, StringConstraints(pattern=r"^sha256:[0-9a-f]{64}$")]
Token = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9_]*$")]
Slug = Annotated[str, StringConstraints(pattern=r"^[a-z0-9][a-z0-9-]*$", max_length=100)]
Instant = Annotated[
    str, StringConstraints(pattern=r"^[0-9]{4}(-[0-9]{2}){2}T[0-9]{2}(:[0-9]{2}){2}\.[0-9]{3}Z$")
]
Text100 = Annotated[str, StringConstraints(max_length=100)]
Text200 = Annotated[str, StringConstraints(max_length=200)]
Text500 = Annotated[str, StringConstraints(max_length=500)]
Uri = Annotated[str, StringConstraints(max_length=2000)]
Natural = Annotated[int, Bounds(ge=0, le=EXACT_INTEGER)]
Positive = Annotated[int, Bounds(gt=0, le=EXACT_INTEGER)]


class Metadata(TypedDict):
    """A manifest's name, title and labels, which are no part of its digest."""

    name: Slug
    title: Text200
    labels: NotRequired[dict[Token, Text200]]


class Manifest(BaseModel):
    """The fields that all seven kinds share."""

    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)

    apiVersion: Literal["kernelindex.dev/v1alpha1"]
    metadata: Metadata


class ProjectHost(TypedDict):
    """The site that hosts a project, and the project's name there."""

    kind: Literal["github"]
    id: Text200


class SoftwareProject(TypedDict):
    """The spec of the library that was timed, which is always PyTorch."""

    name: Text200
    kind: Literal["library"]
    repository: Uri
    host: ProjectHost


class Axis(TypedDict):
    """A named size of an operation, whose value a workload gives."""

    role: Literal["variable"]
    type: Literal["integer"]


class SymbolicTensor(TypedDict):
    """A tensor whose dims are numbers or the names of axes."""

    shape: Annotated[list[Natural | Token], Bounds(min_length=1)]
    dtype: Token


class Port(TypedDict):
    """A named input or output of an operation."""

    name: Token
    tensor: SymbolicTensor


class Semantics(TypedDict):
    """The claims about whether an operation changes its inputs and repeats its results."""

    mutation: Literal["none"]
    determinism: Literal["unspecified"]


class Artifact(TypedDict):
    """The address of a problem's module, and the digest of its bytes."""

    uri: Uri
    digest: Digest


class Reference(TypedDict):
    """The code that defines an operation."""

    language: Literal["python"]
    artifact: Artifact


class OperationSpec(TypedDict):
    """The spec of what a problem computes, with its sizes as named axes."""

    family: Slug
    axes: dict[Token, Axis]
    inputs: Annotated[list[Port], Bounds(min_length=1)]
    outputs: Annotated[list[Port], Bounds(min_length=1)]
    semantics: Semantics
    reference: Reference


class ConcreteTensor(TypedDict):
    """A tensor whose dims are all numbers."""

    shape: Annotated[list[Natural], Bounds(min_length=1)]
    dtype: Token


class Scalar(TypedDict):
    """A number that a problem takes beside its tensors."""

    dtype: Literal["int32", "fp32"]
    value: float


class Correctness(TypedDict):
    """The check of a run's outputs. Timing files state none."""

    comparator: Literal["not_asserted"]


class WorkloadCase(TypedDict):
    """The spec of the sizes and dtypes that an operation was timed on."""

    operationSpecDigest: Digest
    axes: dict[Token, Natural]
    tensors: dict[Token, ConcreteTensor]
    scalars: NotRequired[dict[Token, Scalar]]
    correctness: Correctness


class Empty(TypedDict):
    """An object that the format requires, and for which timing files give no values."""


class OperationLink(TypedDict):
    """The digest of the operation that an implementation computes."""

    specDigest: Digest


class EntryPoint(TypedDict):
    """The function that was timed. `interface` holds the mode."""

    language: Literal["python"]
    symbol: Text200
    interface: Token


class Support(TypedDict):
    """The architectures and dtypes that an implementation claims. kbetl claims none."""

    hardwareArchitectures: list[Token]
    dtypes: list[Token]


class SourceFile(TypedDict):
    """The digest, name and size of a problem's module."""

    contentDigest: Digest
    fileName: Text200
    sizeBytes: Positive


class Licensing(TypedDict):
    """The licence of a module, as SPDX identifiers."""

    declared: Text200
    concluded: Text200


class ImplementationRevision(TypedDict):
    """The spec of a problem's module in one mode, such as eager."""

    projectRevision: Empty
    operation: OperationLink
    callable: EntryPoint
    support: Support
    source: SourceFile
    licensing: Licensing


class Harness(TypedDict):
    """The scripts that took the timings."""

    name: Text200
    repository: Uri


class Method(TypedDict):
    """The timer, and the statistic that runs are ranked by."""

    timer: Token
    warmupIterations: NotRequired[Natural]
    primaryStatistic: Literal["mean"]


class Comparability(TypedDict):
    """A protocol's family, and a note on which of its runs may be compared."""

    family: Token
    notes: Annotated[str, StringConstraints(max_length=1000)]


class BenchmarkProtocol(TypedDict):
    """The spec of how timings were taken. Each setup and number of trials has its own."""

    harness: Harness
    measurement: Method
    comparability: Comparability


class Hardware(TypedDict):
    """A GPU, as `hardware.profile` describes it."""

    vendor: Token
    product: Text200
    architecture: Token
    formFactor: NotRequired[Text100]


class Framework(TypedDict):
    """The version of PyTorch that took the timings."""

    name: Token
    version: Text100


class Software(TypedDict, total=False):
    """The versions of PyTorch and of what it ran on, where they are stated."""

    framework: Framework
    cudaToolkit: Text100
    libraries: dict[Token, Text100]
    driver: Text100


class ExecutionEnvironment(TypedDict):
    """The spec of the GPU and software that a run used."""

    hardware: Hardware
    software: Software


class Latency(TypedDict):
    """The statistics of a run's trials, in nanoseconds."""

    mean: Natural
    minimum: NotRequired[Natural]
    maximum: NotRequired[Natural]
    median: NotRequired[Natural]
    confidence95: NotRequired[tuple[Natural, Natural]]


class Timing(TypedDict):
    """A run's latency, and its number of trials."""

    primaryStatistic: Literal["mean"]
    samples: NotRequired[Positive]
    latencyNs: Latency


class Measurement(TypedDict):
    """The standard deviation of a run's trials, for which `Latency` has no field."""

    metric: Literal["latency"]
    unit: Literal["ns"]
    statistic: Literal["std"]
    value: Natural


class SourceNative(TypedDict):
    """An entry's place in its timing file, and its figures in milliseconds."""

    source: Slug
    benchmark: Text200
    externalId: Text500
    metrics: dict[Token, float]


class BenchmarkRun(TypedDict):
    """The spec of one passed entry: its figures, and the digests of what it timed."""

    status: Literal["passed"]
    implementationDigest: Digest
    workloadDigest: Digest
    protocolDigest: Digest
    environmentDigest: Digest
    timing: Timing
    measurements: NotRequired[list[Measurement]]
    sourceNative: SourceNative
    observedAt: Instant


_SPECS = (
    SoftwareProject,
    OperationSpec,
    WorkloadCase,
    ImplementationRevision,
    BenchmarkProtocol,
    ExecutionEnvironment,
    BenchmarkRun,
)


@cache
def model(kind: str) -> type[Manifest]:
    """Make the model of one kind of manifest."""
    spec = next(spec for spec in _SPECS if spec.__name__ == kind)
    fields: dict[str, Any] = {"kind": Literal[kind], "spec": spec}
    return create_model(kind, __base__=Manifest, **fields)
