"""Follows statements and the module's own functions, with Python's meaning."""

import ast
import math
import typing
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, NamedTuple

from etl.reader import arithmetic, iteration
from etl.reader.calls import imported
from etl.reader.expressions import FAILURES, Expressions, unknown_from
from etl.reader.state import NOT_FOLLOWED, State, dotted
from etl.reader.values import (
    Definition,
    Exhausted,
    Imported,
    Scope,
    Stream,
    Tensor,
    Unfollowed,
    Unknown,
    Value,
    plain,
)

_TRANSPARENT = {"torch.no_grad", "torch.inference_mode", "torch.device", "torch.cuda.device"}
_EXPORTS = {"math": [name for name in dir(math) if name[0] != "_"], "typing": typing.__all__}
_MOST_ROUNDS = 256
_MOST_OVERRUNS = 1


class Returned(NamedTuple):
    value: Value


class Interpreter(Expressions):
    def __init__(self) -> None:
        super().__init__()
        self.leading: dict[tuple[int, int], str] = {}
        """The name assigned, by the position at which the assigned expression starts."""

    def module(self, tree: ast.Module) -> Returned | None:
        """A statement that is too costly to follow is forgotten, as it may feed no input."""
        scope, overruns = self.state.module, 0
        for node in tree.body:
            try:
                if stopped := self.block([node], scope):
                    return stopped
            except Exhausted as error:
                if (overruns := overruns + 1) > _MOST_OVERRUNS:
                    raise
                self.state.refill()
                self.state.forget(node, scope, cause=f"is over a limit: {error}")
        return None

    def block(self, body: Sequence[ast.stmt], scope: Scope) -> Returned | None:
        for at, node in enumerate(body):
            self.state.spend()
            if isinstance(node, ast.If) and self.state.contains(node, ast.Return):
                # What follows runs only on the paths that have not returned.
                return self._if(node, scope, body[at + 1 :])
            try:
                returned = _HANDLERS.get(type(node), Interpreter._skip)(self, node, scope)
            except FAILURES:
                returned = self._skip(node, scope)
            if returned:
                if isinstance(returned.value, Unknown):
                    # The function may not have returned here, so the rest may run too.
                    for later in body[at + 1 :]:
                        self.state.forget(later, scope)
                return returned
        return None

    def run(self, function: Definition, args: list[Value], named: dict[str, Value]) -> Value:
        if self.state.contains(function.node, ast.Yield, ast.YieldFrom):
            sources = function, *args, *named.values()
            self.state.spoil(sources, function.node)
            why = Unknown(function.node, "is a generator function")
            return iteration.unfollowed(self.state, why, *sources)
        return self.enter(function, args, named)[0]

    def enter(
        self, function: Definition, args: list[Value], named: dict[str, Value]
    ) -> tuple[Value, Scope]:
        """A function's result, and its scope as it returned."""
        node, scope = function.node, Scope(function.scope)
        if isinstance(node, ast.ClassDef):
            raise Unfollowed("is a class")
        scope.names = _parameters(node.args, function, args, named)
        if isinstance(node, ast.Lambda):
            return self.evaluate(node.body, scope), scope
        decorators = (getattr(each, "func", each) for each in node.decorator_list)
        if any(dotted(each, function.scope) not in _TRANSPARENT for each in decorators):
            self.state.spoil([function, args, named], node)
            cause = "is a decorator that kbetl cannot evaluate"
            return Unknown(node.decorator_list[0], cause), scope
        returned = self.block(node.body, scope)
        return returned and returned.value, scope

    def assign(self, target: ast.expr, value: Value, scope: Scope) -> None:
        if isinstance(target, ast.Name):
            self.state.bind(scope, target.id, value)
        elif isinstance(target, ast.Tuple | ast.List):
            for inner, item in zip(target.elts, _unpacked(self.state, target, value), strict=True):
                self.assign(inner.value if isinstance(inner, ast.Starred) else inner, item, scope)
        elif isinstance(target, ast.Subscript):
            self._set_item(target, value, scope)
        elif isinstance(target, ast.Attribute):
            owner = self.evaluate(target.value, scope)
            if isinstance(owner, Imported):
                self.state.patched[f"{owner.path}.{target.attr}"] = Unknown(target, "is replaced")
            elif not (isinstance(owner, Tensor) and target.attr == "requires_grad"):
                self.state.spoil([owner, value], target)

    def _set_item(self, target: ast.Subscript, value: Value, scope: Scope) -> None:
        owner, index = self.evaluate(target.value, scope), self.evaluate(target.slice, scope)
        if isinstance(owner, Tensor):
            return
        if isinstance(owner, list):
            index = plain(index)
        if (
            isinstance(owner, list | dict)
            and isinstance(index, int | str)
            and not self.state.unsure
        ):
            owner[index] = value  # type: ignore[index]
        else:
            self.state.spoil([owner, value], target)

    def _skip(self, node: ast.stmt, scope: Scope) -> Returned | None:
        self.state.forget(node, scope)
        leaves = self.state.contains(node, ast.Return)
        unsure = leaves and scope is not self.state.module
        return Returned(Unknown(node, NOT_FOLLOWED)) if unsure else None

    def _nothing(self, node: ast.stmt, scope: Scope) -> None:
        pass

    def _assert(self, node: ast.Assert, scope: Scope) -> None:
        self.evaluate(node.test, scope)

    def _expression(self, node: ast.Expr, scope: Scope) -> Returned | None:
        if isinstance(node.value, ast.Yield | ast.YieldFrom):
            return Returned(Unknown(node, NOT_FOLLOWED))
        self.evaluate(node.value, scope)
        return None

    def _assign(self, node: ast.Assign | ast.AnnAssign, scope: Scope) -> None:
        if node.value is None:
            return
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        value = self.evaluate(node.value, scope)
        if isinstance(targets[0], ast.Name):
            self.leading[node.value.lineno, node.value.col_offset] = targets[0].id
        for target in targets:
            self.assign(target, value, scope)

    def _augment(self, node: ast.AugAssign, scope: Scope) -> None:
        old = self.evaluate(node.target, scope)
        if isinstance(old, Tensor) and not isinstance(node.op, ast.MatMult):
            # In place, a tensor keeps its shape and dtype whatever the operand.
            self.evaluate(node.value, scope)
            return
        combined: ast.expr = ast.BinOp(node.target, node.op, node.value)
        if isinstance(old, list) and isinstance(node.op, ast.Add) and not self.state.unsure:
            combined = ast.Call(ast.Attribute(node.target, "extend", ast.Load()), [node.value], [])
        new = self.evaluate(ast.copy_location(combined, node), scope)
        if isinstance(old, list):
            if new is None:
                return
            if isinstance(new, list) and not self.state.unsure:
                old[:] = new
                return
            self.state.spoil(old, node)
        elif isinstance(old, dict):
            self.state.spoil(old, node)
        self.assign(node.target, new, scope)

    def _import(self, node: ast.Import, scope: Scope) -> None:
        for alias in node.names:
            top = alias.name.partition(".")[0]
            self.state.bind(
                scope, alias.asname or top, Imported(alias.name if alias.asname else top)
            )

    def _import_from(self, node: ast.ImportFrom, scope: Scope) -> None:
        module = "." * node.level + (node.module or "")
        names = {alias.asname or alias.name: alias.name for alias in node.names}
        if "*" in names and module not in _EXPORTS:
            self.state.forget_everything(scope, node)
            return
        for name in _EXPORTS[module] if "*" in names else names:
            self.state.bind(scope, name, imported(self.state, f"{module}.{names.get(name, name)}"))

    def _decorate(self, node: ast.FunctionDef | ast.ClassDef, scope: Scope) -> None:
        for decorator in node.decorator_list:
            self.state.spoil(self.evaluate(decorator, scope), decorator)

    def _function(self, node: ast.FunctionDef, scope: Scope) -> None:
        self._decorate(node, scope)
        self.state.bind(scope, node.name, self.define(node, scope))

    def _class(self, node: ast.ClassDef, scope: Scope) -> None:
        self._decorate(node, scope)
        for statement in node.body:
            docstring = isinstance(getattr(statement, "value", None), ast.Constant)
            if not isinstance(statement, ast.FunctionDef) and not docstring:
                self.state.forget(statement, Scope(scope))
        self.state.bind(scope, node.name, Definition(node, scope, {}))

    def _global(self, node: ast.Global, scope: Scope) -> None:
        scope.globals.update(node.names)

    def _return(self, node: ast.Return, scope: Scope) -> Returned:
        return Returned(self.evaluate(node.value, scope) if node.value else None)

    def _raise(self, node: ast.Raise, scope: Scope) -> Returned | None:
        # A guard that may not fire says nothing: the module was timed, so it did not.
        return None if self.state.unsure else Returned(Unknown(node, "raises an exception"))

    def _if(self, node: ast.If, scope: Scope, rest: Sequence[ast.stmt] = ()) -> Returned | None:
        test = self.truth(node.test, scope)
        paths = [[*node.body, *rest], [*node.orelse, *rest]]
        if test is None:
            return self._one_of(node, scope, paths)
        return self.block(paths[0 if test else 1], scope)

    def _try(self, node: ast.Try, scope: Scope) -> Returned | None:
        # An exception can come between any two statements, so each start of the body is a path.
        self.state.spend(len(node.body) ** 2 * len(node.handlers))
        paths = [node.body + node.orelse] + [
            node.body[:done] + handler.body
            for handler in node.handlers
            if not isinstance(handler.body[-1], ast.Raise)
            for done in range(len(node.body))
        ]
        returned = self._one_of(node, scope, paths)
        return self.block(node.finalbody, scope) or returned

    def _one_of(self, node: ast.stmt, scope: Scope, paths: list[list[ast.stmt]]) -> Returned | None:
        results = self.either(node, scope, *(partial(self.block, path, scope) for path in paths))
        if not any(results):
            return None
        if not all(results):
            return Returned(Unknown(node, "returns by something that only running it would give"))
        values = (returned.value for returned in results)
        return Returned(reduce(partial(self.state.merged_results, node=node), values))

    def _for(self, node: ast.For, scope: Scope) -> Returned | None:
        if self.state.contains(node, ast.Break, ast.Continue):
            return self._skip(node, scope)
        sequence = self.evaluate(node.iter, scope)
        if isinstance(sequence, tuple | list | dict) and len(sequence) > _MOST_ROUNDS:
            return self._skip(node, scope)
        for done, item in enumerate(iteration.each(self.state, sequence)):
            if done == _MOST_ROUNDS:
                return self._skip(node, scope)
            self.assign_round(node.target, item, scope)
            if returned := self.block(node.body, scope):
                return returned
        return self.block(node.orelse, scope)

    def _with(self, node: ast.With, scope: Scope) -> Returned | None:
        for item in node.items:
            manager = getattr(item.context_expr, "func", item.context_expr)
            if item.optional_vars or dotted(manager, scope) not in _TRANSPARENT:
                return self._skip(node, scope)
            self.state.lose_streams(item.context_expr, scope)
        return self.block(node.body, scope)

    def _nonlocal(self, node: ast.Nonlocal, scope: Scope) -> Returned:
        self.state.forget(node, scope)
        return Returned(Unknown(node, NOT_FOLLOWED))


def _unpacked(state: State, target: ast.Tuple | ast.List, value: Value) -> list[Value]:
    try:
        items = list(arithmetic.items(iteration.drained(state, value)))
        for at, inner in enumerate(target.elts):
            if isinstance(inner, ast.Starred) and len(items) >= len(target.elts) - 1:
                end = len(items) - (len(target.elts) - at - 1)
                items[at:end] = [items[at:end]]
        if len(items) != len(target.elts):
            raise Unfollowed(f"unpacks {len(items)} values into {len(target.elts)} names")
    except Unfollowed as error:
        if isinstance(value, Stream):
            state.spoil(value, target)
        return [unknown_from(error, target)] * len(target.elts)
    return items


def _parameters(
    declared: ast.arguments, function: Definition, args: list[Value], named: dict[str, Value]
) -> dict[str, Value]:
    """A parameter is no constant, so what it holds keeps the caller's name for it."""
    if not (args or named or declared.args or declared.posonlyargs or declared.kwonlyargs):
        return {
            each.arg: empty for each, empty in ((declared.vararg, ()), (declared.kwarg, {})) if each
        }
    positional = [each.arg for each in declared.posonlyargs + declared.args]
    names = [*positional, *(each.arg for each in declared.kwonlyargs)]
    extra = {key: value for key, value in named.items() if key not in names}
    values = {**function.defaults, **dict(zip(positional, args, strict=False))}
    values |= {key: value for key, value in named.items() if key in names}
    surplus = (extra and not declared.kwarg) or (
        len(args) > len(positional) and not declared.vararg
    )
    if surplus or len(values) < len(names):
        raise Unfollowed("is called with arguments that do not fit")
    if declared.vararg:
        values[declared.vararg.arg] = tuple(args[len(positional) :])
    if declared.kwarg:
        values[declared.kwarg.arg] = extra
    return values


_HANDLERS: dict[type, Callable[[Interpreter, Any, Scope], Returned | None]] = {
    ast.AnnAssign: Interpreter._assign,
    ast.Assert: Interpreter._assert,
    ast.Assign: Interpreter._assign,
    ast.AugAssign: Interpreter._augment,
    ast.ClassDef: Interpreter._class,
    ast.Expr: Interpreter._expression,
    ast.For: Interpreter._for,
    ast.FunctionDef: Interpreter._function,
    ast.Global: Interpreter._global,
    ast.If: Interpreter._if,
    ast.Import: Interpreter._import,
    ast.ImportFrom: Interpreter._import_from,
    ast.Nonlocal: Interpreter._nonlocal,
    ast.Pass: Interpreter._nothing,
    ast.Raise: Interpreter._raise,
    ast.Return: Interpreter._return,
    ast.Try: Interpreter._try,
    ast.With: Interpreter._with,
}
