"""What names can hold, beside Python's own numbers, strings, tuples, lists and dicts."""

from __future__ import annotations

import ast
from collections.abc import Collection, Iterator, Mapping
from typing import Any, NoReturn

Value = Any


class Unfollowed(Exception):
    """An operation has no known result. Holds the cause, or the Unknown operand to blame."""

    def __init__(self, cause: str | Unknown) -> None:
        self.cause = cause


class OverLimit(Unfollowed):
    """The result is a number too large to hold."""


class Exhausted(Exception):
    """The whole module is too long or too deep to follow."""


class Opaque:
    """Refuses to act as a Python value, so that no operator can turn it into a guess."""

    __slots__ = ()

    def refuse(self) -> NoReturn:
        raise Unfollowed("depends on a value that only running the module would give")

    def _used(self, *_: object) -> NoReturn:
        self.refuse()

    __bool__ = __index__ = __float__ = __len__ = __iter__ = __getitem__ = _used
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = __hash__ = _used


class Unknown(Opaque):
    """A value that cannot be known. It does harm only when an input needs it.

    `kind` is its type where that much is known, as for `x.item()` or a choice of devices.
    """

    __slots__ = ("cause", "kind", "node", "over_limit")

    def __init__(
        self, node: ast.AST | None, cause: str, kind: type | None = None, over_limit: bool = False
    ) -> None:
        self.node = node
        self.cause = cause
        self.kind = kind
        self.over_limit = over_limit

    def refuse(self) -> NoReturn:
        raise Unfollowed(self)


class Imported(Opaque):
    """Something from outside the module, by its dotted path: `torch.rand`, `builtins.len`."""

    __slots__ = ("path",)

    def __init__(self, path: str) -> None:
        self.path = path

    def refuse(self) -> NoReturn:
        raise Unfollowed(f"needs {self.path.removeprefix('builtins.')}, defined outside the module")


class Definition(Opaque):
    """A function, lambda or class of the module."""

    __slots__ = ("defaults", "node", "scope")

    def __init__(
        self,
        node: ast.FunctionDef | ast.ClassDef | ast.Lambda,
        scope: Scope,
        defaults: Mapping[str, Value],
    ) -> None:
        self.node = node
        self.scope = scope
        self.defaults = defaults


class Tensor(Opaque):
    """A shape and a dtype. `site` is the call that created it, which names it as an input."""

    __slots__ = ("dtype", "shape", "site")

    def __init__(self, shape: tuple[int, ...], dtype: str, site: ast.Call | None = None) -> None:
        self.shape = shape
        self.dtype = dtype
        self.site = site

    def like(self, shape: tuple[int, ...] | None = None, dtype: str | None = None) -> Tensor:
        return Tensor(self.shape if shape is None else shape, dtype or self.dtype, self.site)


class Distribution(Opaque):
    """A `torch.distributions` object, and what one draw from it is like."""

    __slots__ = ("draw",)

    def __init__(self, draw: Tensor) -> None:
        self.draw = draw


class NumPyScalar(Opaque):
    """A `float64`, `int64` or `bool_`. It spreads through arithmetic, and can decide a dtype."""

    __slots__ = ("number",)

    def __init__(self, number: Value) -> None:
        self.number = number

    def refuse(self) -> NoReturn:
        known(self.number)
        raise Unfollowed("uses a NumPy scalar where it may differ from a Python number")

    def __bool__(self) -> bool:  # type: ignore[override]
        return bool(self.number)

    def __index__(self) -> int:  # type: ignore[override]
        return int(integer(self))


class Stream(Opaque):
    """An iterator. `items` is as lazy as Python's, and draws on `sources` and on `code`."""

    __slots__ = ("code", "finished", "items", "lost", "sources", "taken")

    def __init__(
        self,
        items: Iterator[Value],
        sources: tuple[Value, ...],
        code: tuple[ast.GeneratorExp, Scope] | None = None,
    ) -> None:
        self.items = items
        self.sources = sources
        self.code = code
        self.taken = self.finished = False
        self.lost: Unknown | None = None
        """Set once unfollowed code may have drawn from it."""

    def refuse(self) -> NoReturn:
        if self.lost is not None:
            self.lost.refuse()
        raise Unfollowed("uses an iterator twice" if self.taken else "uses an iterator as a list")


class View(Opaque):
    """A dict's keys, values or items, which show what happens to it later."""

    __slots__ = ("live", "owner")

    def __init__(self, owner: dict[Value, Value], part: str) -> None:
        self.owner = owner
        self.live: Collection[Value] = getattr(owner, part)()

    def refuse(self) -> NoReturn:
        raise Unfollowed("uses a dict's view as a list")

    def __len__(self) -> int:  # type: ignore[override]
        return len(self.owner)

    def __bool__(self) -> bool:  # type: ignore[override]
        return bool(self.owner)


class Range(tuple[int, ...]):
    """A range's numbers. It equals no tuple, and as an index it is a list."""


class Dtype(str):
    """A torch dtype, by the format's name for it."""


class NamedInt(int):
    """A number that remembers the constant it was assigned to. Arithmetic drops the name."""

    name: str


class NamedFloat(float):
    name: str


class Scope:
    __slots__ = ("globals", "names", "parent")

    def __init__(self, parent: Scope | None = None) -> None:
        self.parent = parent
        self.names: dict[str, Value] = {}
        self.globals: set[str] = set()

    @property
    def module(self) -> Scope:
        return self.parent.module if self.parent else self

    def lookup(self, name: str) -> Value:
        scope: Scope | None = self.module if name in self.globals else self
        while scope is not None:
            if name in scope.names:
                return scope.names[name]
            scope = scope.parent
        return Imported(f"builtins.{name}")

    def owner(self, name: str) -> Scope:
        return self.module if name in self.globals else self


def named(name: str, value: Value) -> Value:
    """A new object for each assignment, so that identity tells whether a name was rebound."""
    kind = type(value)
    if kind is int or kind is NamedInt:
        value = NamedInt(value)
    elif kind is float or kind is NamedFloat:
        value = NamedFloat(value)
    elif kind is NumPyScalar:
        return NumPyScalar(named(name, value.number))
    else:
        return value
    value.name = name
    return value


def plain(value: Value) -> Value:
    """The Python number in a NumPy scalar, or else the value itself."""
    return value.number if type(value) is NumPyScalar else value


def kind_of(value: Value) -> type | None:
    """bool, int, float or str for what acts as such a scalar, known or not; else None."""
    if isinstance(value, NumPyScalar):
        # Neither NumPy nor PyTorch computes with a `bool_` as with a bool.
        kind = kind_of(value.number)
        return None if kind is bool else kind
    if isinstance(value, Unknown):
        return value.kind
    if isinstance(value, Dtype):
        return None
    return next((kind for kind in (bool, int, float, str) if isinstance(value, kind)), None)


def known(value: Value) -> Value:
    if isinstance(value, (Unknown, Imported)):
        value.refuse()
    return value


def integer(value: Value) -> int:
    if type(value) is NamedInt:
        return value
    value = plain(value)
    if not isinstance(known(value), int) or isinstance(value, bool):
        raise Unfollowed("needs an integer")
    result: int = value
    return result


def tensor(value: Value) -> Tensor:
    if not isinstance(known(value), Tensor):
        raise Unfollowed("needs a tensor")
    result: Tensor = value
    return result
