"""Run the quick kernel as compiled loops. The rows that it doubts still go to numpy."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from symloss.algebra.definition import Definition
from symloss.export.arrays import terms
from symloss.export.arrays.blocks import BlockedCall
from symloss.export.arrays.functions import ArrayFunction
from symloss.export.arrays.loops import Loops, can_loop, in_scalar_operations
from symloss.export.arrays.printing import Module
from symloss.export.arrays.terms import Kernel
from symloss.optional import require

_KEPT_KERNELS = 32
_COMPILED_TYPES = (np.float32, np.float64)

Compiled = tuple[Callable[..., Any], Callable[..., Any]]
"""A numpy function for what is the same in every row, and the loops that take its results."""


class CompiledFunction(ArrayFunction):
    """A function of numpy arrays, compiled when it first meets each number of classes."""

    backend = "numba"

    def __init__(self, definition: Definition) -> None:
        require("numba", "numba")
        super().__init__(definition)
        self._compiled = lru_cache(_KEPT_KERNELS)(self._compile)

    def evaluate(self, points: tuple[Any, ...], labels: Any, parameters: list[Any]) -> Any:
        call = _CompiledCall(self.signature, self.kernels, points, labels, parameters)
        compiled = self._compiled("quick" if labels is None else "quick_observed", call.n)
        if compiled is None or call.out.dtype not in _COMPILED_TYPES:
            return super().evaluate(points, labels, parameters)
        return call.run_with(*compiled)

    def _compile(self, stage: str, n: int) -> Compiled | None:
        quick = self.program.kernel(stage)
        value, inexact, unsafe = quick.outputs
        outputs = (
            terms.rewritten(term, in_scalar_operations) for term in (value, inexact | unsafe)
        )
        looped, shared = _hoisted(Kernel(stage, quick.inputs, tuple(outputs)))
        if not can_loop(looped):
            return None
        module = Module()
        name = module.add(Kernel("shared", self.program.parameters, (terms.ZERO, *shared)))
        module.blocks.append(Loops(looped, n).text())
        lanes = require("symloss.export.arrays.runtime.lanes", "numba")
        module.functions |= {**vars(lanes), "math": math}
        namespace = module.run()
        return namespace[name], namespace[stage]


class _CompiledCall(BlockedCall):
    block_entries = 1 << 19

    def run_with(self, shared: Callable[..., Any], loops: Callable[..., Any]) -> Any:
        with np.errstate(all="ignore"):
            _, *values = shared(np, *self.sizes, *self.parameters)
        self.shared = [
            np.ascontiguousarray(v) if np.size(v) > 1 else np.ravel(v)[0] for v in values
        ]
        self.loops = loops
        return self.run()

    def attempt(self, rows: slice) -> np.ndarray:
        blocks = [np.ascontiguousarray(point[rows], self.out.dtype) for point in self.points]
        labels = map(np.ascontiguousarray, self.labels_of(rows))
        doubted = np.empty(rows.stop - rows.start, bool)
        self.loops(*blocks, *labels, *self.shared, self.out[rows], doubted)
        return rows.start + np.flatnonzero(doubted)


def _hoisted(kernel: Kernel) -> tuple[Kernel, tuple[terms.Term, ...]]:
    """Return the part of a kernel that differs by row, and the values that it takes from the rest."""
    shared: dict[terms.Term, terms.Term] = {}
    inside: dict[terms.Term, terms.Term] = {}

    def local(term: terms.Term) -> terms.Term:
        if term.varies or term.op in ("number", "truth"):
            return inside.get(term, term)
        made = terms.named_input(f"shared_{len(shared)}", vector=term.vector, varies=False)
        return shared.setdefault(term, made)

    for term in terms.in_order(*kernel.outputs):
        if term.varies and term.args:
            inside[term] = terms.Term(term.op, *map(local, term.args), vector=term.vector)
    outputs = tuple(map(local, kernel.outputs))
    inputs = (*(term for term in kernel.inputs if term.varies), *shared.values())
    return Kernel(kernel.name, inputs, outputs), tuple(shared)
