"""Run kernels as compiled loops. Sorts, solvers and limits still go through numpy."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from symloss.algebra.definition import Definition
from symloss.export.arrays import terms
from symloss.export.arrays.blocks import BlockedCall
from symloss.export.arrays.emitting.loops import Loops, can_loop, in_scalar_operations
from symloss.export.arrays.emitting.printing import Module
from symloss.export.arrays.functions import ArrayFunction
from symloss.export.arrays.rewrites.watching import any_of
from symloss.export.arrays.runtime.checks import check_rows
from symloss.export.arrays.terms import Kernel, Term
from symloss.export.arrays.walking import in_order, rewritten
from symloss.numeric.arithmetic import PRECISION_LOCK
from symloss.optional import require

_KEPT_KERNELS = 32
_BLOCK_ENTRIES = 1 << 19
_MANY_ENTRIES = 1 << 15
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
        call.compiled = self._compiled
        return call.run()

    def _compile(self, stage: str, n: int) -> Compiled | None:
        with PRECISION_LOCK:
            kernel = self.stages.kernel(stage)
        outputs = list(kernel.outputs)
        if stage == "careful":
            outputs[2] = terms.apply("cancels", outputs[0], outputs[2])
        value, *doubts = (rewritten(term, in_scalar_operations) for term in outputs)
        looped, shared = _hoisted(Kernel(stage, kernel.inputs, (value, any_of(doubts))))
        if not can_loop(looped):
            return None
        module = Module()
        name = module.add(Kernel("shared", self.program.parameters, (Term("bundle", *shared),)))
        module.blocks.append(Loops(looped, n).text())
        lanes = require("symloss.export.arrays.runtime.lanes", "numba")
        module.functions |= {**vars(lanes), "math": math}
        namespace = module.run()
        return namespace[name], namespace[stage]


class _CompiledCall(BlockedCall):
    """Uses compiled loops for the kernels that have them, and numpy for the others."""

    compiled: Callable[[str, int], Compiled | None]

    def run(self) -> Any:
        self.quick = self._bound("quick" if self.labels is None else "quick_observed")
        if self.quick is not None:
            self.block_entries, self.careful_entries = _BLOCK_ENTRIES, _BLOCK_ENTRIES // 8
        return super().run()

    def attempt(self, rows: slice) -> np.ndarray:
        if self.quick is None:
            return super().attempt(rows)
        labels = map(np.ascontiguousarray, self.labels_of(rows))
        return rows.start + self.quick([*self._blocks(rows), *labels], self.out[rows])

    def redo(self, rows: np.ndarray) -> None:
        # Compiling takes seconds, which only many rows repay.
        careful = self._bound("careful") if len(rows) * self.n >= _MANY_ENTRIES else None
        if careful is not None:
            blocks = [block + 0.0 for block in self._blocks(rows)]
            value = np.empty((len(rows), self.n if self.signature.per_class else 1), self.out.dtype)
            left = careful(blocks, value)
            check_rows(self.signature, list(map(self.load, blocks)), rows, self.shape)
            self.keep(rows, value)
            rows = rows[left]
        super().redo(rows)

    def _blocks(self, rows: Any) -> list[np.ndarray]:
        return [np.ascontiguousarray(point[rows], self.out.dtype) for point in self.points]

    def _bound(self, stage: str) -> Callable[[list[Any], np.ndarray], np.ndarray] | None:
        """Return a function that fills ``out`` from some blocks, and gives the doubted rows."""
        compiled = self.compiled(stage, self.n) if self.out.dtype in _COMPILED_TYPES else None
        if compiled is None:
            return None
        shared, loops = compiled
        with np.errstate(all="ignore"):
            values = shared(np, *self.sizes, *self.parameters)
        values = [np.ascontiguousarray(v) if np.size(v) > 1 else np.ravel(v)[0] for v in values]

        def run(blocks: list[Any], out: np.ndarray) -> np.ndarray:
            doubted = np.empty(len(out), bool)
            loops(*blocks, *values, out, doubted)
            return np.flatnonzero(doubted)

        return run


def _hoisted(kernel: Kernel) -> tuple[Kernel, tuple[Term, ...]]:
    """Return the part of a kernel that differs by row, and what it takes from the rest."""
    shared: dict[Term, Term] = {}
    inside: dict[Term, Term] = {}

    def local(term: Term) -> Term:
        if term.varies or term.op in ("number", "truth"):
            return inside.get(term, term)
        made = terms.named_input(f"shared_{len(shared)}", vector=term.vector, varies=False)
        return shared.setdefault(term, made)

    for term in in_order(*kernel.outputs):
        if term.varies and term.args:
            inside[term] = Term(term.op, *map(local, term.args), vector=term.vector)
    outputs = tuple(map(local, kernel.outputs))
    inputs = (*(term for term in kernel.inputs if term.varies), *shared.values())
    return Kernel(kernel.name, inputs, outputs), tuple(shared)
