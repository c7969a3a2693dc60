"""Print kernels as Python functions over an array namespace."""

from __future__ import annotations

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from symloss.export.arrays.runtime import doubts, operations, special
from symloss.export.arrays.terms import CLASSES, SIZE, Kernel, Term
from symloss.export.arrays.walking import in_order

_COMPARISON, _EITHER, _BOTH, _SUM, _PRODUCT, _SIGN, _POWER, _ATOM = range(8)
_INFIX = {"or": (" | ", _EITHER), "and": (" & ", _BOTH), "mul": (" * ", _PRODUCT)}
_INFIX |= {"div": (" / ", _PRODUCT)}
_INFIX |= {test: (f" {test} ", _COMPARISON) for test in ("<", "<=", "==", "!=")}
_HELPERS = {**vars(operations), **vars(special), **vars(doubts)}
_LONGEST_OPERAND = 44
_MOST_OPERANDS = 16
_LONG_KERNEL = 60
"""A longer kernel uses its names again, or it would hold every array until it returned."""

_SHORT_FRACTION = 10**6

Code = tuple[str, int]
"""An expression, and how tightly it binds."""


def number_code(value: Any) -> Code:
    """Return a constant as Python, and as a float."""
    if not math.isfinite(value):
        return f'float("{value}")', _ATOM
    text = repr(float(value))
    is_short = isinstance(value, Fraction) and value.denominator < _SHORT_FRACTION
    if is_short and len(text) > len(str(value)) + 4:
        return f"{value.numerator} / {value.denominator}", _PRODUCT
    return text, _SIGN if value < 0 else _ATOM


class Module:
    """The text of some kernels, with the tables and functions that they refer to."""

    def __init__(self) -> None:
        self.blocks: list[str] = []
        self.functions: dict[str, Any] = {}
        self._names: dict[Any, str] = {}

    def add(self, kernel: Kernel, summary: str = "") -> str:
        """Print ``kernel``, and return its name."""
        if kernel not in self._names:
            name = self._names[kernel] = self._unused(kernel.name)
            inputs = ", ".join(term.detail for term in (SIZE, CLASSES, *kernel.inputs))
            body = [f'"""{summary}"""'] if summary else []
            body += _Body(kernel, self).lines()
            self.blocks.append("\n    ".join((f"def {name}(xp, {inputs}):", *body)))
        return self._names[kernel]

    def table(self, values: tuple[Any, ...]) -> str:
        """Print a constant vector, and return its name."""
        if values not in self._names:
            name = self._names[values] = self._unused("TABLE")
            entries = ", ".join(number_code(value)[0] for value in values)
            self.blocks.append(f"{name} = np.array([{entries}])")
        return self._names[values]

    def refer(self, function: Callable[..., Any]) -> str:
        """Note that ``function`` is called, and return its name."""
        self.functions[function.__name__] = function
        return function.__name__

    def run(self) -> dict[str, Any]:
        """Run the text, and return what it defines."""
        namespace: dict[str, Any] = {"np": np, **self.functions}
        exec(compile("\n".join(self.blocks), "<symloss export>", "exec"), namespace)
        return namespace

    def _unused(self, name: str) -> str:
        names = itertools.chain((name,), (f"{name}_{k}" for k in itertools.count(2)))
        return next(name for name in names if name not in self._names.values())


class _Body:
    """The statements of one kernel. A value that is used once is written where it is used."""

    def __init__(self, kernel: Kernel, module: Module) -> None:
        self.kernel, self.module = kernel, module
        self.codes: dict[Term, Code] = {}
        self.statements: list[str] = []
        self.reads: dict[Term, list[Term]] = {}
        self.spare: dict[bool, list[str]] = {False: [], True: []}
        taken = {term.detail for term in kernel.inputs}
        self.names = {vector: _names("v" if vector else "s", taken) for vector in (False, True)}

    def lines(self) -> list[str]:
        steps = self.kernel.steps
        terms = in_order(*steps, *self.kernel.outputs)
        uses = Counter(itertools.chain(self.kernel.outputs, *(term.args for term in terms)))
        self.unread = uses.copy() if steps or len(terms) > _LONG_KERNEL else Counter()
        for term in terms:
            code = self._code(term)
            self.reads[term] = [r for arg in term.args for r in self.reads[arg]]
            is_named = term.args and (steps or uses[term] > 1 or len(code[0]) > _LONGEST_OPERAND)
            if is_named:
                self._release(self.reads[term])
                code, self.reads[term] = self._assigned(code, term), [term]
            self.codes[term] = code
        results = ", ".join(self.codes[term][0] for term in self.kernel.outputs)
        return [*self.statements, f"return {results}"]

    def _release(self, read: list[Term]) -> None:
        """Let the names that have been read for the last time be used again."""
        for term in read:
            self.unread[term] -= 1
            if self.unread[term] == 0:
                self.spare[term.vector].append(self.codes[term][0])

    def _assigned(self, code: Code, term: Term) -> Code:
        spare = self.spare[term.vector]
        name = spare.pop() if spare else next(self.names[term.vector])
        self.statements.append(f"{name} = {code[0]}")
        return name, _ATOM

    def _operand(self, term: Term, least: int) -> str:
        text, binding = self.codes[term]
        return text if binding >= least else f"({text})"

    def _code(self, term: Term) -> Code:
        op, args = term.op, term.args
        if op == "bundle":
            return f"[{', '.join(self.codes[arg][0] for arg in args)}]", _ATOM
        if not args:
            return self._leaf(term)
        if op == "add" or op in _INFIX:
            return self._chain(term)
        if op == "neg":
            return f"-{self._operand(args[0], _PRODUCT)}", _PRODUCT
        if op == "not":
            return f"~{self._operand(args[0], _SIGN)}", _SIGN
        if op == "pow" and args[0].op != "number":
            if args[1].number == 0.5:
                return f"xp.sqrt({self.codes[args[0]][0]})", _ATOM
            return f"{self._operand(args[0], _ATOM)} ** {self._operand(args[1], _SIGN)}", _POWER
        operands = ", ".join(self.codes[arg][0] for arg in args)
        if op == "ufunc":  # Its detail is its name, and its last operand takes the result.
            op, helper = term.detail, _HELPERS.get(term.detail)
        else:
            helper = term.detail or _HELPERS.get(op)
        if helper is None:
            return f"xp.{op}({operands})", _ATOM
        return f"{self.module.refer(helper)}(xp, {operands})", _ATOM

    def _leaf(self, term: Term) -> Code:
        match term.op:
            case "number":
                return number_code(term.detail)
            case "table":
                return f"xp.asarray({self.module.table(term.detail)})", _ATOM
            case "callable":
                return self.module.refer(term.detail), _ATOM
            case "function":
                return self.module.add(term.detail), _ATOM
        return str(term.detail), _ATOM

    def _chain(self, term: Term) -> Code:
        sign, binding = _INFIX.get(term.op, (" + ", _SUM))
        text = self._operand(term.args[0], max(binding, _EITHER))
        for count, arg in enumerate(term.args[1:], start=1):
            if count % _MOST_OPERANDS == 0:  # Python's compiler recurses along a chain.
                text = self._assigned((text, binding), term)[0]
            operand = self._operand(arg, binding + 1)
            subtracts = term.op == "add" and operand.startswith("-")
            text += f" - {operand[1:]}" if subtracts else sign + operand
        return text, binding


def _names(prefix: str, taken: set[str]) -> Iterator[str]:
    return (name for k in itertools.count(1) if (name := f"{prefix}{k}") not in taken)
