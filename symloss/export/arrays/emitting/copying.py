"""Copy definitions out of the runtime package, with all that they refer to and nothing else."""

from __future__ import annotations

import ast
from collections import defaultdict
from functools import cache
from importlib import resources
from typing import NamedTuple

_RUNTIME = "symloss.export.arrays.runtime."
_NUMPY = "import numpy as np"
"""Constant vectors are numpy arrays in every back end."""
_STAND_INS = {
    "SymlossError": "SymlossError = ValueError",
    "PRECISION_LOCK": 'PRECISION_LOCK = __import__("threading").RLock()',
}


class _Statement(NamedTuple):
    text: str
    uses: frozenset[str]
    origin: str = ""
    """The runtime module from which the statement imports the name, if it does."""


def copied(wanted: list[tuple[str, str]]) -> tuple[list[str], list[str]]:
    """Return the imports and the definitions that some (module, name) pairs need.

    If one of them needs symloss anyway, as a solver does, nothing is copied.
    """
    if not all(module.startswith(_RUNTIME) for module, _ in wanted):
        return _merged({_NUMPY, *(f"from {module} import {name}" for module, name in wanted)}), []
    imports = {_NUMPY}
    definitions: dict[tuple[str, str], str] = {}
    seen = set()

    def visit(module: str, name: str) -> None:
        if (module, name) in seen:
            return
        seen.add((module, name))
        statement = _statements(module).get(name)
        if statement is None:
            return
        if statement.origin:
            visit(statement.origin, name)
        elif statement.text.startswith(("import ", "from ")):
            imports.add(statement.text)
        else:
            for other in sorted(statement.uses):
                visit(module, other)
            definitions[module, name] = statement.text

    for module, name in wanted:
        visit(module, name)
    return _merged(imports), list(definitions.values())


def _merged(imports: set[str]) -> list[str]:
    """Sort import statements, and join those that take from one module."""
    names = defaultdict(list)
    for line in sorted(line for line in imports if line.startswith("from ")):
        origin, _, name = line.partition(" import ")
        names[origin].append(name)
    plain = sorted(line for line in imports if line.startswith("import "))
    return plain + [f"{origin} import {', '.join(taken)}" for origin, taken in names.items()]


@cache
def _statements(module: str) -> dict[str, _Statement]:
    # The file is read, not imported, since its framework may not be installed.
    path = resources.files(_RUNTIME[:-1]).joinpath(f"{module.removeprefix(_RUNTIME)}.py")
    text = path.read_text(encoding="utf-8")
    lines = text.splitlines()
    found: dict[str, _Statement] = {}
    for node in ast.parse(text).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            found |= {alias.asname or alias.name: _imported(node, alias) for alias in node.names}
        elif isinstance(node, ast.FunctionDef | ast.ClassDef | ast.Assign):
            first = min(part.lineno for part in (node, *getattr(node, "decorator_list", ())))
            uses = frozenset(part.id for part in ast.walk(node) if isinstance(part, ast.Name))
            name = ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else node.name
            found[name] = _Statement("\n".join(lines[first - 1 : node.end_lineno]), uses)
    return found


def _imported(node: ast.Import | ast.ImportFrom, alias: ast.alias) -> _Statement:
    if isinstance(node, ast.Import):
        return _Statement(f"import {ast.unparse(alias)}", frozenset())
    origin = node.module or ""
    text = _STAND_INS.get(alias.name, f"from {origin} import {ast.unparse(alias)}")
    return _Statement(text, frozenset(), origin if origin.startswith(_RUNTIME) else "")
