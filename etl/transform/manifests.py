"""Builds each manifest kind. The format fixes everything inside a `spec`, oddities included."""

from collections.abc import Iterable, Mapping
from functools import cache
from typing import NamedTuple

import orjson
from pydantic import ValidationError

from etl.core import modes
from etl.core.canonical import canonical, canonical_of_valid, sha256
from etl.core.models import Entry, Json, Problem
from etl.core.text import slug
from etl.transform import hardware, names, schema
from etl.transform.timings import interval, nanoseconds

API_VERSION = "kernelindex.dev/v1alpha1"
_MODELS = {model.__name__: model for model in schema.Manifest.__subclasses__()}


class Sealed(NamedTuple):
    """A validated manifest, as canonical JSON."""

    digest: str
    json: bytes


class Subject(NamedTuple):
    """A problem as its manifests name it."""

    file: str
    slug: str
    title: str
    family: str
    facts: Problem


class ManifestError(ValueError):
    """An entry cannot become a run. The message is its row's reason."""


def subject(level: str, file: str, facts: Problem) -> Subject:
    slug, title = names.problem_slug(level, file), names.problem_title(file)
    return Subject(file, slug, title, names.family(level, file), facts)


def project() -> Sealed:
    spec = {
        "name": "PyTorch",
        "kind": "library",
        "repository": "https://github.com/pytorch/pytorch",
        "host": {"kind": "github", "id": "pytorch/pytorch"},
    }
    return _seal("SoftwareProject", {"name": "pytorch", "title": "PyTorch"}, spec)


def operation(problem: Subject, uri: str) -> Sealed:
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
        spec["scalars"] = {
            name: {"dtype": "int32" if value == int(value) else "fp32", "value": value}
            for name, value in facts.scalars.items()
        }
    metadata = names.metadata(f"{problem.slug}-case", f"{problem.title} · KernelBench inputs")
    return _seal("WorkloadCase", metadata, spec, facts.scalars.values())


def implementation(problem: Subject, operation_digest: str, titled_mode: tuple[str, str]) -> Sealed:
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


def protocol(trials: int | None) -> Sealed:
    spec = {
        "harness": {
            "name": "KernelBench timing scripts",
            "repository": "https://github.com/ScalingIntelligence/KernelBench",
        },
        "measurement": {"timer": "cuda_events", "primaryStatistic": "mean"},
        "comparability": {
            "family": "kernelbench_baseline_timing",
            "notes": (
                f"Mean of {trials or 'an unstated number of'} timed forward passes (CUDA events, "
                "warm-up excluded) of the reference module on fixed inputs; the 95% interval is "
                "the mean's, from the reported standard deviation. The upstream JSON records no "
                "torch or CUDA version. Comparable only within one problem and one timing host."
            ),
        },
    }
    metadata = names.metadata("timing-v1", "KernelBench baseline timing")
    return _seal("BenchmarkProtocol", metadata, spec)


def environment(host: str, gpu: str, options: Mapping[str, str], *, mixed: bool) -> Sealed:
    software: Json = {}
    if "torch_version" in options:
        software["framework"] = {"name": "pytorch", "version": options["torch_version"]}
    if "cuda_version" in options:
        software["cudaToolkit"] = options["cuda_version"]
    metadata = names.metadata(
        slug(f"{host}-{gpu}" if mixed else host) or "host",
        f"KernelBench host · {gpu.removeprefix('NVIDIA ')} ({names.provider(host)})",
    )
    spec = {"hardware": hardware.profile(gpu), "software": software}
    return _seal("ExecutionEnvironment", metadata, spec)


def run_figures(entry: Entry) -> tuple[Json, dict[str, float]]:
    """The fields of a run's spec that follow from its entry, and the entry's own milliseconds."""
    latency: Json = {}
    metrics = {}
    for name, metric, value in (
        ("mean", "mean_ms", entry.mean),
        ("minimum", "min_ms", entry.min),
        ("maximum", "max_ms", entry.max),
        ("median", "median_ms", entry.median),
    ):
        if value is not None:
            latency[name], metrics[metric] = nanoseconds(value), value
    if confidence := interval(entry):
        latency["confidence95"] = confidence
    spec: Json = {"status": "passed", "timing": {"primaryStatistic": "mean", "latencyNs": latency}}
    if entry.trials:
        spec["timing"]["samples"] = entry.trials
    if entry.std is not None:
        std, metrics["std_ms"] = nanoseconds(entry.std), entry.std
        spec["measurements"] = [
            {"metric": "latency", "unit": "ns", "statistic": "std", "value": std}
        ]
    return spec, {name: int(ms) if ms.is_integer() else ms for name, ms in metrics.items()}


def run(metadata: Json, spec: Json) -> Sealed:
    return _seal("BenchmarkRun", metadata, spec, spec["sourceNative"]["metrics"].values())


def _seal(kind: str, metadata: Json, spec: Json, floats: Iterable[float] = ()) -> Sealed:
    try:
        _MODELS[kind].model_validate(
            {"apiVersion": API_VERSION, "kind": kind, "metadata": metadata, "spec": spec}
        )
    except ValidationError as error:
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"]))
        raise ManifestError(f"{kind} cannot hold {field}: {first['msg']}") from None
    # The spec is the costly part, so the digest and the manifest share one rendering of it.
    head, tail = _head(kind), b',"spec":' + canonical_of_valid(spec, floats) + b"}"
    about = orjson.dumps(metadata, option=orjson.OPT_SORT_KEYS)
    return Sealed(sha256(head + tail), b"".join((head, b',"metadata":', about, tail)))


@cache
def _head(kind: str) -> bytes:
    return canonical({"apiVersion": API_VERSION, "kind": kind}).removesuffix(b"}")
