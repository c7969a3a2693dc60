"""A template as plain data, which printed source can hold and hand back to a solver."""

from __future__ import annotations

import json
from functools import cache, lru_cache
from typing import Any

import sympy
from sympy import Basic, Symbol

from symloss import nodes
from symloss.nodes import cases
from symloss.nodes.solving.batch import Template


def listed(template: Template) -> str:
    """Return JSON in which each step names a kind of node, and the earlier steps that it takes."""
    steps: list[list[Any]] = []

    @cache
    def position(node: Basic) -> int:
        if isinstance(node, Symbol):
            step = [type(node).__name__, node.name, node._assumptions_orig]
        elif node.is_Rational:
            step = ["Rational", str(node)]
        else:
            step = [type(node).__name__, *map(position, node.args)]
        steps.append(step)
        return len(steps) - 1

    for node in (*template.symbols, template.problem):
        position(node)
    listing = {"inputs": len(template.symbols), "entrywise": template.entrywise, "steps": steps}
    return json.dumps(listing)


@lru_cache(maxsize=256)
def unlisted(text: str) -> Template:
    """Undo ``listed``."""
    listing = json.loads(text)
    kinds = {**vars(sympy), **vars(cases), **vars(nodes)}
    kinds |= {"BooleanTrue": lambda: sympy.true, "BooleanFalse": lambda: sympy.false}
    made: list[Any] = []
    for kind, *args in listing["steps"]:
        if not args:
            made.append(kinds[kind]() if kind.startswith("Boolean") else getattr(sympy.S, kind))
        elif kind == "Rational":
            made.append(sympy.Rational(*args))
        elif isinstance(args[0], str):
            made.append(kinds[kind](args[0], **args[1]))
        else:
            made.append(kinds[kind](*(made[k] for k in args)))
    return Template(made[-1], tuple(made[: listing["inputs"]]), listing["entrywise"])
