"""What a module says, apart from how it is laid out, and how two versions of it differ."""

import ast
import difflib
from collections.abc import Iterator

from etl.reader.parsing import parse

_UNPARSABLE = (SyntaxError, ValueError, LookupError, RecursionError, MemoryError)
_DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
_PARTS = {"inputs": "get_inputs", "arguments": "get_init_inputs", "computation": "Model"}


def is_same_syntax(a: bytes, b: bytes) -> bool:
    """Whether their syntax trees are equal, docstrings aside."""
    try:
        return _equal(parse(a), parse(b))
    except _UNPARSABLE:
        return a.splitlines() == b.splitlines()


def changed_parts(old: bytes, new: bytes) -> list[str]:
    """Which of the inputs, the constructor's arguments and the computation differ."""
    try:
        before, after = (_definitions(parse(source)) for source in (old, new))
        changed = {
            n for n in before.keys() | after.keys() if not _equal(before.get(n), after.get(n))
        }
    except _UNPARSABLE:
        return []
    return [part for part, name in _PARTS.items() if not changed.isdisjoint(_needed(name, after))]


def changed_lines(old: bytes, new: bytes) -> list[str]:
    """Each starts with - or +. Blank lines and the ends of lines count for nothing."""
    before, after = (
        [line.rstrip() for line in source.decode(errors="replace").splitlines() if line.strip()]
        for source in (old, new)
    )
    lines = list(difflib.unified_diff(before, after, n=0, lineterm=""))[2:]
    return [line for line in lines if not line.startswith("@@")]


def _field(node: ast.AST, name: str) -> object:
    if name == "body" and isinstance(node, _DOCUMENTED):
        return node.body if ast.get_docstring(node, clean=False) is None else node.body[1:]
    return getattr(node, name)


def _equal(a: object, b: object) -> bool:
    if isinstance(a, ast.AST) and isinstance(b, type(a)):
        return all(_equal(_field(a, name), _field(b, name)) for name in a._fields)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(map(_equal, a, b))
    return type(a) is type(b) and a == b


def _definitions(tree: ast.Module) -> dict[str, list[ast.AST]]:
    """The top-level code that gives each name its value."""
    found: dict[str, list[ast.AST]] = {}
    for statement in tree.body:
        for name, code in _bindings(statement):
            found.setdefault(name, []).append(code)
    return found


def _bindings(statement: ast.stmt) -> Iterator[tuple[str, ast.AST]]:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            yield name, statement
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            yield from ((alias.asname or alias.name, alias) for alias in aliases)
        case ast.Assign([ast.Tuple(names)], ast.Tuple(values)) if len(names) == len(values):
            yield from zip(map(ast.unparse, names), values, strict=True)
        case ast.Assign(targets, value) if all(isinstance(each, ast.Name) for each in targets):
            yield from ((ast.unparse(target), value) for target in targets)
        case _:
            used = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
            stored = [node for node in used if isinstance(node.ctx, ast.Store)]
            yield from ((node.id, statement) for node in stored or used)


def _needed(name: str, definitions: dict[str, list[ast.AST]]) -> set[str]:
    needed, pending = set(), [name]
    while pending:
        if (name := pending.pop()) not in needed:
            needed.add(name)
            for code in definitions.get(name, ()):
                pending += _free_names(code)
    return needed


def _free_names(code: ast.AST) -> set[str]:
    """A parameter or a local hides the constant of its name."""
    if isinstance(code, ast.ClassDef):
        return set().union(*map(_free_names, (*code.bases, *code.body)))
    nodes = list(ast.walk(code))
    used = {node.id for node in nodes if isinstance(node, ast.Name)}
    if not isinstance(code, ast.FunctionDef):
        return used
    own = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    own |= {node.arg for node in nodes if isinstance(node, ast.arg)}
    return (used - own).union(*map(_free_names, code.args.defaults))
