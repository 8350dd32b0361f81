"""How two versions of a module differ: in which lines, and in which parts of the problem."""

import ast
import difflib
from collections.abc import Iterator

from etl.reader.parsing import parse
from etl.transform.versions import UNPARSABLE, spell

_PARTS = {"inputs": "get_inputs", "arguments": "get_init_inputs", "computation": "Model"}

Definitions = dict[str, list[ast.AST]]
"""The top-level code that gives each name its value."""


def changed_parts(old: bytes, new: bytes) -> list[str]:
    """Tell which of the inputs, the constructor's arguments and the computation differ."""
    try:
        before = _definitions(parse(old))
        after = _definitions(parse(new))
    except UNPARSABLE:
        return []
    names = before.keys() | after.keys()
    changed = {name for name in names if spell(before.get(name)) != spell(after.get(name))}
    return [part for part, name in _PARTS.items() if changed & _names_needed_by(name, after)]


def changed_lines(old: bytes, new: bytes) -> list[str]:
    """List the lines that went (-) or came (+). Blank lines and line ends count for nothing."""
    lines = list(difflib.unified_diff(_code_lines(old), _code_lines(new), n=0, lineterm=""))
    without_file_names = lines[2:]
    return [line for line in without_file_names if not line.startswith("@@")]


def _code_lines(source: bytes) -> list[str]:
    lines = source.decode(errors="replace").splitlines()
    return [line.rstrip() for line in lines if line.strip()]


def _definitions(tree: ast.Module) -> Definitions:
    definitions: Definitions = {}
    for statement in tree.body:
        for name, code in _names_defined_by(statement):
            definitions.setdefault(name, []).append(code)
    return definitions


def _names_defined_by(statement: ast.stmt) -> Iterator[tuple[str, ast.AST]]:
    """Yield each name that a statement gives a value, with the code of that value."""
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            yield name, statement
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            for alias in aliases:
                yield alias.asname or alias.name, alias
        case ast.Assign([ast.Tuple(names)], ast.Tuple(values)) if len(names) == len(values):
            yield from zip(map(ast.unparse, names), values, strict=True)
        case ast.Assign(targets, value) if all(isinstance(each, ast.Name) for each in targets):
            for target in targets:
                yield ast.unparse(target), value
        case _:
            used = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
            assigned = [node for node in used if isinstance(node.ctx, ast.Store)]
            for node in assigned or used:
                yield node.id, statement


def _names_needed_by(start: str, definitions: Definitions) -> set[str]:
    needed = set()
    pending = [start]
    while pending:
        name = pending.pop()
        if name not in needed:
            needed.add(name)
            for code in definitions.get(name, ()):
                pending += _free_names(code)
    return needed


def _free_names(code: ast.AST) -> set[str]:
    """Find the top-level names that code uses. A parameter or a local hides one of its name."""
    if isinstance(code, ast.ClassDef):
        return set().union(*map(_free_names, (*code.bases, *code.body)))
    nodes = list(ast.walk(code))
    names = [node for node in nodes if isinstance(node, ast.Name)]
    used = {node.id for node in names}
    if not isinstance(code, ast.FunctionDef):
        return used
    assigned = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    parameters = {node.arg for node in nodes if isinstance(node, ast.arg)}
    return (used - assigned - parameters).union(*map(_free_names, code.args.defaults))
