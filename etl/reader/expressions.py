"""Evaluates expressions. What cannot be known becomes an Unknown that names its place."""

import ast
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from etl.core import limits
from etl.reader import arithmetic, catalogue, iteration, operations, shapes
from etl.reader.calls import Call, imported
from etl.reader.state import DEFAULT_DTYPE, State, changes_receiver, merged
from etl.reader.values import (
    Definition,
    Distribution,
    Exhausted,
    Imported,
    NumPyScalar,
    OverLimit,
    Range,
    Scope,
    Stream,
    Tensor,
    Unfollowed,
    Unknown,
    Value,
    known,
)

# What Python itself raises when code such as `1 // 0` or `shape[9]` is applied to known values.
FAILURES = (Unfollowed, ArithmeticError, LookupError, TypeError, ValueError)


def unknown_from(error: Exception, node: ast.AST) -> Unknown:
    if not isinstance(error, Unfollowed):
        return Unknown(
            node, f"fails, or is a form that kbetl cannot evaluate ({type(error).__name__})"
        )
    if isinstance(error.cause, Unknown):
        blamed = error.cause
        return Unknown(blamed.node or node, blamed.cause, over_limit=blamed.over_limit)
    return Unknown(node, error.cause, over_limit=isinstance(error, OverLimit))


class Expressions:
    def __init__(self) -> None:
        self.state = State()
        self._depth = 0

    def assign(self, target: ast.expr, value: Value, scope: Scope) -> None:
        raise NotImplementedError

    def run(self, function: Definition, args: list[Value], named: dict[str, Value]) -> Value:
        raise NotImplementedError

    def evaluate(self, node: ast.expr, scope: Scope) -> Value:
        self.state.spend()
        # Most of what is evaluated is a name or a small literal.
        if type(node) is ast.Name:
            return self.state.current(scope.lookup(node.id))
        if type(node) is ast.Constant and (type(node.value) is not int or node.value < 2**63):
            return node.value
        if self._depth > limits.READER_DEPTH:
            raise Exhausted(f"line {node.lineno} is nested over {limits.READER_DEPTH} deep")
        self._depth += 1
        streams = len(self.state.streams)
        try:
            value = _HANDLERS.get(type(node), Expressions._unfollowed)(self, node, scope)
            value = self._settled(value, node)
        except FAILURES as error:
            value = unknown_from(error, node)
        finally:
            self._depth -= 1
        if type(value) is Unknown:
            self.state.lose_streams(node, scope, streams)
        return value

    def truth(self, node: ast.expr, scope: Scope) -> bool | None:
        try:
            return bool(self.evaluate(node, scope))
        except Unfollowed:
            return None

    def either(self, node: ast.AST, scope: Scope, *branches: Callable[[], Value]) -> list[Value]:
        """Follow each branch from the same start, and keep only the names they agree on."""
        scopes = [scope] if scope is self.state.module else [scope, self.state.module]
        start = [each.names for each in scopes]
        results, ends = [], []
        streams = len(self.state.streams)
        self.state.unsure += 1
        try:
            for branch in branches:
                for each, names in zip(scopes, start, strict=True):
                    self.state.spend(len(names) // 8)
                    each.names = dict(names)
                results.append(branch())
                ends.append([each.names for each in scopes])
        finally:
            self.state.unsure -= 1
        # A name that holds an iterator on one path only no longer leads to it.
        self.state.lose_streams(node, scope, streams)
        for at, each in enumerate(scopes):
            unbound = Unknown(node, "may leave it unbound")
            for other in (end[at] for end in ends[:-1]):
                for name in each.names.keys() | other.keys():
                    a, b = other.get(name, unbound), each.names.get(name, unbound)
                    each.names[name] = merged(a, b, node)
        return results

    def assign_round(self, target: ast.expr, item: Value, scope: Scope) -> None:
        """A loop variable is no constant, so what it holds keeps its own name."""
        if isinstance(target, ast.Name):
            scope.owner(target.id).names[target.id] = item
        else:
            self.assign(target, item, scope)

    def define(self, node: ast.FunctionDef | ast.Lambda, scope: Scope) -> Definition:
        given = node.args
        if not (given.defaults or given.kw_defaults):
            return Definition(node, scope, {})
        positional = (given.posonlyargs + given.args)[::-1]
        pairs: list[tuple[ast.arg, ast.expr | None]] = [
            *zip(positional, given.defaults[::-1], strict=False),
            *zip(given.kwonlyargs, given.kw_defaults, strict=True),
        ]
        defaults = {name.arg: self.evaluate(value, scope) for name, value in pairs if value}
        return Definition(node, scope, defaults)

    def _settled(self, value: Value, node: ast.expr) -> Value:
        if isinstance(value, (Tensor, Distribution)):
            made = value if isinstance(value, Tensor) else value.draw
            if made.dtype == shapes.DEFAULT:
                made.dtype = known(self.state.module.names[DEFAULT_DTYPE])
            shapes.checked(made)
        elif isinstance(value, (tuple, list, dict)):
            self.state.spend(len(value) // 8)
        elif isinstance(value, Unknown) and value.node is None:
            value.node = node
        elif isinstance(value, NumPyScalar):
            self._settled(value.number, node)
        return self.state.current(value)

    def _unfollowed(self, node: ast.expr, scope: Scope) -> Value:
        self.state.forget(node, scope)
        raise Unfollowed("is a construct that kbetl cannot evaluate")

    def _constant(self, node: ast.Constant, scope: Scope) -> Value:
        return arithmetic.bounded(node.value)

    def _spread(self, nodes: Sequence[ast.expr], scope: Scope) -> list[Value]:
        # Everything is evaluated before a splat can fail, so that no side effect is missed.
        parts = [
            self._splat(n, scope) if isinstance(n, ast.Starred) else self.evaluate(n, scope)
            for n in nodes
        ]
        arithmetic.check_length(len(parts))
        if ast.Starred not in map(type, nodes):
            return parts
        values: list[Value] = []
        for node, part in zip(nodes, parts, strict=True):
            values += arithmetic.items(part) if isinstance(node, ast.Starred) else [part]
            arithmetic.check_length(len(values))
        return values

    def _splat(self, node: ast.Starred, scope: Scope) -> Value:
        try:
            return iteration.drained(self.state, self.evaluate(node.value, scope))
        except FAILURES as error:
            return unknown_from(error, node)

    def _sequence(self, node: ast.List | ast.Tuple, scope: Scope) -> Value:
        values = self._spread(node.elts, scope)
        return values if isinstance(node, ast.List) else tuple(values)

    def _dict(self, node: ast.Dict, scope: Scope) -> Value:
        result = {}
        for key, item in zip(node.keys, self._spread(node.values, scope), strict=True):
            if key is None:
                result.update(_mapping(item))
            else:
                result[arithmetic.flat(self.evaluate(key, scope))] = item
        return result

    def _binary(self, node: ast.BinOp, scope: Scope) -> Value:
        left, right = self.evaluate(node.left, scope), self.evaluate(node.right, scope)
        return arithmetic.binary(type(node.op), left, right)

    def _unary(self, node: ast.UnaryOp, scope: Scope) -> Value:
        return arithmetic.unary(type(node.op), self.evaluate(node.operand, scope))

    def _boolean(self, node: ast.BoolOp, scope: Scope) -> Value:
        for operand in node.values[:-1]:
            value = self.evaluate(operand, scope)
            try:
                if bool(value) == isinstance(node.op, ast.Or):
                    return value
            except Unfollowed:
                self.state.forget(node, scope)
                raise
        return self.evaluate(node.values[-1], scope)

    def _compare(self, node: ast.Compare, scope: Scope) -> Value:
        sides = self._spread([node.left, *node.comparators], scope)
        self.state.spend_on(*sides)
        results = [
            arithmetic.comparison(type(op), left, right)
            for op, left, right in zip(node.ops, sides, sides[1:], strict=False)
        ]
        return next((result for result in results[:-1] if not result), results[-1])

    def _choice(self, node: ast.IfExp, scope: Scope) -> Value:
        test = self.truth(node.test, scope)
        if test is not None:
            return self.evaluate(node.body if test else node.orelse, scope)
        a, b = self.either(
            node,
            scope,
            lambda: self.evaluate(node.body, scope),
            lambda: self.evaluate(node.orelse, scope),
        )
        fresh = all(isinstance(side, ast.List | ast.Tuple) for side in (node.body, node.orelse))
        return self.state.merged_results(a, b, node) if fresh else merged(a, b, node)

    def _attribute(self, node: ast.Attribute, scope: Scope) -> Value:
        owner = self.evaluate(node.value, scope)
        if isinstance(owner, Imported):
            return imported(self.state, f"{owner.path}.{node.attr}")
        if isinstance(known(owner), Tensor) and node.attr in catalogue.ATTRIBUTES:
            return catalogue.ATTRIBUTES[node.attr](owner)
        if isinstance(owner, operations.Ranked) and node.attr in owner._fields:
            return getattr(owner, node.attr)
        if changes_receiver(node.attr):
            self.state.spoil(owner, node)
        raise Unfollowed("is an attribute that kbetl cannot evaluate")

    def _slice(self, node: ast.Slice, scope: Scope) -> Value:
        parts = (node.lower, node.upper, node.step)
        return slice(*(part and self.evaluate(part, scope) for part in parts))

    def _subscript(self, node: ast.Subscript, scope: Scope) -> Value:
        owner, index = self.evaluate(node.value, scope), self.evaluate(node.slice, scope)
        self.state.spend_on(index)
        if isinstance(owner, Tensor):
            return shapes.indexed(owner, index)
        if isinstance(owner, Range) and isinstance(index, slice):
            return Range(owner[index])
        return owner[index if isinstance(index, slice) else arithmetic.flat(index)]

    def _text(self, node: ast.JoinedStr, scope: Scope) -> Value:
        for part in node.values:
            if isinstance(part, ast.FormattedValue):
                self.evaluate(part.value, scope)
        return Unknown(node, "builds a string", str)

    def _walrus(self, node: ast.NamedExpr, scope: Scope) -> Value:
        self.assign(node.target, self.evaluate(node.value, scope), scope)
        return scope.lookup(node.target.id)

    def _comprehension(self, node: ast.ListComp | ast.GeneratorExp, scope: Scope) -> Value:
        if self.state.contains(node, ast.NamedExpr):
            return self._unfollowed(node, scope)
        own = Scope(scope)
        try:
            # Only the first iterable is evaluated at once. The rest waits until an item is drawn.
            source = self.evaluate(node.generators[0].iter, scope)
            rounds = self._rounds(node.generators, iteration.each(self.state, source), own)
            lazy = (self.evaluate(node.elt, own) for _ in rounds)
            if isinstance(node, ast.GeneratorExp):
                return self.state.opened(Stream(lazy, (source,), (node, scope)))
            values = list(lazy)
        except FAILURES:
            self.state.forget(node, scope)
            raise
        arithmetic.check_length(len(values))
        return values

    def _rounds(
        self, loops: list[ast.comprehension], items: Iterator[Value], scope: Scope
    ) -> Iterator[None]:
        for item in items:
            self.state.spend()
            self.assign_round(loops[0].target, item, scope)
            if not all(self.evaluate(test, scope) for test in loops[0].ifs):
                continue
            if len(loops) == 1:
                yield
            else:
                inner = iteration.each(self.state, self.evaluate(loops[1].iter, scope))
                yield from self._rounds(loops[1:], inner, scope)

    def _call(self, node: ast.Call, scope: Scope) -> Value:
        method = node.func.attr if isinstance(node.func, ast.Attribute) else None
        callee = self.evaluate(
            getattr(node.func, "value", node.func) if method else node.func, scope
        )
        if method and isinstance(callee, Imported):
            callee, method = imported(self.state, f"{callee.path}.{method}"), None
        try:
            args, named = self._spread(node.args, scope), self._keywords(node, scope)
        except FAILURES:
            self.state.forget(node, scope)
            raise
        call = Call(self.state, scope, node, args, named)
        if isinstance(callee, Definition):
            if method is None and not isinstance(callee.node, ast.ClassDef):
                return self.run(callee, args, named)
            self.state.forget_call(callee, node)
        elif method:
            return call.method(callee, method)
        elif isinstance(callee, Imported):
            return call.function(callee.path)
        return call.foreign("", callee)

    def _keywords(self, node: ast.Call, scope: Scope) -> dict[str, Value]:
        named: dict[str, Value] = {}
        for keyword in node.keywords:
            value = self.evaluate(keyword.value, scope)
            named.update({keyword.arg: value} if keyword.arg else _mapping(value))
        return named


def _mapping(value: Value) -> dict[Any, Value]:
    if not isinstance(known(value), dict):
        raise Unfollowed("needs a dict")
    return dict(value)


_HANDLERS: dict[type, Callable[[Expressions, Any, Scope], Value]] = {
    ast.Attribute: Expressions._attribute,
    ast.BinOp: Expressions._binary,
    ast.BoolOp: Expressions._boolean,
    ast.Call: Expressions._call,
    ast.Compare: Expressions._compare,
    ast.Constant: Expressions._constant,
    ast.Dict: Expressions._dict,
    ast.GeneratorExp: Expressions._comprehension,
    ast.IfExp: Expressions._choice,
    ast.JoinedStr: Expressions._text,
    ast.Lambda: Expressions.define,
    ast.List: Expressions._sequence,
    ast.ListComp: Expressions._comprehension,
    ast.NamedExpr: Expressions._walrus,
    ast.Slice: Expressions._slice,
    ast.Subscript: Expressions._subscript,
    ast.Tuple: Expressions._sequence,
    ast.UnaryOp: Expressions._unary,
}
