"""Builds each manifest kind. The format fixes everything inside a `spec`, oddities included."""

from collections.abc import Collection
from typing import NamedTuple

from pydantic import ValidationError

from etl.core import modes
from etl.core.canonical import canonical_of_valid, manifest_digest
from etl.core.models import Entry, Json, Problem
from etl.core.setup import CUDA_EVENT, Setup
from etl.core.text import slug
from etl.transform import hardware, names, schema
from etl.transform.timings import interval, nanoseconds

API_VERSION = "kernelindex.dev/v1alpha1"


class Sealed(NamedTuple):
    """A validated manifest as canonical JSON, with its digest."""

    digest: str
    json: bytes


class Subject:
    """A problem, with the names that all of its manifests share."""

    def __init__(self, level: str, file: str, facts: Problem) -> None:
        self.file = file
        self.slug = slug(f"l{level.removeprefix('level')}-{file.removesuffix('.py')}")
        """`level1` and `7_Name.py` give `l1-7-name`."""
        self.title = names.problem_title(file)
        self.family = names.family(level, file)
        self.facts = facts


class ManifestError(ValueError):
    """A value that a manifest cannot hold. The message becomes the rejected row's reason."""


def project() -> Sealed:
    """Build the SoftwareProject manifest of PyTorch, which is the same for every run."""
    spec = {
        "name": "PyTorch",
        "kind": "library",
        "repository": "https://github.com/pytorch/pytorch",
        "host": {"kind": "github", "id": "pytorch/pytorch"},
    }
    return _seal("SoftwareProject", {"name": "pytorch", "title": "PyTorch"}, spec)


def operation(problem: Subject, uri: str) -> Sealed:
    """Build a problem's OperationSpec: its symbolic shapes, and its module at `uri`."""
    facts = problem.facts
    spec = {
        "family": problem.family,
        "axes": {axis: {"role": "variable", "type": "integer"} for axis in (*facts.axes, "out")},
        "inputs": [
            {"name": tensor.name, "tensor": {"shape": list(tensor.dims), "dtype": tensor.dtype}}
            for tensor in facts.inputs
        ],
        "outputs": [{"name": "out", "tensor": {"shape": ["out"], "dtype": "float"}}],
        "semantics": {"mutation": "none", "determinism": "unspecified"},
        "reference": {"language": "python", "artifact": {"uri": uri, "digest": facts.sha256}},
    }
    return _seal("OperationSpec", names.metadata(problem.slug, problem.title), spec)


def workload(problem: Subject, operation_digest: str, precision: str | None) -> Sealed:
    """Build a problem's WorkloadCase: its concrete shapes and scalars at one precision."""
    facts = problem.facts
    spec: Json = {
        "operationSpecDigest": operation_digest,
        "axes": facts.axes,
        "tensors": {
            tensor.name: {"shape": list(tensor.shape), "dtype": tensor.dtype_at(precision)}
            for tensor in facts.inputs
        },
        "correctness": {"comparator": "not_asserted"},
    }
    if facts.scalars:
        spec["scalars"] = {name: _scalar(value) for name, value in facts.scalars.items()}
    metadata = names.metadata(f"{problem.slug}-case", f"{problem.title} · KernelBench inputs")
    return _seal("WorkloadCase", metadata, spec, facts.scalars.values())


def implementation(problem: Subject, operation_digest: str, titled_mode: tuple[str, str]) -> Sealed:
    """Build the ImplementationRevision of a problem's module, for a mode and its title."""
    mode, mode_title = titled_mode
    spec = {
        "projectRevision": {},
        "operation": {"specDigest": operation_digest},
        "callable": {
            "language": "python",
            "symbol": "Model.forward",
            "interface": modes.interface(mode),
        },
        "support": {"hardwareArchitectures": [], "dtypes": []},
        "source": {
            "contentDigest": problem.facts.sha256,
            "fileName": problem.file,
            "sizeBytes": problem.facts.size,
        },
        "licensing": {"declared": "MIT", "concluded": "MIT"},
    }
    metadata: Json = names.metadata(f"{problem.slug}-{mode}", f"{problem.title} · {mode_title}")
    if mode == modes.EAGER:
        metadata["labels"] = {"role": "baseline"}
    return _seal("ImplementationRevision", metadata, spec)


def protocol(trials: int | None, setup: Setup, in_file: Setup) -> Sealed:
    """Build the BenchmarkProtocol of KernelBench's timing scripts.

    `in_file` is what the timing file itself states, which the note must not deny.
    """
    method = setup.timing_method or CUDA_EVENT
    timer, timer_name = ("cuda_events", "CUDA events") if method == CUDA_EVENT else (method, method)
    measurement: Json = {"timer": timer, "primaryStatistic": "mean"}
    if setup.warmup is not None:
        measurement["warmupIterations"] = setup.warmup
    notes = [
        f"Mean of {trials or 'an unstated number of'} timed forward passes ({timer_name}, warm-up "
        "excluded) of the reference module on fixed inputs; the 95% interval is the mean's, from "
        "the reported standard deviation."
    ]
    versions = {"torch": in_file.torch_version, "CUDA": in_file.cuda_version}
    unstated = [name for name, version in versions.items() if not version]
    if unstated:
        notes.append(f"The upstream JSON records no {' or '.join(unstated)} version.")
    # The schema has no field for TF32. In the note, a switch gives runs another comparison key.
    if setup.tf32_matmul:
        notes.append("TF32 was on for matrix products.")
    if setup.tf32_convolution is False:
        notes.append("TF32 was off for convolutions.")
    notes.append("Comparable only within one problem and one timing host.")
    spec = {
        "harness": {
            "name": "KernelBench timing scripts",
            "repository": "https://github.com/ScalingIntelligence/KernelBench",
        },
        "measurement": measurement,
        "comparability": {"family": "kernelbench_baseline_timing", "notes": " ".join(notes)},
    }
    metadata = names.metadata("timing-v1", "KernelBench baseline timing")
    return _seal("BenchmarkProtocol", metadata, spec)


def environment(host: str, gpu: str, setup: Setup, *, mixed: bool) -> Sealed:
    """Build the ExecutionEnvironment of a host's GPU.

    `mixed` says that the timing file names several GPUs. The manifest's name then includes the GPU.
    """
    software: Json = {}
    if setup.torch_version:
        software["framework"] = {"name": "pytorch", "version": setup.torch_version}
    if setup.cuda_version:
        software["cudaToolkit"] = setup.cuda_version
    if setup.cudnn_version:
        software["libraries"] = {"cudnn": setup.cudnn_version}
    if setup.driver_version:
        software["driver"] = setup.driver_version
    name = f"{host}-{gpu}" if mixed else host
    metadata = names.metadata(
        slug(name) or "host",
        f"KernelBench host · {gpu.removeprefix('NVIDIA ')} ({names.provider(host)})",
    )
    spec = {"hardware": hardware.profile(gpu), "software": software}
    return _seal("ExecutionEnvironment", metadata, spec)


def run_figures(entry: Entry) -> tuple[Json, dict[str, float]]:
    """Convert an entry's figures for its run.

    Returns the part of the run's spec that holds nanoseconds, and the entry's own milliseconds.
    """
    latency: Json = {}
    metrics = {}
    for statistic, metric, milliseconds in (
        ("mean", "mean_ms", entry.mean),
        ("minimum", "min_ms", entry.min),
        ("maximum", "max_ms", entry.max),
        ("median", "median_ms", entry.median),
    ):
        if milliseconds is not None:
            latency[statistic] = nanoseconds(milliseconds)
            metrics[metric] = _int_if_whole(milliseconds)
    confidence = interval(entry)
    if confidence:
        latency["confidence95"] = confidence
    timing: Json = {"primaryStatistic": "mean", "latencyNs": latency}
    if entry.trials:
        timing["samples"] = entry.trials
    spec: Json = {"status": "passed", "timing": timing}
    if entry.std is not None:
        spec["measurements"] = [
            {"metric": "latency", "unit": "ns", "statistic": "std", "value": nanoseconds(entry.std)}
        ]
        metrics["std_ms"] = _int_if_whole(entry.std)
    return spec, metrics


def run(metadata: Json, spec: Json) -> Sealed:
    """Build a BenchmarkRun from its finished metadata and spec."""
    return _seal("BenchmarkRun", metadata, spec, spec["sourceNative"]["metrics"].values())


def _scalar(value: float) -> Json:
    dtype = "int32" if value == int(value) else "fp32"
    return {"dtype": dtype, "value": value}


def _int_if_whole(value: float) -> float:
    """Turn 2.0 into 2, which keeps `canonical_of_valid` on its fast path."""
    return int(value) if value.is_integer() else value


def _seal(kind: str, metadata: Json, spec: Json, floats: Collection[float] = ()) -> Sealed:
    """Validate, serialise and hash a manifest. `floats` must hold every float of the spec."""
    manifest = {"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec}
    try:
        schema.model(kind).model_validate(manifest)
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(str(step) for step in first["loc"])
        raise ManifestError(f"{kind} cannot hold {field}: {first['msg']}") from None
    # Copied, since orjson's result keeps a larger buffer than it needs.
    data = bytes(memoryview(canonical_of_valid(manifest, floats)))
    return Sealed(manifest_digest(manifest, floats), data)
