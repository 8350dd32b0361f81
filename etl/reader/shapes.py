"""PyTorch's rules for sizes, broadcasting, type promotion and indexing."""

import math
from collections.abc import Sequence
from itertools import zip_longest

from etl.core import limits
from etl.core.models import FLOATS
from etl.reader.values import (
    Dtype,
    NumPyScalar,
    OverLimit,
    Range,
    Tensor,
    Unfollowed,
    Value,
    integer,
    kind_of,
    known,
)

Shape = tuple[int, ...]

DEFAULT = "default"
"""Stands for torch's default float type until the evaluator, which tracks it, fills it in."""

DTYPES = {
    "float16": "fp16",
    "half": "fp16",
    "bfloat16": "bf16",
    "float32": "fp32",
    "float": "fp32",
    "float64": "fp64",
    "double": "fp64",
    "int32": "int32",
    "int": "int32",
    "int64": "int64",
    "long": "int64",
    "bool": "bool",
    "uint8": "uint8",
    "int8": "int8",
    "int16": "int16",
    "short": "int16",
}
_WIDTH = ("bool", "uint8", "int8", "int16", "int32", "int64", "fp16", "bf16", "fp32", "fp64")
_NEITHER_HOLDS_BOTH = {("bf16", "fp16"): "fp32", ("int8", "uint8"): "int16"}
_OF_PYTHON: dict[type | None, str] = {bool: "bool", int: "int64", float: DEFAULT}
_MOST_DIMS = 64


def checked(result: Tensor) -> Tensor:
    if len(result.shape) > _MOST_DIMS or any(dim > limits.EXACT_INTEGER for dim in result.shape):
        raise OverLimit("has a size that JSON cannot hold exactly, or over 64 dims")
    if any(dim < 0 for dim in result.shape):
        raise Unfollowed("has a negative size")
    return result


def size(arguments: Sequence[Value]) -> Shape:
    """Dims given one by one, or as one sequence."""
    if len(arguments) == 1 and isinstance(arguments[0], tuple | list):
        arguments = arguments[0]
    if len(arguments) > _MOST_DIMS:
        raise OverLimit("has over 64 dims")
    return tuple(map(integer, arguments))


def dtype_name(value: Value, otherwise: str) -> str:
    if value is None:
        return otherwise
    if isinstance(value, Dtype):
        return str(value)
    builtin = {"builtins.float": "fp64", "builtins.int": "int64", "builtins.bool": "bool"}
    path = getattr(value, "path", "")
    if path in builtin:
        return builtin[path]
    if not path.startswith("torch."):
        known(value)
    raise Unfollowed("needs a dtype that kbetl knows")


def is_float(dtype: str) -> bool:
    return dtype in FLOATS or dtype == DEFAULT


def floating(dtype: str) -> str:
    return dtype if is_float(dtype) else DEFAULT


def scalar_dtype(value: Value) -> str:
    if kind_of(value) not in _OF_PYTHON:
        if isinstance(known(value), NumPyScalar):
            value.refuse()
        raise Unfollowed("needs a number or a tensor")
    return _OF_PYTHON[kind_of(value)]


def wider(a: str, b: str) -> str:
    if DEFAULT in (a, b):
        return DEFAULT
    return _NEITHER_HOLDS_BOTH.get((min(a, b), max(a, b))) or max(a, b, key=_WIDTH.index)


def promote(operands: Sequence[Value]) -> str:
    """Tensors outrank 0-d tensors, and those numbers, unless the lesser is of a higher category."""
    ranks: dict[int, str] = {}
    for operand in operands:
        if isinstance(operand, Tensor):
            rank, dtype = 0 if operand.shape else 1, operand.dtype
        else:
            rank, dtype = 2, scalar_dtype(operand)
        ranks[rank] = wider(ranks.get(rank, dtype), dtype)
    return max((ranks[rank] for rank in sorted(ranks)), key=lambda d: (is_float(d), d != "bool"))


def broadcast(a: Shape, b: Shape) -> Shape:
    dims = []
    for left, right in zip_longest(reversed(a), reversed(b)):
        if None not in (left, right) and left != right and 1 not in (left, right):
            raise Unfollowed(f"cannot broadcast {left} against {right}")
        dims.append(right if left is None or (left == 1 and right not in (None, 1)) else left)
    return tuple(reversed(dims))


def elementwise(*operands: Value) -> Tensor:
    """The result continues the first operand that has its whole shape."""
    dtype = promote(operands)
    tensors = [operand for operand in operands if isinstance(operand, Tensor)]
    shape: Shape = ()
    for each in tensors:
        shape = broadcast(shape, each.shape)
    main = next((each for each in tensors if each.shape == shape), None)
    return Tensor(shape, dtype, tensors[0].site) if main is None else main.like(dtype=dtype)


def axis(dim: Value, rank: int) -> int:
    if not -max(rank, 1) <= integer(dim) < max(rank, 1):
        raise Unfollowed(f"has no dim {dim}")
    return integer(dim) % max(rank, 1)


def reshaped(shape: Shape, wanted: Shape) -> Shape:
    total, rest = math.prod(shape), math.prod(dim for dim in wanted if dim != -1)
    if wanted.count(-1) == 1 and rest:
        wanted = tuple(total // rest if dim == -1 else dim for dim in wanted)
    if math.prod(wanted) != total:
        raise Unfollowed("changes the number of elements")
    return wanted


def indexed(x: Tensor, index: Value) -> Tensor:
    """Integers, slices, None and `...`. What a mask selects depends on its values."""
    if isinstance(index, Range):
        raise Unfollowed("uses a range as a list")
    items = list(index) if isinstance(index, tuple) else [index]
    used = sum(item is not None and item is not ... for item in items)
    if used > len(x.shape) or sum(item is ... for item in items) > 1:
        raise Unfollowed("has too many indices")
    left, dims = list(x.shape), []
    for item in items:
        if item is None:
            dims.append(1)
        elif item is ...:
            dims += [left.pop(0) for _ in range(len(x.shape) - used)]
        elif isinstance(item, slice):
            if item.step is not None and integer(item.step) < 1:
                raise Unfollowed("slices a tensor backwards")
            dim = left.pop(0)
            length = len(range(dim)[item])
            dims.append(dim if item.start is item.stop is item.step is None else length)
        elif isinstance(item, Tensor) and len(items) == 1 and item.dtype in ("int32", "int64"):
            left[:1] = item.shape
        elif isinstance(item, Tensor):
            raise Unfollowed("selects by a tensor's values")
        elif not -left[0] <= integer(item) < left.pop(0):
            raise Unfollowed("indexes beyond the tensor")
    return x.like((*dims, *left))
