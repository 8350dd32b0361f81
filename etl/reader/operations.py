"""What PyTorch's operations do to a shape and a dtype."""

import math
from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

from etl.reader import shapes
from etl.reader.shapes import axis, dtype_name, elementwise, floating
from etl.reader.values import Dtype, Tensor, Unfollowed, Unknown, Value, integer, kind_of, tensor


def same(x: Tensor, *_: Value, **options: Value) -> Tensor:
    return x.like(dtype=dtype_name(options.get("dtype"), x.dtype))


def itself(x: Tensor, *_: Value, **__: Value) -> Tensor:
    """These may return the very same tensor, so a later change in place must reach both names."""
    return x


def to_float(x: Tensor, *_: Value, **options: Value) -> Tensor:
    return x.like(dtype=dtype_name(options.get("dtype"), floating(x.dtype)))


def softmax(x: Tensor, dim: Value = None, dtype: Value = None) -> Tensor:
    return x.like(dtype=dtype_name(dtype, x.dtype))


def cast(dtype: str, x: Tensor, **_: Value) -> Tensor:
    return x if dtype == x.dtype else x.like(dtype=dtype)


def convert(x: Tensor, *targets: Value, dtype: Value = None, **_: Value) -> Tensor:
    for target in targets[:2]:
        if isinstance(target, Tensor):
            dtype = Dtype(target.dtype)
        elif target is not None and kind_of(target) not in (str, int, bool):
            dtype = target
    return cast(dtype_name(dtype, x.dtype), x)


def clamp(x: Tensor, min: Value = None, max: Value = None) -> Tensor:
    return elementwise(x, *(bound for bound in (min, max) if bound is not None))


def arithmetic(x: Value, other: Value, *, alpha: Value = 1) -> Tensor:
    return elementwise(x, other)


def divide(x: Value, other: Value, *, rounding_mode: Value = None) -> Tensor:
    result = elementwise(x, other)
    return result.like(dtype=floating(result.dtype)) if rounding_mode is None else result


def compare(x: Value, other: Value) -> Tensor:
    return elementwise(x, other).like(dtype="bool")


def where(condition: Tensor, input: Value, other: Value) -> Tensor:
    return elementwise(input, other, condition).like(dtype=shapes.promote([input, other]))


def reshape(x: Tensor, *dims: Value, shape: Value = None, size: Value = None) -> Tensor:
    return x.like(shapes.reshaped(x.shape, shapes.size(dims or [size if shape is None else shape])))


def flatten(x: Tensor, start_dim: Value = 0, end_dim: Value = -1) -> Tensor:
    start, end = axis(start_dim, len(x.shape)), axis(end_dim, len(x.shape))
    if start > end:
        raise Unfollowed("flattens backwards")
    merged = x.shape[start] if x.shape and start == end else math.prod(x.shape[start : end + 1])
    return x.like((*x.shape[:start], merged, *x.shape[end + 1 :]))


def unsqueeze(x: Tensor, dim: Value) -> Tensor:
    at = axis(dim, len(x.shape) + 1)
    return x.like((*x.shape[:at], 1, *x.shape[at:]))


def _axes(x: Tensor, dim: Value) -> set[int]:
    chosen = {axis(each, len(x.shape)) for each in shapes.size([] if dim is None else [dim])}
    return chosen or set(range(len(x.shape)))


def squeeze(x: Tensor, dim: Value = None) -> Tensor:
    chosen = _axes(x, dim)
    return x.like(tuple(size for at, size in enumerate(x.shape) if size != 1 or at not in chosen))


def permute(x: Tensor, *order: Value, dims: Value = None) -> Tensor:
    picked = [axis(dim, len(x.shape)) for dim in shapes.size(order or [dims])]
    if sorted(picked) != list(range(len(x.shape))):
        raise Unfollowed("does not name each dim once")
    return x.like(tuple(x.shape[at] for at in picked))


def transpose(x: Tensor, dim0: Value, dim1: Value) -> Tensor:
    dims, a, b = list(x.shape), axis(dim0, len(x.shape)), axis(dim1, len(x.shape))
    dims[a], dims[b] = dims[b], dims[a]
    return x.like(tuple(dims))


def _padded(x: Tensor, sizes: tuple[Value, ...]) -> list[tuple[int, int]]:
    wanted = shapes.size(sizes)
    return list(zip((1,) * (len(wanted) - len(x.shape)) + x.shape, wanted, strict=True))


def expand(x: Tensor, *sizes: Value) -> Tensor:
    pairs = _padded(x, sizes)
    if any(old != 1 and new not in (old, -1) for old, new in pairs):
        raise Unfollowed("expands a dim that is not 1")
    return x.like(tuple(old if new == -1 else new for old, new in pairs))


def repeat(x: Tensor, *sizes: Value) -> Tensor:
    pairs = _padded(x, sizes)
    return x.like(tuple(old if n == 1 else n if old == 1 else old * n for old, n in pairs))


def reduced(
    result: Callable[[str], str],
    x: Tensor,
    dim: Value = None,
    keepdim: Value = False,
    *,
    dtype: Value = None,
) -> Tensor:
    chosen = _axes(x, dim)
    dims = [1 if at in chosen else n for at, n in enumerate(x.shape) if keepdim or at not in chosen]
    return x.like(tuple(dims), dtype_name(dtype, result(x.dtype)))


def summed(dtype: str) -> str:
    return dtype if shapes.is_float(dtype) else "int64"


def cumulative(x: Tensor, dim: Value, *, dtype: Value = None) -> Tensor:
    return x.like(dtype=dtype_name(dtype, summed(x.dtype)))


def norm(x: Tensor, p: Value = 2, dim: Value = None, keepdim: Value = False) -> Tensor:
    return reduced(floating, x, dim, keepdim)


class Ranked(NamedTuple):
    values: Tensor
    indices: Tensor


def ranked(values: Tensor) -> Ranked:
    return Ranked(values, values.like(dtype="int64"))


def extreme(x: Tensor, dim: Value = None, keepdim: Value = False) -> Tensor | Ranked:
    if isinstance(dim, Tensor):
        return elementwise(x, dim)
    return x.like(()) if dim is None else ranked(reduced(str, x, dim, keepdim))


def deviation(
    x: Tensor, dim: Value = None, unbiased: Value = True, keepdim: Value = False, **_: Value
) -> Tensor:
    return reduced(str, x, dim, keepdim)


def _resized(x: Tensor, dim: Value, resize: Callable[[int], int]) -> Tensor:
    at = axis(dim, len(x.shape))
    return x.like((*x.shape[:at], resize(x.shape[at]), *x.shape[at + 1 :]))


def topk(x: Tensor, k: Value, dim: Value = -1, *_: Value, **__: Value) -> Ranked:
    return ranked(_resized(x, dim, lambda _: integer(k)))


def repeat_interleave(x: Tensor, repeats: Value, dim: Value = None) -> Tensor:
    whole, along = (flatten(x), 0) if dim is None else (x, dim)
    return _resized(whole, along, lambda n: n * integer(repeats))


def pad(x: Tensor, pad: Value, mode: Value = "constant", value: Value = None) -> Tensor:
    amounts, dims = shapes.size([pad]), list(x.shape)
    for at, (before, after) in enumerate(zip(amounts[::2], amounts[1::2], strict=True), 1):
        if before + after:
            dims[-at] += before + after
    return x.like(tuple(dims))


def diag(x: Tensor) -> Tensor:
    return x.like(x.shape * 2 if len(x.shape) == 1 else (min(x.shape),))


def matmul(x: Value, other: Value) -> Tensor:
    a, b = tensor(x).shape, tensor(other).shape
    if a[-1] != b[-2 if len(b) > 1 else 0] or x.dtype != other.dtype:
        raise Unfollowed("multiplies matrices that do not fit")
    columns = b[-1:] if len(b) > 1 else ()
    return tensor(x).like((*shapes.broadcast(a[:-2], b[:-2]), *a[-2:-1], *columns))


def one_hot(x: Tensor, num_classes: Value) -> Tensor:
    return x.like((*x.shape, integer(num_classes)), "int64")


def size_of(x: Tensor, dim: Value = None) -> Value:
    return x.shape if dim is None else x.shape[integer(dim)]


def item(x: Tensor) -> Unknown:
    kind = float if shapes.is_float(x.dtype) else bool if x.dtype == "bool" else int
    return Unknown(None, "is a tensor's value", kind)


def cat(tensors: Value, dim: Value = 0) -> Tensor:
    parts = [tensor(part) for part in tensors]
    at = axis(dim, len(parts[0].shape))
    if len({(part.shape[:at], part.shape[at + 1 :]) for part in parts}) > 1:
        raise Unfollowed("joins tensors that do not fit")
    dims = list(parts[0].shape)
    dims[at] = sum(part.shape[at] for part in parts)
    return parts[0].like(tuple(dims), reduce(shapes.wider, (part.dtype for part in parts)))


def stack(tensors: Value, dim: Value = 0) -> Tensor:
    return cat([unsqueeze(tensor(part), dim) for part in tensors], dim)
