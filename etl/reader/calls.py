"""Calls of what the module did not define itself: PyTorch, builtins and methods."""

import ast
from collections.abc import Callable

from etl.reader import arithmetic, catalogue, creators, iteration, shapes
from etl.reader.state import DEFAULT_DTYPE, State, changes_receiver, dotted
from etl.reader.values import (
    Distribution,
    Dtype,
    Imported,
    Scope,
    Tensor,
    Unfollowed,
    Unknown,
    Value,
    View,
    known,
    tensor,
)

_PLAIN = arithmetic.FUNCTIONS | catalogue.FUNCTIONS
_DICT = _PLAIN["builtins.dict"]
_NUMPY_SPELLINGS = {"axis": "dim", "keepdims": "keepdim"}
_LAZY = {"builtins.filter", "builtins.iter", "builtins.map"}
_NOT_FOLLOWED = "is a call that kbetl cannot evaluate"


def creates_tensor(call: ast.Call, scope: Scope) -> bool:
    method = call.func.attr if isinstance(call.func, ast.Attribute) else ""
    if path := dotted(call.func, scope):
        return path in creators.FUNCTIONS
    return method in creators.TENSOR_METHODS or method in creators.DISTRIBUTION_METHODS


def imported(state: State, path: str) -> Value:
    if path in state.patched:
        return state.patched[path]
    package, _, name = path.rpartition(".")
    if package == "torch" and name in shapes.DTYPES:
        return Dtype(shapes.DTYPES[name])
    return arithmetic.CONSTANTS[path] if path in arithmetic.CONSTANTS else Imported(path)


class Call:
    """One call, with its arguments evaluated."""

    def __init__(
        self, state: State, scope: Scope, node: ast.Call, args: list[Value], named: dict[str, Value]
    ) -> None:
        self.state = state
        self.scope = scope
        self.node = node
        self.args = args
        self.named = named

    def function(self, path: str) -> Value:
        package, _, name = path.rpartition(".")
        if "out" in self.named:
            return self.foreign(path)
        if path in creators.FUNCTIONS:
            return self._create(creators.FUNCTIONS[path])
        if path in iteration.FUNCTIONS:
            return iteration.FUNCTIONS[path](self.state, *self.args, **self.named)
        if path in iteration.CONSUMERS and self.args:
            self.args[0] = iteration.drained(self.state, self.args[0])
        if path in _PLAIN:
            return self._apply(_PLAIN[path])
        if package in ("torch", "torch.nn.functional") and name in catalogue.OPERATIONS:
            first = self.args.pop(0) if self.args else self.named.pop("input")
            return self._apply(catalogue.OPERATIONS[name], tensor(first))
        if package == "torch.nn.init" and name.endswith("_"):
            return tensor(self.args[0])
        if package.startswith("torch.distributions") and name in creators.DISTRIBUTIONS:
            return self._apply(creators.distribution)
        if path == "torch.set_default_dtype" and self.args and isinstance(self.args[0], Dtype):
            self.state.module.names[DEFAULT_DTYPE] = str(self.args[0])
            return None
        if path == "torch.get_default_dtype":
            return Dtype(known(self.state.module.names[DEFAULT_DTYPE]))
        return self.foreign(path)

    def method(self, receiver: Value, name: str) -> Value:
        if isinstance(receiver, Tensor):
            if name in catalogue.OPERATIONS:
                return self._apply(catalogue.OPERATIONS[name], receiver)
            if name in catalogue.KEEP_SHAPE:
                return receiver
            if name in creators.TENSOR_METHODS:
                return self._create(creators.TENSOR_METHODS[name], receiver)
        elif isinstance(receiver, Distribution) and name in creators.DISTRIBUTION_METHODS:
            return self._create(creators.DISTRIBUTION_METHODS[name], receiver)
        elif isinstance(receiver, list) and name in ("append", "extend") and not self.state.unsure:
            return self._grow(receiver, name)
        elif isinstance(receiver, dict) and name in ("keys", "values", "items"):
            return View(receiver, name)
        elif isinstance(receiver, dict) and name == "get":
            return receiver.get(arithmetic.flat(self.args[0]), *self.args[1:])
        elif isinstance(receiver, list | dict) and name == "copy":
            return receiver.copy()
        if changes_receiver(name):
            self.state.spoil(receiver, self.node)
        if isinstance(receiver, str):
            return Unknown(self.node, _NOT_FOLLOWED, str if name == "format" else None)
        return self.foreign("", receiver)

    def foreign(self, path: str, callee: Value = None) -> Value:
        if self.state.forget_foreign_call(path, self.node, self.scope):
            self.state.spoil([self.args, self.named], self.node)
        if path in _LAZY or path.startswith("itertools."):
            why = Unknown(self.node, _NOT_FOLLOWED)
            return iteration.unfollowed(self.state, why, *self.args, *self.named.values())
        if isinstance(callee, Unknown):
            callee.refuse()
        raise Unfollowed(_NOT_FOLLOWED)

    def _grow(self, receiver: list[Value], name: str) -> None:
        try:
            (added,) = self.args
            iteration.extend(self.state, receiver, [added] if name == "append" else added)
        except (Unfollowed, ValueError):
            self.state.spoil(receiver, self.node)
            raise

    def _create(self, creator: Callable[..., Value], *first: Value) -> Tensor:
        created = tensor(self._apply(creator, *first))
        created.site = self.node
        return created

    def _apply(self, function: Callable[..., Value], *first: Value) -> Value:
        self.state.check_intact([self.args, self.named])
        self.state.spend_on(*self.args, *self.named.values())
        named = {_NUMPY_SPELLINGS.get(key, key): value for key, value in self.named.items()}
        return function(*first, *self.args, **(self.named if function is _DICT else named))
