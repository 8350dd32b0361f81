"""What PyTorch's operations do to a shape and a dtype."""

import math
from collections.abc import Callable
from functools import partial, reduce

from etl.transform.reader import shapes
from etl.transform.reader.shapes import DTYPES, axis, dtype_name, elementwise, floating
from etl.transform.reader.values import (
    Dtype,
    Tensor,
    Unfollowed,
    Unknown,
    Value,
    integer,
    kind_of,
    tensor,
)

Operation = Callable[..., Value]


def _same(x: Tensor, *_: Value, **options: Value) -> Tensor:
    return x.like(dtype=dtype_name(options.get("dtype"), x.dtype))


def _itself(x: Tensor, *_: Value, **__: Value) -> Tensor:
    """These may return the very same tensor, so a later change in place must reach both names."""
    return x


def _to_float(x: Tensor, *_: Value, **options: Value) -> Tensor:
    return x.like(dtype=dtype_name(options.get("dtype"), floating(x.dtype)))


def _softmax(x: Tensor, dim: Value = None, dtype: Value = None) -> Tensor:
    return x.like(dtype=dtype_name(dtype, x.dtype))


def _cast(dtype: str, x: Tensor, **_: Value) -> Tensor:
    return x if dtype == x.dtype else x.like(dtype=dtype)


def _to(x: Tensor, *targets: Value, dtype: Value = None, **_: Value) -> Tensor:
    for target in targets[:2]:
        if isinstance(target, Tensor):
            dtype = Dtype(target.dtype)
        elif target is not None and kind_of(target) not in (str, int, bool):
            dtype = target
    return _cast(dtype_name(dtype, x.dtype), x)


def _clamp(x: Tensor, min: Value = None, max: Value = None) -> Tensor:
    return elementwise(x, *(bound for bound in (min, max) if bound is not None))


def _arithmetic(x: Tensor, other: Value, *, alpha: Value = 1) -> Tensor:
    return elementwise(x, other)


def divide(x: Value, other: Value, *, rounding_mode: Value = None) -> Tensor:
    result = elementwise(x, other)
    return result.like(dtype=floating(result.dtype)) if rounding_mode is None else result


def compare(x: Value, other: Value) -> Tensor:
    return elementwise(x, other).like(dtype="bool")


def _where(condition: Tensor, input: Value, other: Value) -> Tensor:
    return elementwise(input, other, condition).like(dtype=shapes.promote([input, other]))


def _reshape(x: Tensor, *dims: Value, shape: Value = None, size: Value = None) -> Tensor:
    return x.like(shapes.reshaped(x.shape, shapes.size(dims or [size if shape is None else shape])))


def _flatten(x: Tensor, start_dim: Value = 0, end_dim: Value = -1) -> Tensor:
    start, end = axis(start_dim, len(x.shape)), axis(end_dim, len(x.shape))
    if start > end:
        raise Unfollowed("flattens backwards")
    merged = x.shape[start] if x.shape and start == end else math.prod(x.shape[start : end + 1])
    return x.like((*x.shape[:start], merged, *x.shape[end + 1 :]))


def _unsqueeze(x: Tensor, dim: Value) -> Tensor:
    at = axis(dim, len(x.shape) + 1)
    return x.like((*x.shape[:at], 1, *x.shape[at:]))


def _axes(x: Tensor, dim: Value) -> set[int]:
    chosen = {axis(each, len(x.shape)) for each in shapes.size([] if dim is None else [dim])}
    return chosen or set(range(len(x.shape)))


def _squeeze(x: Tensor, dim: Value = None) -> Tensor:
    chosen = _axes(x, dim)
    return x.like(tuple(size for at, size in enumerate(x.shape) if size != 1 or at not in chosen))


def _permute(x: Tensor, *order: Value, dims: Value = None) -> Tensor:
    picked = [axis(dim, len(x.shape)) for dim in shapes.size(order or [dims])]
    if sorted(picked) != list(range(len(x.shape))):
        raise Unfollowed("does not name each dim once")
    return x.like(tuple(x.shape[at] for at in picked))


def _transpose(x: Tensor, dim0: Value, dim1: Value) -> Tensor:
    dims, a, b = list(x.shape), axis(dim0, len(x.shape)), axis(dim1, len(x.shape))
    dims[a], dims[b] = dims[b], dims[a]
    return x.like(tuple(dims))


def _padded(x: Tensor, sizes: tuple[Value, ...]) -> list[tuple[int, int]]:
    wanted = shapes.size(sizes)
    return list(zip((1,) * (len(wanted) - len(x.shape)) + x.shape, wanted, strict=True))


def _expand(x: Tensor, *sizes: Value) -> Tensor:
    pairs = _padded(x, sizes)
    if any(old != 1 and new not in (old, -1) for old, new in pairs):
        raise Unfollowed("expands a dim that is not 1")
    return x.like(tuple(old if new == -1 else new for old, new in pairs))


def _repeat(x: Tensor, *sizes: Value) -> Tensor:
    pairs = _padded(x, sizes)
    return x.like(tuple(old if n == 1 else n if old == 1 else old * n for old, n in pairs))


def _reduce(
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


def _summed(dtype: str) -> str:
    return dtype if shapes.is_float(dtype) else "int64"


def _cumulative(x: Tensor, dim: Value, *, dtype: Value = None) -> Tensor:
    return x.like(dtype=dtype_name(dtype, _summed(x.dtype)))


def _norm(x: Tensor, p: Value = 2, dim: Value = None, keepdim: Value = False) -> Tensor:
    return _reduce(floating, x, dim, keepdim)


def matmul(x: Value, other: Value) -> Tensor:
    a, b = tensor(x).shape, tensor(other).shape
    if a[-1] != b[-2 if len(b) > 1 else 0] or x.dtype != other.dtype:
        raise Unfollowed("multiplies matrices that do not fit")
    columns = b[-1:] if len(b) > 1 else ()
    return tensor(x).like((*shapes.broadcast(a[:-2], b[:-2]), *a[-2:-1], *columns))


def _one_hot(x: Tensor, num_classes: Value) -> Tensor:
    return x.like((*x.shape, integer(num_classes)), "int64")


def _size(x: Tensor, dim: Value = None) -> Value:
    return x.shape if dim is None else x.shape[integer(dim)]


def _item(x: Tensor) -> Unknown:
    kind = float if shapes.is_float(x.dtype) else bool if x.dtype == "bool" else int
    return Unknown(None, "is a tensor's value", kind)


def _cat(tensors: Value, dim: Value = 0) -> Tensor:
    parts = [tensor(part) for part in tensors]
    at = axis(dim, len(parts[0].shape))
    if len({(part.shape[:at], part.shape[at + 1 :]) for part in parts}) > 1:
        raise Unfollowed("joins tensors that do not fit")
    dims = list(parts[0].shape)
    dims[at] = sum(part.shape[at] for part in parts)
    return parts[0].like(tuple(dims), reduce(shapes.wider, (part.dtype for part in parts)))


def _stack(tensors: Value, dim: Value = 0) -> Tensor:
    return _cat([_unsqueeze(tensor(part), dim) for part in tensors], dim)


def _each(names: str, operation: Operation) -> dict[str, Operation]:
    return dict.fromkeys(names.split(), operation)


# Methods, which also answer as `torch.<name>(x, ...)` and `torch.nn.functional.<name>(x, ...)`.
OPERATIONS: dict[str, Operation] = {
    **_each("abs neg sign floor ceil round clone detach tril triu flip roll masked_fill", _same),
    **_each("relu gelu silu softplus logsigmoid normalize nan_to_num bernoulli", _same),
    **_each("contiguous cuda cpu pin_memory", _itself),
    **_each("exp log log1p log2 sqrt rsqrt sin cos tanh sigmoid reciprocal", _to_float),
    **_each("softmax log_softmax", _softmax),
    **_each("add sub mul pow remainder maximum minimum", _arithmetic),
    **_each("eq ne lt le gt ge logical_and logical_or", compare),
    **_each("clamp clip", _clamp),
    **_each("reshape view", _reshape),
    **_each("matmul mm bmm", matmul),
    **_each("cumsum cumprod", _cumulative),
    **_each("sum prod", partial(_reduce, _summed)),
    **_each("mean amax amin", partial(_reduce, str)),
    **_each("argmax argmin", partial(_reduce, lambda _: "int64")),
    **_each("any all", partial(_reduce, lambda _: "bool")),
    # Given a dim these return a pair, and given a tensor they compare; neither is followed.
    **_each("max min std var", lambda x: x.like(())),
    **{name: partial(_cast, DTYPES[name]) for name in DTYPES if name.isalpha()},
    "bfloat16": partial(_cast, "bf16"),
    "dim": lambda x: len(x.shape),
    "div": divide,
    "expand": _expand,
    "expand_as": lambda x, other: _expand(x, tensor(other).shape),
    "flatten": _flatten,
    "item": _item,
    "norm": _norm,
    "numel": lambda x: math.prod(x.shape),
    "one_hot": _one_hot,
    "permute": _permute,
    "repeat": _repeat,
    "size": _size,
    "squeeze": _squeeze,
    "t": lambda x: x.like(x.shape[::-1]),
    "to": _to,
    "transpose": _transpose,
    "type": lambda x, dtype: _cast(dtype_name(dtype, x.dtype), x),
    "type_as": lambda x, other: _cast(tensor(other).dtype, x),
    "unsqueeze": _unsqueeze,
}
FUNCTIONS: dict[str, Operation] = {
    **_each("torch.cat torch.concat", _cat),
    "torch.stack": _stack,
    "torch.where": _where,
}
ATTRIBUTES: dict[str, Operation] = {
    "T": OPERATIONS["t"],
    "data": _same,
    "device": lambda x: Unknown(None, "is a device", str),
    "dtype": lambda x: Dtype(x.dtype),
    "mT": lambda x: _transpose(x, -2, -1),
    "ndim": OPERATIONS["dim"],
    "shape": _size,
}
# In-place methods that change values only. Any other leaves the tensor unknown.
KEEP_SHAPE = {
    f"{name}_"
    for names in (
        "abs add bernoulli clamp clip copy div exp exponential fill fill_diagonal index_fill log",
        "masked_fill mul neg normal pow random relu requires_grad round scatter sigmoid sqrt sub",
        "tanh tril triu uniform zero",
    )
    for name in names.split()
}
