"""Which of PyTorch's names stand for which operation."""

import math
from collections.abc import Callable
from functools import partial

from etl.reader import operations as op
from etl.reader import shapes
from etl.reader.shapes import DTYPES, dtype_name, elementwise
from etl.reader.values import Dtype, Unknown, Value, integer, tensor

Operation = Callable[..., Value]


def _each(names: str, operation: Operation) -> dict[str, Operation]:
    return dict.fromkeys(names.split(), operation)


# Methods, which also answer as `torch.<name>(x, ...)` and `torch.nn.functional.<name>(x, ...)`.
OPERATIONS: dict[str, Operation] = {
    **_each("abs neg sign floor ceil round clone detach tril triu flip roll", op.same),
    **_each("relu gelu silu softplus logsigmoid normalize nan_to_num bernoulli", op.same),
    **_each("contiguous cuda cpu pin_memory", op.itself),
    **_each("exp log log1p log2 sqrt rsqrt sin cos tanh sigmoid reciprocal", op.to_float),
    **_each("softmax log_softmax", op.softmax),
    **_each("add sub mul pow remainder maximum minimum", op.arithmetic),
    **_each("eq ne lt le gt ge logical_and logical_or", op.compare),
    **_each("clamp clip clamp_min clamp_max", op.clamp),
    **_each("reshape view", op.reshape),
    **_each("matmul mm bmm", op.matmul),
    **_each("cumsum cumprod", op.cumulative),
    **_each("sum prod", partial(op.reduced, op.summed)),
    **_each("mean amax amin", partial(op.reduced, str)),
    **_each("argmax argmin", partial(op.reduced, lambda _: "int64")),
    **_each("any all", partial(op.reduced, lambda _: "bool")),
    **_each("max min", op.extreme),
    **_each("std var", op.deviation),
    **{name: partial(op.cast, DTYPES[name]) for name in DTYPES if name.isalpha()},
    "bfloat16": partial(op.cast, "bf16"),
    "argsort": lambda x, *_, **__: x.like(dtype="int64"),
    "byte": partial(op.cast, "uint8"),
    "diag": op.diag,
    "dim": lambda x: len(x.shape),
    "div": op.divide,
    "expand": op.expand,
    "expand_as": lambda x, other: op.expand(x, tensor(other).shape),
    "flatten": op.flatten,
    "item": op.item,
    "masked_fill": lambda x, mask, value: x.like(shapes.broadcast(x.shape, tensor(mask).shape)),
    "multinomial": lambda x, num_samples, replacement=False: x.like(
        (*x.shape[:-1], integer(num_samples)), "int64"
    ),
    "norm": op.norm,
    "numel": lambda x: math.prod(x.shape),
    "one_hot": op.one_hot,
    "outer": lambda x, vec2: elementwise(op.unsqueeze(x, 1), vec2),
    "pad": op.pad,
    "permute": op.permute,
    "repeat": op.repeat,
    "repeat_interleave": op.repeat_interleave,
    "size": op.size_of,
    "sort": lambda x, *_, **__: op.ranked(x.like()),
    "square": lambda x: elementwise(x, 2),
    "squeeze": op.squeeze,
    "t": lambda x: x.like(x.shape[::-1]),
    "to": op.convert,
    "topk": op.topk,
    "transpose": op.transpose,
    "type": lambda x, dtype: op.cast(dtype_name(dtype, x.dtype), x),
    "type_as": lambda x, other: op.cast(tensor(other).dtype, x),
    "unsqueeze": op.unsqueeze,
}
FUNCTIONS: dict[str, Operation] = {
    **_each("torch.cat torch.concat", op.cat),
    "torch.linalg.norm": lambda x, ord=None, dim=None, keepdim=False: op.norm(
        tensor(x), 2, dim, keepdim
    ),
    "torch.nn.Parameter": lambda data, requires_grad=True: tensor(data).like(),
    "torch.pow": op.arithmetic,
    "torch.stack": op.stack,
    "torch.where": op.where,
}
ATTRIBUTES: dict[str, Operation] = {
    "T": OPERATIONS["t"],
    "data": op.same,
    "device": lambda x: Unknown(None, "is a device", str),
    "dtype": lambda x: Dtype(x.dtype),
    "mT": lambda x: op.transpose(x, -2, -1),
    "ndim": OPERATIONS["dim"],
    "shape": op.size_of,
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
