"""Writes etl/transform/outputs.tsv from a commit of KernelBench. Run it with `just outputs`.

It runs KernelBench's modules, which kbetl itself never does.
"""

import argparse
import csv
import math
import sys
import warnings
from collections import Counter
from contextlib import closing
from pathlib import Path

import torch
from torch.utils.flop_counter import FlopCounterMode

from etl.core.problem_path import level_of, path_order
from etl.fetch.locate import Location, open_releases
from etl.transform.versions import module_version

TABLE = Path(__file__).parents[1] / "etl" / "transform" / "outputs.tsv"
# Level 4 downloads its models.
LEVELS = "level1", "level2", "level3"
DTYPES = {"float16": "fp16", "bfloat16": "bf16", "float32": "fp32", "float64": "fp64"}
PRODUCTS = torch.ops.aten.mm, torch.ops.aten.addmm, torch.ops.aten.bmm
SMALL_BATCH = 2
MOST_ELEMENTS = 2**26
ZERO = 1e-6


def tensors_in(value):
    """List the tensors that a model returned, alone or in a tuple."""
    if isinstance(value, torch.Tensor):
        return [value]
    return [tensor for item in value for tensor in tensors_in(item)]


def run_without_data(problem):
    """Run a problem on the meta device. Return its outputs, and its matrix products' operations."""
    with torch.device("meta"):
        model = problem["Model"](*problem["get_init_inputs"]())
        # cuDNN runs recurrent layers with TF32 by default, so the FP32 peak does not bound them.
        if any(isinstance(layer, torch.nn.RNNBase) for layer in model.modules()):
            return tensors_in(model(*problem["get_inputs"]())), 0
        with FlopCounterMode(display=False) as counter:
            outputs = tensors_in(model(*problem["get_inputs"]()))
    by_operator = counter.get_flop_counts().get("Global", {})
    return outputs, sum(by_operator.get(operator, 0) for operator in PRODUCTS)


def count_elements(outputs):
    """Count the elements of each dtype among some tensors."""
    elements = Counter()
    for tensor in outputs:
        dtype = str(tensor.dtype).removeprefix("torch.")
        elements[DTYPES.get(dtype, dtype)] += tensor.numel()
    return " ".join(f"{dtype}:{number}" for dtype, number in sorted(elements.items()))


def returns_zeros(problem):
    """Tell whether a problem returns only zeros for a small random batch on the CPU.

    Only a problem with one input of floats is tried, since its first dimension is its batch.
    """
    with torch.device("meta"):
        inputs = problem["get_inputs"]()
    if len(inputs) != 1 or not inputs[0].is_floating_point():
        return False
    shape = SMALL_BATCH, *inputs[0].shape[1:]
    if math.prod(shape) > MOST_ELEMENTS:
        return False
    torch.manual_seed(0)
    model = problem["Model"](*problem["get_init_inputs"]())
    for draw in (torch.rand, torch.randn):
        outputs = tensors_in(model(draw(shape, dtype=inputs[0].dtype)))
        if not all(each.is_floating_point() and each.abs().max() < ZERO for each in outputs):
            return False
    return True


def describe(path, code):
    """Make a problem's line of the table, or return None if it cannot run without data."""
    problem = {"__name__": "problem"}
    try:
        exec(code, problem)
        outputs, operations = run_without_data(problem)
    except (RuntimeError, NotImplementedError) as error:
        print(f"Left out {path}: {error}", file=sys.stderr)
        return None
    try:
        is_constant = returns_zeros(problem)
    except RuntimeError as error:
        print(f"Could not try {path} with a small batch: {error}", file=sys.stderr)
        is_constant = False
    constant = "yes" if is_constant else "no"
    return module_version(code), path, count_elements(outputs), constant, operations


def main():
    """Write a line for each problem of the commit."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clone", type=Path)
    parser.add_argument("ref")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_grad_enabled(False)
    # Checking a distribution's arguments needs their values, which the meta device lacks.
    torch.distributions.Distribution.set_default_validate_args(False)
    with closing(open_releases(Location(options.clone), print)) as releases:
        modules = releases.modules(releases.snapshot(releases.source.resolve(options.ref)))
    paths = sorted((path for path in modules if level_of(path) in LEVELS), key=path_order)
    lines = [describe(path, modules[path].data) for path in paths]
    with TABLE.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file, delimiter="\t", lineterminator="\n")
        table.writerow(["problem_version", "problem", "elements", "constant", "matmul_flops"])
        table.writerows(filter(None, lines))


if __name__ == "__main__":
    main()
