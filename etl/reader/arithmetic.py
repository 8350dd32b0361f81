"""Python's operators and a few of its functions, bounded so that nothing can explode."""

import ast
import math
import operator
from collections.abc import Callable, Sequence
from functools import partial, reduce

from etl.core import limits
from etl.reader import operations, shapes
from etl.reader.values import (
    Dtype,
    NumPyScalar,
    OverLimit,
    Range,
    Stream,
    Tensor,
    Unfollowed,
    Unknown,
    Value,
    View,
    integer,
    kind_of,
    known,
    plain,
)

_BINARY: dict[type, Callable[[Value, Value], Value]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
    ast.MatMult: operator.matmul,
}
_UNARY: dict[type, Callable[[Value], Value]] = {
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
    ast.Invert: operator.invert,
}
_COMPARISONS: dict[type, Callable[[Value, Value], Value]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, container: item in container,
    ast.NotIn: lambda item, container: item not in container,
}
_NUMBERS = (bool, int, float)
_EXPLODES = f"is an integer of over {limits.READER_INTEGER_BITS} bits"


def bounded(value: Value) -> Value:
    if isinstance(value, int) and value.bit_length() > limits.READER_INTEGER_BITS:
        raise OverLimit(_EXPLODES)
    if isinstance(value, complex):
        raise Unfollowed("is a complex number")
    return value


def _numpy(value: Value) -> NumPyScalar:
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise Unfollowed("overflows NumPy's 64-bit integers")
    return NumPyScalar(value)


def _from_numpy(*values: Value) -> bool:
    return NumPyScalar in map(type, values)


def check_length(length: int) -> None:
    if length > limits.READER_SEQUENCE:
        raise Unfollowed(f"is a sequence of over {limits.READER_SEQUENCE:,} items")


def items(value: Value) -> Sequence[Value]:
    if isinstance(value, Stream | View):
        value.refuse()
    if not isinstance(known(value), tuple | list | dict):
        raise Unfollowed("needs a tuple or a list")
    return tuple(value)


def binary(op: type, left: Value, right: Value) -> Value:
    if isinstance(left, Tensor) or isinstance(right, Tensor):
        if op is ast.MatMult:
            return operations.matmul(left, right)
        return (operations.divide if op is ast.Div else shapes.elementwise)(left, right)
    if kind_of(left) is str and (op is ast.Mod or (op is ast.Add and kind_of(right) is str)):
        return Unknown(None, "builds a string", str)
    if kind_of(left) in _NUMBERS and kind_of(right) in _NUMBERS:
        return (_numpy_numbers if _from_numpy(left, right) else _numbers)(op, left, right)
    if op is ast.Add and isinstance(known(left), tuple | list):
        check_length(len(left) + len(items(right)))
        return left + right
    if op is ast.Mult:
        sequence, times = (left, right) if isinstance(known(left), tuple | list) else (right, left)
        if isinstance(sequence, NumPyScalar):
            sequence.refuse()
        check_length(len(items(sequence)) * integer(times))
        return sequence * times
    for operand in (left, right):
        if isinstance(known(operand), NumPyScalar):
            operand.refuse()
    raise Unfollowed("is arithmetic that kbetl cannot evaluate")


def _numbers(op: type, left: Value, right: Value) -> Value:
    for operand in (left, right):
        if isinstance(operand, Unknown) and op is not ast.Pow:
            fraction = op is ast.Div or float in (kind_of(left), kind_of(right))
            return Unknown(operand.node, operand.cause, float if fraction else int)
        known(operand)
    if isinstance(left, int) and isinstance(right, int) and right > limits.READER_INTEGER_BITS:
        grows = (op is ast.Pow and abs(left) > 1) or (op is ast.LShift and left)
        if grows:
            raise OverLimit(_EXPLODES)
    return bounded(_BINARY[op](left, right))


def _numpy_numbers(op: type, left: Value, right: Value) -> NumPyScalar:
    result = _numbers(op, plain(left), plain(right))
    if float not in (kind_of(left), kind_of(right)):
        _numpy(plain(left))
        _numpy(plain(right))
        if op is ast.Pow and isinstance(result, float):
            raise Unfollowed("raises a NumPy integer to a negative power")
    return _numpy(result)


def unary(op: type, operand: Value) -> Value:
    if op is ast.Not:
        return not operand
    if isinstance(operand, NumPyScalar):
        return _numpy(_UNARY[op](known(operand.number))) if kind_of(operand) else operand.refuse()
    return operand.like() if isinstance(operand, Tensor) else _UNARY[op](known(operand))


def comparison(op: type, left: Value, right: Value) -> Value:
    if op in (ast.Is, ast.IsNot):
        if not any(known(side) is None or isinstance(side, bool) for side in (right, left)):
            raise Unfollowed("compares identities")
        return (known(left) is known(right)) == (op is ast.Is)
    if op not in (ast.In, ast.NotIn) and (isinstance(left, Tensor) or isinstance(right, Tensor)):
        return operations.compare(left, right)
    if {type(left), type(right)} == {Dtype, str}:
        raise Unfollowed("compares a dtype with a string")
    if op in (ast.In, ast.NotIn):
        left, right = plain(left), tuple(right.live) if isinstance(right, View) else right
    elif isinstance(left, Range) != isinstance(right, Range):
        raise Unfollowed("uses a range as a list")
    elif _from_numpy(left, right) and all(kind_of(plain(x)) in _NUMBERS for x in (left, right)):
        return NumPyScalar(comparison(op, plain(left), plain(right)))
    return _COMPARISONS[op](flat(left), flat(right))


def flat(value: Value) -> Value:
    """Comparing or hashing nested sequences can take exponential time, so only flat ones pass."""
    inner = [*value, *value.values()] if isinstance(value, dict) else value
    for item in inner if isinstance(inner, tuple | list) else [inner]:
        if isinstance(known(item), tuple | list | dict | slice):
            raise Unfollowed("compares nested sequences")
    return value


def _range(*bounds: Value) -> tuple[int, ...]:
    numbers = range(*map(integer, bounds))
    check_length(len(numbers[: limits.READER_SEQUENCE + 1]))
    return Range(numbers)


def _size(dims: Value) -> Sequence[Value]:
    """Unlike a tensor's shape, a `torch.Size` made by hand keeps NumPy's integers."""
    shapes.size([items(dims)])
    return items(dims)


def _number(value: Value) -> Value:
    value = plain(value)
    if not isinstance(known(value), int | float):
        raise Unfollowed("needs a number")
    return +value


def _numeric(function: Callable[..., Value]) -> Callable[..., Value]:
    return lambda *given: bounded(function(*map(_number, given)))


def _operand(value: Value) -> Value:
    """A known number without its name, which stays NumPy's or a bool if it was."""
    if isinstance(value, bool):
        return value
    return unary(ast.UAdd, value) if isinstance(value, NumPyScalar) else _number(value)


def _absolute(value: Value) -> Value:
    result = abs(_number(_operand(value)))
    return _numpy(result) if _from_numpy(value) else result


def _divmod(a: Value, b: Value) -> tuple[Value, ...]:
    return tuple(binary(op, _operand(a), _operand(b)) for op in (ast.FloorDiv, ast.Mod))


def _numpy_real(function: Callable[[Value], float], value: Value) -> NumPyScalar:
    if kind_of(plain(value)) is bool:
        raise Unfollowed("gives NumPy a bool, for which it computes in half precision")
    return NumPyScalar(function(_numpy(_number(value)).number))


def _numpy_product(numbers: Value) -> Value:
    if not isinstance(known(numbers), tuple | list):
        raise Unfollowed("needs a tuple or a list")
    floats = not numbers or float in map(kind_of, numbers)
    return _folding(math.prod)(numbers, NumPyScalar(1.0 if floats else 1))


def _folding(function: Callable[..., Value]) -> Callable[..., Value]:
    def fold(*given: Value) -> Value:
        spread = items(given[0]) if len(given) == 1 or function not in (min, max) else given
        start = [] if spread is given else given[1:]
        numbers = [_operand(item) for item in (*start, *spread)]
        if function is math.prod:
            return reduce(partial(binary, ast.Mult), numbers, 1)
        if function is not sum:
            return function(numbers, key=plain)
        if _from_numpy(*numbers):
            return reduce(partial(binary, ast.Add), numbers)
        return bounded(function(numbers))

    return fold


def _round(number: Value, digits: Value = None) -> Value:
    if digits is not None and abs(integer(digits)) > limits.READER_INTEGER_BITS:
        raise OverLimit(_EXPLODES)
    if digits is not None and _from_numpy(number):
        # NumPy scales and rounds, which can end on another digit than Python does.
        kind = kind_of(_operand(number))
        return NumPyScalar(Unknown(None, "is rounded as only NumPy would", kind))
    return bounded(round(_number(number), digits))


def _converted(kind: type, value: Value) -> Value:
    value = plain(value)
    if isinstance(value, Tensor) or (isinstance(value, Unknown) and value.kind):
        return Unknown(None, "is a value that only running the module would give", kind)
    return bounded(kind(value if isinstance(value, str) else _number(value)))


def _drawn(kind: type) -> Callable[..., Value]:
    def draw(*bounds: Value) -> Value:
        drawn = Unknown(None, "is random", kind)
        if kind is float and not all(map(kind_of, bounds)):
            # A bound of unknown type may be NumPy's, and then so is the result.
            return Unknown(None, "is random")
        return NumPyScalar(drawn) if kind is float and _from_numpy(*bounds) else drawn

    return draw


_REAL_FUNCTIONS = ("sqrt", "log", "log2", "log10", "exp", "sin", "cos")
CONSTANTS = {
    f"{package}.{name}": getattr(math, name)
    for package in ("math", "numpy", "torch")
    for name in ("pi", "e", "inf", "nan")
}
FUNCTIONS: dict[str, Callable[..., Value]] = {
    **{f"builtins.{f.__name__}": _folding(f) for f in (min, max, sum)},
    **{
        f"math.{name}": _numeric(getattr(math, name))
        for name in (*_REAL_FUNCTIONS, "ceil", "floor", "isqrt", "gcd", "pow")
    },
    **{f"numpy.{name}": partial(_numpy_real, getattr(math, name)) for name in _REAL_FUNCTIONS},
    **{f"random.{name}": _drawn(float) for name in ("random", "uniform", "gauss")},
    **{f"random.{name}": _drawn(int) for name in ("randint", "randrange")},
    "builtins.abs": _absolute,
    "builtins.bool": bool,
    "builtins.dict": lambda **named: named,
    "builtins.divmod": _divmod,
    "builtins.float": partial(_converted, float),
    "builtins.int": partial(_converted, int),
    "builtins.len": lambda x: x.shape[0] if isinstance(x, Tensor) else len(x),
    "builtins.list": lambda x=(): list(items(x)),
    "builtins.pow": lambda base, power: binary(ast.Pow, base, power),
    "builtins.range": _range,
    "builtins.round": _round,
    "builtins.tuple": lambda x=(): items(x),
    "math.prod": _folding(math.prod),
    "numpy.prod": _numpy_product,
    "torch.Size": _size,
    "torch.device": lambda *_, **__: Unknown(None, "is a device", str),
}
