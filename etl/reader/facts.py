"""From a module's bytes to its inputs, axes and scalars, named as the format requires.

Inputs are the tensors that `get_inputs()` returns, nested or not, but for 0-d ones. An input is `x`
in lower case if `x = ...` starts with the call that creates it, and else `input_<k>`, by the
creating calls in source order. A name used twice gets `_2`.

An axis is a dim that is the bare name of an integer constant. It stays a number if the name was
rebound, is `out`, is no valid axis name, or differs from another only in case. Scalars are the bare
names of finite numbers that `get_init_inputs()` returns and that are not axes.
"""

import ast
import math
import re
from collections import Counter
from collections.abc import Iterator

from etl.core import limits
from etl.core.canonical import sha256
from etl.core.models import FLOATS, Input, Problem
from etl.core.text import shorten, well_formed
from etl.reader.calls import creates_tensor
from etl.reader.expressions import FAILURES, unknown_from
from etl.reader.iteration import drained
from etl.reader.parsing import parse
from etl.reader.remedies import remedy
from etl.reader.statements import Interpreter
from etl.reader.values import (
    Definition,
    Exhausted,
    NamedFloat,
    NamedInt,
    Opaque,
    Scope,
    Stream,
    Tensor,
    Unfollowed,
    Unknown,
    Value,
    plain,
)

_TOKEN = re.compile(r"[a-z][a-z0-9_]*")
_DTYPES = {*FLOATS, "int32", "int64", "bool"}
_LEAVES = {ast.Name, ast.Constant, ast.Load}


def read_module(source: bytes) -> Problem | str:
    """The module's facts, or the reason why its inputs cannot be known."""
    try:
        tree = parse(source)
    except (SyntaxError, ValueError, LookupError) as error:
        line, cause = getattr(error, "lineno", None), getattr(error, "msg", error)
        place = f"line {line}: " if line else ""
        return well_formed(f"the module is not valid Python: {place}{cause}; correct its syntax")
    except (RecursionError, MemoryError):
        return "the module is nested too deeply to parse; split its longest expression"
    reading = _Reading(source)
    try:
        return reading.problem(tree)
    except Unfollowed as error:
        advice = remedy(error.cause if isinstance(error.cause, str) else error.cause.cause)
        return well_formed(f"cannot know the inputs: {_explain(error.cause, source)}; {advice}")
    except Exhausted as error:
        return f"the module is over a limit: {error}; {remedy(str(error))}"
    except RecursionError:
        return "the module is nested too deeply to follow; use fewer nested calls and blocks"
    finally:
        reading.release()


def _explain(cause: str | Unknown, source: bytes) -> str:
    if isinstance(cause, str):
        return cause
    node = cause.node
    if not isinstance(node, ast.expr | ast.stmt):
        return f"a value {cause.cause}"
    end = node.end_col_offset if node.end_lineno == node.lineno else None
    line = b"".join(source.removeprefix(b"\xef\xbb\xbf").splitlines()[node.lineno - 1 :][:1])
    code = line[node.col_offset : end].decode(errors="replace").strip()
    return f"line {node.lineno}: `{shorten(code, 80)}` {cause.cause}"


class _Reading:
    def __init__(self, source: bytes) -> None:
        self._source = source
        self._interpreter = Interpreter()
        self._state = self._interpreter.state

    def release(self) -> None:
        """Functions and their module refer to each other, which would keep the tree alive."""
        self._state.module.names.clear()
        self._state.streams.clear()

    def problem(self, tree: ast.Module) -> Problem:
        if stopped := self._interpreter.module(tree):
            raise Unfollowed(stopped.value if isinstance(stopped.value, Unknown) else "it returns")
        # KernelBench builds the model before it makes the inputs.
        arguments = list(map(plain, self._arguments()))
        returned, scope, function = self._call("get_inputs")
        tensors = [each for each in self._tensors(returned, function, 0) if each.shape]
        if not tensors:
            raise Unfollowed(Unknown(function, "returns no tensor with a dim"))
        if strange := sorted({each.dtype for each in tensors} - _DTYPES):
            raise Unfollowed(Unknown(function, f"returns {strange[0]}, which the format lacks"))
        spellings = _axis_spellings(tensors, scope)

        def dim(size: int) -> int | str:
            if isinstance(size, NamedInt) and spellings.get(size.name) is size:
                return size.name.lower()
            return int(size)

        inputs = tuple(
            Input(name, tuple(map(dim, each.shape)), tuple(map(int, each.shape)), each.dtype)
            for name, each in zip(self._names(tensors, function, scope), tensors, strict=True)
        )
        axes = {name.lower(): int(size) for name, size in spellings.items()}
        unknown = (a for a in arguments if isinstance(a, Unknown) and a.kind in (None, int, float))
        doubt = next((well_formed(_explain(each, self._source)) for each in unknown), None)
        scalars = _scalars(arguments, axes)
        return Problem(sha256(self._source), len(self._source), inputs, axes, scalars, doubt)

    def _arguments(self) -> list[Value]:
        """The items of `get_init_inputs()` that are written as bare names, or may be."""
        try:
            returned, _, function = self._call("get_init_inputs")
        except Unfollowed as error:
            returned, function = error.cause, ast.Pass()
        if not isinstance(returned, list | tuple):
            return [returned] if isinstance(returned, Unknown) else []
        last = function.body[-1] if isinstance(function, ast.FunctionDef) else None
        written = getattr(last.value, "elts", []) if isinstance(last, ast.Return) else []
        if len(written) != len(returned) or ast.Starred in map(type, written):
            return list(returned)
        return [
            item for item, node in zip(returned, written, strict=True) if type(node) is ast.Name
        ]

    def _call(self, name: str) -> tuple[Value, Scope, ast.AST]:
        function = self._state.module.names.get(name)
        if not isinstance(function, Definition):
            missing = f"the module defines no {name}()"
            raise Unfollowed(function if isinstance(function, Unknown) else missing)
        try:
            returned, scope = self._interpreter.enter(function, [], {})
        except Unfollowed:
            raise Unfollowed(Unknown(function.node, "cannot be called bare")) from None
        try:
            return drained(self._state, returned), scope, function.node
        except FAILURES as error:
            self._state.spoil(returned, function.node)
            return unknown_from(error, function.node), scope, function.node

    def _tensors(self, value: Value, function: ast.AST, depth: int) -> Iterator[Tensor]:
        self._state.spend()
        value = plain(self._state.current(value))
        if isinstance(value, Tensor):
            yield value
        elif isinstance(value, list | tuple | dict):
            if depth > limits.READER_DEPTH:
                raise Exhausted(f"its inputs are nested over {limits.READER_DEPTH} deep")
            for item in value.values() if isinstance(value, dict) else value:
                yield from self._tensors(item, function, depth + 1)
        elif isinstance(value, Unknown):
            if value.kind is None:
                value.refuse()
        elif isinstance(value, Stream) and value.lost is not None:
            value.refuse()
        elif isinstance(value, Opaque):
            raise Unfollowed(Unknown(function, "returns something that may be a tensor"))

    def _names(self, tensors: list[Tensor], function: ast.AST, scope: Scope) -> list[str]:
        numbers: dict[ast.Call | None, int] = {}
        names: dict[str, None] = {}
        repeats: dict[str, int] = {}
        returned = set(map(id, tensors))
        for each in tensors:
            start = (each.site.lineno, each.site.col_offset) if each.site else (0, 0)
            variable = self._interpreter.leading.get(start, "")
            name, held = variable.lower(), scope.lookup(variable)
            # A tensor derived from an input leaves it its name.
            taken = name in names or (held is not each and id(held) in returned)
            if taken or not _TOKEN.fullmatch(name):
                numbers = numbers or _creating_calls(function, scope)
                # Calls outside the function are counted after its own, in order of return.
                name = f"input_{numbers.setdefault(each.site, len(numbers) + 1)}"
            unique = name
            while unique in names:
                repeats[name] = repeats.get(name, 1) + 1
                unique = f"{name}_{repeats[name]}"
            names[unique] = None
        return list(names)


def _scalars(arguments: list[Value], axes: dict[str, int]) -> dict[str, int | float]:
    found: dict[str, set[int | float]] = {}
    for item in arguments:
        if isinstance(item, Unknown) and item.over_limit:
            item.refuse()
        if isinstance(item, NamedInt | NamedFloat):
            if isinstance(item, int) and abs(item) > limits.EXACT_INTEGER:
                raise Unfollowed(f"{item.name} is an integer that JSON cannot hold exactly")
            if _TOKEN.fullmatch(item.name.lower()) and math.isfinite(item):
                found.setdefault(item.name.lower(), set()).add(+item)
    return {name: min(held) for name, held in found.items() if len(held) == 1 and name not in axes}


def _creating_calls(function: ast.AST, scope: Scope) -> dict[ast.Call | None, int]:
    """Numbers them in source order. ast.walk would spend most of its time on the leaves."""
    sites, pending = [], [function]
    while pending:
        node = pending.pop()
        if type(node) is ast.Call and creates_tensor(node, scope):
            sites.append(node)
        for field in node._fields:
            held = getattr(node, field)
            for child in held if type(held) is list else (held,):
                if type(child) not in _LEAVES and isinstance(child, ast.AST):
                    pending.append(child)
    sites.sort(key=lambda call: (call.lineno, call.col_offset))
    return {site: number for number, site in enumerate(sites, 1)}


def _axis_spellings(tensors: list[Tensor], scope: Scope) -> dict[str, NamedInt]:
    """The constants that are axes, as the module spells them."""
    used = {
        size.name: size
        for each in tensors
        for size in each.shape
        if isinstance(size, NamedInt) and plain(scope.lookup(size.name)) is size
    }
    lowered = Counter(name.lower() for name in used)
    return {
        name: size
        for name, size in used.items()
        if lowered[name.lower()] == 1 and name.lower() != "out" and _TOKEN.fullmatch(name.lower())
    }
