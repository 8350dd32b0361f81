"""The calls that create a tensor. Each mirrors PyTorch's signature and looks only at what decides
the shape and the dtype, so an unknown `device` or `randint` bound does no harm."""

import math
from collections.abc import Callable
from functools import partial, reduce

from etl.core import limits
from etl.reader import shapes
from etl.reader.shapes import DEFAULT, Shape, dtype_name
from etl.reader.values import (
    Distribution,
    NumPyScalar,
    Tensor,
    Unfollowed,
    Value,
    integer,
    kind_of,
    known,
    plain,
    tensor,
)

_HARMLESS = {"device", "requires_grad", "generator", "pin_memory", "layout", "memory_format"}


def _new(shape: Shape, dtype: str, options: dict[str, Value]) -> Tensor:
    if unknown := sorted(options.keys() - _HARMLESS - {"dtype"}):
        raise Unfollowed(f"passes {unknown[0]}=, which kbetl cannot evaluate")
    return Tensor(shape, dtype_name(options.get("dtype"), dtype))


def _sequence(size: Value) -> Shape:
    if not isinstance(known(size), tuple | list):
        raise Unfollowed("needs its size as a tuple")
    return shapes.size([size])


def _sized(dtype: str, /, *dims: Value, size: Value = None, **options: Value) -> Tensor:
    if bool(dims) == (size is not None):
        raise Unfollowed("needs one size")
    return _new(shapes.size(dims) if dims else _sequence(size), dtype, options)


def _full(size: Value, fill_value: Value, **options: Value) -> Tensor:
    stated = options.get("dtype") is not None
    return _new(_sequence(size), DEFAULT if stated else shapes.scalar_dtype(fill_value), options)


def _randint(*given: Value, low: Value = 0, high: Value = 0, **options: Value) -> Tensor:
    size = options.pop("size") if "size" in options else given[-1]
    return _new(_sequence(size), "int64", options)


def _like(input: Value, *values: Value, **options: Value) -> Tensor:
    for value in ("fill_value", "low", "high"):
        options.pop(value, None)
    return _new(tensor(input).shape, input.dtype, options)


def _randperm(n: Value, **options: Value) -> Tensor:
    return _new((integer(n),), "int64", options)


def _eye(n: Value, m: Value = None, **options: Value) -> Tensor:
    return _new((integer(n), integer(n if m is None else m)), DEFAULT, options)


def _linspace(start: Value, end: Value, steps: Value, **options: Value) -> Tensor:
    return _new((integer(steps),), DEFAULT, options)


def _arange(start: Value = 0, end: Value = None, step: Value = 1, **options: Value) -> Tensor:
    if end is None:
        start, end = 0, start
    dtype = shapes.promote([known(start), known(end), known(step)])
    start, end, step = (known(plain(bound)) for bound in (start, end, step))
    if (type(start), type(step)) == (int, int) and (start, step) == (0, 1) and dtype == "int64":
        return _new((integer(end),), dtype, options)
    result = _new((math.ceil((end - start) / step),), dtype, options)
    if dtype == DEFAULT and not shapes.is_float(result.dtype):
        raise Unfollowed("counts in fractions into an integer type")
    return result


def _normal(mean: Value = 0.0, std: Value = 1.0, size: Value = None, **options: Value) -> Tensor:
    if size is not None:
        return _new(_sequence(size), DEFAULT, options)
    first = tensor(mean if isinstance(mean, Tensor) else std)
    return _new(shapes.elementwise(mean, std).shape, first.dtype, options)


def _literal(data: Value, **options: Value) -> Tensor:
    if isinstance(data, Tensor):
        return _new(data.shape, data.dtype, options)
    shape: list[int] = []
    layer = [data]
    while layer and all(isinstance(item, tuple | list) for item in layer):
        if len({len(item) for item in layer}) > 1:
            raise Unfollowed("has rows of different lengths")
        shape.append(len(layer[0]))
        if math.prod(shape) > limits.READER_SEQUENCE or len(shape) > limits.READER_DEPTH:
            raise Unfollowed(f"has over {limits.READER_SEQUENCE:,} items")
        layer = [inner for item in layer for inner in item]
    dtype = reduce(shapes.wider, map(shapes.scalar_dtype, map(plain, layer))) if layer else DEFAULT
    if any(isinstance(item, NumPyScalar) and kind_of(item) is float for item in layer):
        dtype = "fp64"
    return _new(tuple(shape), dtype, options)


def _typed(dtype: str, *given: Value) -> Tensor:
    """`torch.FloatTensor` takes dims one by one, or a list of values."""
    listed = len(given) == 1 and isinstance(given[0], list)
    return Tensor(_literal(given[0]).shape if listed else tuple(map(integer, given)) or (0,), dtype)


def _new_sized(x: Tensor, *dims: Value, **options: Value) -> Tensor:
    return _sized(x.dtype, *dims, **options)


def _new_full(x: Tensor, size: Value, fill_value: Value, **options: Value) -> Tensor:
    return _new(_sequence(size), x.dtype, options)


def _sample(distribution: Distribution, sample_shape: Value = ()) -> Tensor:
    return Tensor((*_sequence(sample_shape), *distribution.draw.shape), distribution.draw.dtype)


def distribution(*given: Value, validate_args: Value = None, **named: Value) -> Distribution:
    parameters = [*given, *named.values()]
    tensors = [parameter for parameter in parameters if isinstance(parameter, Tensor)]
    if len({each.dtype for each in tensors}) > 1:
        raise Unfollowed("mixes dtypes in a distribution")
    model = shapes.elementwise(Tensor((), tensors[0].dtype if tensors else DEFAULT), *parameters)
    return Distribution(model)


DISTRIBUTIONS = {
    *("Bernoulli", "Beta", "Cauchy", "Exponential", "Gamma", "Gumbel", "HalfNormal", "Laplace"),
    *("LogNormal", "Normal", "Pareto", "Poisson", "StudentT", "Uniform", "Weibull"),
}
_FILLS = ("rand", "randn", "zeros", "ones", "empty")

FUNCTIONS: dict[str, Callable[..., Tensor]] = {
    # rand_mix is a patch of upstream's that behaves like randn.
    **{f"torch.{name}": partial(_sized, DEFAULT) for name in (*_FILLS, "rand_mix")},
    **{f"torch.{name}_like": _like for name in (*_FILLS, "rand_mix", "full", "randint")},
    "torch.FloatTensor": partial(_typed, "fp32"),
    "torch.LongTensor": partial(_typed, "int64"),
    "torch.Tensor": partial(_typed, DEFAULT),
    "torch.arange": _arange,
    "torch.as_tensor": _literal,
    "torch.eye": _eye,
    "torch.full": _full,
    "torch.linspace": _linspace,
    "torch.normal": _normal,
    "torch.randint": _randint,
    "torch.randperm": _randperm,
    "torch.tensor": _literal,
}
TENSOR_METHODS: dict[str, Callable[..., Tensor]] = {
    "new_empty": _new_sized,
    "new_full": _new_full,
    "new_ones": _new_sized,
    "new_zeros": _new_sized,
}
DISTRIBUTION_METHODS: dict[str, Callable[..., Tensor]] = {"sample": _sample, "rsample": _sample}
