"""What a module has done so far, and how to forget whatever unfollowed code might have changed."""

import ast
import builtins
from collections.abc import Iterator

from etl.core import limits
from etl.reader import catalogue
from etl.reader.values import (
    Definition,
    Exhausted,
    Imported,
    NumPyScalar,
    Scope,
    Stream,
    Tensor,
    Unknown,
    Value,
    View,
    kind_of,
    named,
)

DEFAULT_DTYPE = "<default dtype>"
"""Held in the module's scope under a name that no code can spell, so branches merge it too."""
NOT_FOLLOWED = "is code that kbetl cannot evaluate"

_MUTABLE = (list, dict, Tensor)
_CONTAINERS = (list, tuple, dict)
_MUTATORS = {
    *("append", "extend", "insert", "pop", "remove", "clear", "sort", "reverse"),
    *("update", "setdefault", "popitem"),
}
_HARMLESS_PACKAGES = {"builtins", "logging", "math", "numpy", "torch", "warnings"}
_HARMFUL = {
    *(f"builtins.{name}" for name in ("filter", "getattr", "map", "setattr", "sorted")),
    *("numpy.random.shuffle", "torch.utils.swap_tensors"),
}
_REBINDS_ANYTHING = {f"builtins.{name}" for name in ("exec", "eval", "globals", "locals", "vars")}
_SETS_DEFAULT = {"torch.set_default_dtype", "torch.set_default_tensor_type"}


def changes_receiver(method: str) -> bool:
    return method in _MUTATORS or (method.endswith("_") and method not in catalogue.KEEP_SHAPE)


def dotted(node: ast.expr, scope: Scope) -> str:
    """The imported thing that a name or chain of attributes stands for, or an empty string."""
    attributes = []
    while isinstance(node, ast.Attribute):
        attributes.append(node.attr)
        node = node.value
    base = scope.lookup(node.id) if isinstance(node, ast.Name) else None
    return ".".join([base.path, *attributes[::-1]]) if isinstance(base, Imported) else ""


class State:
    def __init__(self) -> None:
        self.module = Scope()
        self.module.names |= {"__name__": "problem", DEFAULT_DTYPE: "fp32"}
        self.patched: dict[str, Unknown] = {}
        self.unsure = 0
        """Above zero inside code that may or may not run."""
        self.streams: list[Stream] = []
        """Every iterator that the module has made."""
        self._losing: set[int] = set()
        self._steps = limits.READER_STEPS
        self._kinds: dict[ast.AST, set[type]] = {}
        # Each entry holds its object, so that the id cannot be given to another.
        self._spoiled: dict[int, tuple[Value, Unknown]] = {}

    def spend(self, steps: int = 1) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise Exhausted(f"takes over {limits.READER_STEPS:,} steps to follow")

    def spend_on(self, *values: Value) -> None:
        """Pays for going through these sequences and those just inside them."""
        for value in values:
            if isinstance(value, _CONTAINERS):
                self.spend(len(value))
                self.spend(sum(len(item) for item in value if isinstance(item, _CONTAINERS)))

    def refill(self) -> None:
        self._steps = limits.READER_STEPS

    def contains(self, code: ast.AST, *kinds: type) -> bool:
        if code not in self._kinds:
            found = list(map(type, ast.walk(code)))
            self.spend(len(found) // 8)
            self._kinds[code] = set(found)
        return not self._kinds[code].isdisjoint(kinds)

    def bind(self, scope: Scope, name: str, value: Value) -> None:
        scope.owner(name).names[name] = named(name, value)

    def current(self, value: Value) -> Value:
        """The value itself, or Unknown if unfollowed code may have changed it in place."""
        if not self._spoiled:
            return value
        spoiled = self._spoiled.get(id(value.owner if type(value) is View else value))
        return value if spoiled is None else spoiled[1]

    def within(self, value: Value) -> Iterator[Value]:
        """The value and all that it contains, each container once."""
        pending, seen = [value], set()
        while pending:
            self.spend()
            item = pending.pop()
            yield item
            if isinstance(item, _CONTAINERS) and id(item) not in seen:
                seen.add(id(item))
                pending.extend(item.values() if isinstance(item, dict) else item)
            elif isinstance(item, View) and id(item) not in seen:
                seen.add(id(item))
                pending.extend(item.owner.values())

    def check_intact(self, value: Value) -> None:
        if self._spoiled:
            for item in self.within(value):
                if self.current(item) is not item:
                    self.current(item).refuse()

    def spoil(self, value: Value, node: ast.AST) -> None:
        unknown = Unknown(node, "may change it in place")
        for item in self.within(value):
            if isinstance(item, _MUTABLE):
                self._spoiled.setdefault(id(item), (item, unknown))
            elif isinstance(item, Definition):
                self.forget_call(item, node)
            elif isinstance(item, Stream):
                self._lose(item, node, escapes=True)

    def opened(self, stream: Stream) -> Stream:
        self.streams.append(stream)
        return stream

    def lose_streams(self, code: ast.AST, scope: Scope, since: int | None = None) -> None:
        """Unfollowed code may draw from any iterator that it can reach, or that it has made."""
        if not self.streams:
            return
        reached = [] if since is None else self.streams[since:]
        pending, seen = [(code, scope)], set()
        while pending:
            node, names = pending.pop()
            for item in self.within([names.lookup(name.id) for name in self._mentioned(node)]):
                if isinstance(item, Stream):
                    reached.append(item)
                elif isinstance(item, Definition) and id(item) not in seen:
                    seen.add(id(item))
                    pending.append((item.node, item.scope))
                    reached += [v for v in self.within(item.defaults) if isinstance(v, Stream)]
        for stream in reached:
            self._lose(stream, code)

    def _lose(self, stream: Stream, node: ast.AST, escapes: bool = False) -> None:
        """Accounts for an unknown number of draws. If it `escapes`, its items may be changed."""
        self.spend()
        if stream.finished or id(stream) in self._losing:
            return
        if stream.lost is None:
            stream.lost = Unknown(node, "may use up an iterator")
        self._losing.add(id(stream))
        try:
            held = list(map(_contents, stream.sources))
            if stream.code:
                code, scope = stream.code
                self.forget(code, Scope(scope), node)
                first = set(self._mentioned(code.generators[0].iter))
                held += [scope.lookup(n.id) for n in self._mentioned(code) if n not in first]
            if escapes:
                self.spoil(held, node)
                return
            for source in stream.sources:
                if isinstance(source, Stream):
                    self._lose(source, node)
                elif isinstance(source, Definition):
                    self.forget_call(source, node)
        finally:
            self._losing.remove(id(stream))

    def forget_everything(self, scope: Scope, node: ast.AST) -> None:
        unknown = Unknown(node, "may rebind any name")
        for names in (scope.names, self.module.names):
            self.spend(len(names))
            for name, value in names.items():
                if not isinstance(value, Imported) and name not in ("__name__", DEFAULT_DTYPE):
                    names[name] = unknown

    def forget_foreign_call(self, path: str, node: ast.Call, scope: Scope) -> bool:
        """Accounts for a call that is not followed. True if it may also change its arguments."""
        if path in _REBINDS_ANYTHING:
            self.forget_everything(scope, node)
        elif path in _SETS_DEFAULT:
            self.module.names[DEFAULT_DTYPE] = Unknown(node, "changes the default dtype")
        package, _, name = path.partition(".")
        return (
            package not in _HARMLESS_PACKAGES
            or (package == "builtins" and not hasattr(builtins, name))
            or path in _HARMFUL
            or (path.startswith("torch.Tensor.") and changes_receiver(path))
            or any(keyword.arg == "out" for keyword in node.keywords)
        )

    def forget_call(self, definition: Definition, node: ast.AST) -> None:
        """Accounts for a run of the module's own function or class that is not followed."""
        if id(definition) not in self._spoiled:
            # Marked while its body is walked, which ends recursion.
            self._spoiled[id(definition)] = definition, Unknown(node, "calls itself")
            self.forget(definition.node, Scope(definition.scope), node)
            del self._spoiled[id(definition)]

    def forget(
        self, code: ast.AST, scope: Scope, blame: ast.AST | None = None, cause: str = NOT_FOLLOWED
    ) -> None:
        """Make unknown whatever this code could rebind or change in place."""
        blame = blame or code
        self.lose_streams(code, scope)
        nodes = list(ast.walk(code))
        self.spend(len(nodes) // 2)
        bound: set[str] = set()
        changed: list[ast.expr] = []
        filled: list[ast.expr] = []
        for node in nodes:
            bound.update(_bound_names(node))
            if isinstance(node, ast.Global):
                scope.globals.update(node.names)
            elif isinstance(node, ast.Nonlocal) and scope.parent is not None:
                self.forget_everything(scope.parent, blame)
            elif isinstance(node, ast.AugAssign) and isinstance(node.target, ast.Name):
                changed.append(node.target)
            elif isinstance(node, ast.Attribute) and not isinstance(node.ctx, ast.Load):
                changed.append(node.value)
            elif isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
                filled.append(node.value)
            elif isinstance(node, ast.Call):
                changed += self._changed_by_call(node, scope)

        # Setting items changes a tensor's values only.
        for owner in filled:
            name = owner.id if isinstance(owner, ast.Name) else ""
            if name in bound or not isinstance(scope.lookup(name), Tensor):
                changed.append(owner)
        roots = {name.id for each in changed for name in self._mentioned(each)}
        # What is changed through a name bound in here could be anything that the code mentions.
        if roots & bound:
            roots.update(node.id for node in nodes if isinstance(node, ast.Name))
        for name in sorted(roots):
            self.spoil(scope.lookup(name), blame)
        for name in bound - _comprehension_names(nodes):
            self.bind(scope, name, Unknown(blame, cause))

    def _mentioned(self, code: ast.AST) -> list[ast.Name]:
        nodes = list(ast.walk(code))
        self.spend(len(nodes) // 4)
        return [node for node in nodes if isinstance(node, ast.Name)]

    def merged_results(self, a: Value, b: Value, node: ast.AST) -> Value:
        """As `merged`, but item by item, for sequences that no name can change afterwards."""
        self.spend()
        a, b = self.current(a), self.current(b)
        if isinstance(a, list | tuple) and type(a) is type(b) and len(a) == len(b):
            items = [self.merged_results(x, y, node) for x, y in zip(a, b, strict=True)]
            return items if isinstance(a, list) else tuple(items)
        return merged(a, b, node)

    def _changed_by_call(self, call: ast.Call, scope: Scope) -> list[ast.expr]:
        changed: list[ast.expr] = []
        function = call.func
        if isinstance(function, ast.Name) or (
            isinstance(function, ast.Attribute) and changes_receiver(function.attr)
        ):
            changed.append(function)
        elif isinstance(function, ast.Attribute):
            owners = self._mentioned(function.value)
            changed += [name for name in owners if isinstance(scope.lookup(name.id), Definition)]
        if self.forget_foreign_call(dotted(function, scope), call, scope):
            changed += [*call.args, *(keyword.value for keyword in call.keywords)]
        return changed


def merged(a: Value, b: Value, node: ast.AST) -> Value:
    """What is known of a value that is one of these two."""
    if a is b:
        return a
    if (
        isinstance(a, NumPyScalar)
        and kind_of(a)
        and type(b) is NumPyScalar
        and kind_of(a) is kind_of(b)
    ):
        return NumPyScalar(merged(a.number, b.number, node))
    if isinstance(a, Tensor) and isinstance(b, Tensor):
        same = (a.shape, a.dtype) == (b.shape, b.dtype)
    elif isinstance(a, Imported) and isinstance(b, Imported):
        same = a.path == b.path
    else:
        same = isinstance(a, int | float | str) and type(a) is type(b) and a == b
    if same:
        return a
    alike = kind_of(a) is kind_of(b) and NumPyScalar not in (type(a), type(b))
    kind = kind_of(a) if alike else None
    return Unknown(node, "chooses by something that only running the module would give", kind)


def _contents(source: Value) -> Value:
    """What an iterator hands out of its source, which is never the source itself."""
    if isinstance(source, dict):
        return tuple(source.values())
    return tuple(source) if isinstance(source, list) else source


def _names(node: ast.AST) -> list[ast.Name]:
    return [inner for inner in ast.walk(node) if isinstance(inner, ast.Name)]


def _bound_names(node: ast.AST) -> list[str]:
    if isinstance(node, ast.Name):
        return [] if isinstance(node.ctx, ast.Load) else [node.id]
    if isinstance(node, ast.alias):
        return [node.asname or node.name.partition(".")[0]]
    # Definitions, exception handlers and match patterns.
    return [name for key in ("name", "rest") if isinstance(name := getattr(node, key, None), str)]


def _comprehension_names(nodes: list[ast.AST]) -> set[str]:
    """Names that only comprehensions bind, which therefore stay inside them."""
    own = [name for n in nodes if isinstance(n, ast.comprehension) for name in _names(n.target)]
    inside = set(map(id, own))
    others = {name for node in nodes if id(node) not in inside for name in _bound_names(node)}
    return {name.id for name in own} - others
