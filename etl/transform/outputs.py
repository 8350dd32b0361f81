"""What problems return and compute, which only running them shows. See `just outputs`."""

import csv
from functools import cache
from typing import NamedTuple

from etl.core.models import Input, Problem
from etl.core.packaged import packaged
from etl.transform.evidence import memory_bound_ms


class Outputs(NamedTuple):
    """What one version of a problem returns."""

    tensors: tuple[Input, ...]
    """A flat tensor for each dtype, with as many elements as the problem returns of that."""
    is_constant: bool
    """Whether they are zeros, whatever the input."""
    matmul_flops: int = 0
    """The operations of its matrix products. Recurrent networks, which may use TF32, count none."""


def outputs_of(version: str | None) -> Outputs | None:
    """Look up a `problem_version`."""
    return _outputs_by_version().get(version or "")


def is_constant(version: str | None) -> bool:
    """Tell whether a version of a problem is known to return only zeros."""
    outputs = outputs_of(version)
    return outputs is not None and outputs.is_constant


def least_ms(facts: Problem, version: str | None, gpu: str | None, precision: str | None) -> float:
    """Compute the milliseconds to read the inputs and, if they are known, to write the outputs."""
    outputs = outputs_of(version)
    moved = facts._replace(inputs=facts.inputs + (outputs.tensors if outputs else ()))
    return memory_bound_ms(moved, gpu, precision)


@cache
def _outputs_by_version() -> dict[str, Outputs]:
    lines = packaged("transform/outputs.tsv").read_text(encoding="utf-8").splitlines()
    outputs = {}
    for line in csv.DictReader(lines, delimiter="\t"):
        counts = (each.split(":") for each in line["elements"].split())
        tensors = tuple(Input("out", (), (int(number),), dtype) for dtype, number in counts)
        is_constant, operations = line["constant"] == "yes", int(line["matmul_flops"])
        outputs[line["problem_version"]] = Outputs(tensors, is_constant, operations)
    return outputs
