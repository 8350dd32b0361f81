"""The arithmetic bound: matrix products cannot beat the GPU's FP32 peak on its own cores.

outputs.tsv has the operations of known versions. Of any other, only a plain product is recognised,
from its syntax tree.
"""

import ast
import math
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from etl.core.models import Blob, Problem
from etl.core.setup import HALF
from etl.reader.parsing import parse
from etl.transform.hardware import fp32_peak
from etl.transform.outputs import outputs_of

# Cards boost beyond their nominal clock.
_MOST_OF_PEAK = 1.2
_PRODUCTS = ("matmul", "bmm", "mm")

Shape = tuple[int, ...]


class Excess(NamedTuple):
    """A product's speed, and the GPU's FP32 peak that it is beyond, in TFLOPS."""

    tflops: float
    peak: float
    is_plain: bool
    """Whether the problem is one product and nothing else."""


class _Operand(NamedTuple):
    """A factor of the product: which input it is, and whether it is written with `.T`."""

    position: int
    is_transposed: bool


def beyond_fp32_peak(
    module: Blob, facts: Problem, version: str | None, gpu: str | None, ms: float
) -> Excess | None:
    """Tell whether a problem's matrix products, in fp32, cannot have finished in `ms`.

    Return None if its operations or the GPU's peak are unknown. The caller must know that no
    other precision was stated.
    """
    peak = fp32_peak(gpu)
    if peak is None or ms <= 0 or any(tensor.dtype in HALF for tensor in facts.inputs):
        return None
    possible = _MOST_OF_PEAK * peak * 1e9 * ms
    outputs = outputs_of(version)
    operations = outputs.matmul_flops if outputs else _plain_operations(module, facts)
    if operations <= possible:
        return None
    is_plain = _plain_operations(module, facts) > 0
    return Excess(tflops=operations / ms / 1e9, peak=peak, is_plain=is_plain)


def _plain_operations(module: Blob, facts: Problem) -> int:
    """Count the operations of a problem that only multiplies its two inputs, or else give 0."""
    if module.data is None or [tensor.dtype for tensor in facts.inputs] != ["fp32", "fp32"]:
        return 0
    operands = _operands(module.data)
    if operands is None:
        return 0
    shapes = []
    for operand in operands:
        shape = facts.inputs[operand.position].shape
        shapes.append(shape[::-1] if operand.is_transposed else shape)
    return _operations(*shapes)


def _operations(left: Shape, right: Shape) -> int:
    """Count 2·m·k·n for each matrix of the batch, or 0 if the shapes cannot be multiplied."""
    if len(left) == 1:
        left = (1, *left)
    if len(right) == 1:
        right = (*right, 1)
    *left_batch, m, k = left
    *right_batch, right_k, n = right
    batch = list(zip_longest(reversed(left_batch), reversed(right_batch), fillvalue=1))
    if k != right_k or any(a != b and 1 not in (a, b) for a, b in batch):
        return 0
    return 2 * m * k * n * math.prod(max(sizes) for sizes in batch)


@lru_cache(maxsize=64)
def _operands(source: bytes) -> list[_Operand] | None:
    """Find the two factors, if `Model.forward` only returns the product of its two inputs."""
    forward = _forward(parse(source))
    if forward is None:
        return None
    parameters = [parameter.arg for parameter in forward.args.args[1:]]
    if len(parameters) != 2:
        return None
    operands = []
    for factor in _returned_factors(forward):
        match factor:
            case ast.Name(name) if name in parameters:
                operands.append(_Operand(parameters.index(name), is_transposed=False))
            case ast.Attribute(ast.Name(name), "T") if name in parameters:
                operands.append(_Operand(parameters.index(name), is_transposed=True))
    if {operand.position for operand in operands} != {0, 1}:
        return None
    return operands


def _forward(tree: ast.Module) -> ast.FunctionDef | None:
    """Find `Model.forward`, unless a decorator may change what it does."""
    model = _last_definition(tree.body, "Model")
    if not isinstance(model, ast.ClassDef) or model.decorator_list:
        return None
    forward = _last_definition(model.body, "forward")
    if not isinstance(forward, ast.FunctionDef) or forward.decorator_list:
        return None
    return forward


def _last_definition(body: list[ast.stmt], name: str) -> ast.stmt | None:
    for statement in reversed(body):
        if isinstance(statement, ast.ClassDef | ast.FunctionDef) and statement.name == name:
            return statement
    return None


def _returned_factors(forward: ast.FunctionDef) -> list[ast.expr]:
    has_docstring = ast.get_docstring(forward, clean=False) is not None
    match forward.body[1:] if has_docstring else forward.body:
        case [ast.Return(ast.BinOp(left, ast.MatMult(), right))]:
            return [left, right]
        case [ast.Return(ast.Call(ast.Attribute(ast.Name("torch"), name), [left, right], []))]:
            return [left, right] if name in _PRODUCTS else []
    return []
