"""The seven manifest kinds as strict models: the part of kernelindex.dev/v1alpha1 that we write.

Nested parts are TypedDicts, so a manifest is validated as the plain dict that is then hashed,
with no instances to build and dump.
"""

from typing import Annotated, Literal, NotRequired

from pydantic import BaseModel, ConfigDict, StringConstraints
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
    name: Slug
    title: Text200
    labels: NotRequired[dict[Token, Text200]]


class Manifest(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    apiVersion: Literal["kernelindex.dev/v1alpha1"]
    metadata: Metadata


class ProjectHost(TypedDict):
    kind: Literal["github"]
    id: Text200


class ProjectSpec(TypedDict):
    name: Text200
    kind: Literal["library"]
    repository: Uri
    host: ProjectHost


class SoftwareProject(Manifest):
    kind: Literal["SoftwareProject"]
    spec: ProjectSpec


class Axis(TypedDict):
    role: Literal["variable"]
    type: Literal["integer"]


class SymbolicTensor(TypedDict):
    shape: Annotated[list[Natural | Token], Bounds(min_length=1)]
    dtype: Token


class Port(TypedDict):
    name: Token
    tensor: SymbolicTensor


class Semantics(TypedDict):
    mutation: Literal["none"]
    determinism: Literal["unspecified"]


class Artifact(TypedDict):
    uri: Uri
    digest: Digest


class Reference(TypedDict):
    language: Literal["python"]
    artifact: Artifact


class Operation(TypedDict):
    family: Slug
    axes: dict[Token, Axis]
    inputs: Annotated[list[Port], Bounds(min_length=1)]
    outputs: Annotated[list[Port], Bounds(min_length=1)]
    semantics: Semantics
    reference: Reference


class OperationSpec(Manifest):
    kind: Literal["OperationSpec"]
    spec: Operation


class ConcreteTensor(TypedDict):
    shape: Annotated[list[Natural], Bounds(min_length=1)]
    dtype: Token


class Scalar(TypedDict):
    dtype: Literal["int32", "fp32"]
    value: float


class Correctness(TypedDict):
    comparator: Literal["not_asserted"]


class Workload(TypedDict):
    operationSpecDigest: Digest
    axes: dict[Token, Natural]
    tensors: dict[Token, ConcreteTensor]
    scalars: NotRequired[dict[Token, Scalar]]
    correctness: Correctness


class WorkloadCase(Manifest):
    kind: Literal["WorkloadCase"]
    spec: Workload


class Empty(TypedDict):
    pass


class OperationLink(TypedDict):
    specDigest: Digest


class EntryPoint(TypedDict):
    language: Literal["python"]
    symbol: Text200
    interface: Token


class Support(TypedDict):
    hardwareArchitectures: list[Token]
    dtypes: list[Token]


class SourceFile(TypedDict):
    contentDigest: Digest
    fileName: Text200
    sizeBytes: Positive


class Licensing(TypedDict):
    declared: Text200
    concluded: Text200


class Implementation(TypedDict):
    projectRevision: Empty
    operation: OperationLink
    callable: EntryPoint
    support: Support
    source: SourceFile
    licensing: Licensing


class ImplementationRevision(Manifest):
    kind: Literal["ImplementationRevision"]
    spec: Implementation


class Harness(TypedDict):
    name: Text200
    repository: Uri


class Method(TypedDict):
    timer: Token
    primaryStatistic: Literal["mean"]


class Comparability(TypedDict):
    family: Token
    notes: Text500


class Protocol(TypedDict):
    harness: Harness
    measurement: Method
    comparability: Comparability


class BenchmarkProtocol(Manifest):
    kind: Literal["BenchmarkProtocol"]
    spec: Protocol


class Hardware(TypedDict):
    vendor: Token
    product: Text200
    architecture: Token
    formFactor: NotRequired[Text100]


class Framework(TypedDict):
    name: Token
    version: Text100


class Software(TypedDict, total=False):
    framework: Framework
    cudaToolkit: Text100


class Environment(TypedDict):
    hardware: Hardware
    software: Software


class ExecutionEnvironment(Manifest):
    kind: Literal["ExecutionEnvironment"]
    spec: Environment


class Latency(TypedDict):
    mean: Natural
    minimum: NotRequired[Natural]
    maximum: NotRequired[Natural]
    median: NotRequired[Natural]
    confidence95: NotRequired[tuple[Natural, Natural]]


class Timing(TypedDict):
    primaryStatistic: Literal["mean"]
    samples: NotRequired[Positive]
    latencyNs: Latency


class Measurement(TypedDict):
    metric: Literal["latency"]
    unit: Literal["ns"]
    statistic: Literal["std"]
    value: Natural


class SourceNative(TypedDict):
    source: Slug
    benchmark: Text200
    externalId: Text500
    metrics: dict[Token, float]


class Run(TypedDict):
    status: Literal["passed"]
    implementationDigest: Digest
    workloadDigest: Digest
    protocolDigest: Digest
    environmentDigest: Digest
    timing: Timing
    measurements: NotRequired[list[Measurement]]
    sourceNative: SourceNative
    observedAt: Instant


class BenchmarkRun(Manifest):
    kind: Literal["BenchmarkRun"]
    spec: Run
