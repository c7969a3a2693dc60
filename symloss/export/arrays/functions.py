"""The functions that users are given."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

from symloss.algebra.definition import Definition
from symloss.algebra.given import match_parameters, parameters_of
from symloss.errors import SymlossError
from symloss.export.arrays.blocks import BlockedCall
from symloss.export.arrays.emitting.printing import Module
from symloss.export.arrays.precise_solvers import exact_rows
from symloss.export.arrays.program import Program
from symloss.export.arrays.rewrites.overwriting import in_place
from symloss.export.arrays.stages import Stages
from symloss.numeric.arithmetic import PRECISION_LOCK
from symloss.optional import require

RUNNERS = {
    "numpy": ("symloss.export.arrays.runtime.calling", "Call"),
    "torch": ("symloss.export.arrays.runtime.with_torch", "TorchCall"),
    "jax": ("symloss.export.arrays.runtime.with_jax", "JaxCall"),
}
"""The module and the class that call the kernels, for each back end that has a source."""


class LazyKernels(Mapping[str, Callable[..., Any]]):
    """A program's kernels as Python functions, each printed when it is first called for."""

    def __init__(self, stages: Stages) -> None:
        self._stages = stages
        self._made: dict[str, Any] = dict.fromkeys(stages.names)

    def __getitem__(self, stage: str) -> Callable[..., Any]:
        if self._made[stage] is None:
            # Making a kernel calls on sympy, which changes mpmath's precision as it goes.
            with PRECISION_LOCK:
                self._made[stage] = self._made[stage] or self._make(stage)
        return self._made[stage]

    def _make(self, stage: str) -> Callable[..., Any]:
        module, kernel = Module(), self._stages.kernel(stage)
        if stage.startswith("quick") and not self._stages.is_differentiable:
            kernel = in_place(kernel)
        name, definition = module.add(kernel), self._stages.program.definition
        # A source goes without this second way to a limit, which cannot be printed.
        module.functions["exact_rows"] = partial(exact_rows, on_face=definition.on_face)
        return module.run()[name]

    def __contains__(self, stage: object) -> bool:
        return stage in self._made

    def __iter__(self) -> Iterator[str]:
        return iter(self._made)

    def __len__(self) -> int:
        return len(self._made)


class ArrayFunction:
    """A formula as a function of arrays.

    Classes are the last axis, and any axes may lead. Free parameters are keywords. A formula with
    one value a class takes labels, counted from 0, as one more argument, and then gives the entry
    that each names.
    """

    backend = "numpy"
    is_differentiable = False

    def __init__(self, definition: Definition) -> None:
        self.definition = definition
        self.program = Program(definition)
        self.stages = Stages(self.program, is_differentiable=self.is_differentiable)
        self.signature = self.program.signature
        self.kernels = LazyKernels(self.stages)
        self.__name__ = definition.name
        # A parameter that has dropped out of this formula may still be passed.
        self._keywords = (*definition.parameters, *parameters_of(definition.given.condition))

    def __call__(self, /, *arrays: Any, **keywords: Any) -> Any:
        signature = self.signature
        count = len(signature.letters)
        if signature.per_class and "y" in keywords and "y" not in signature.parameters:
            arrays = (*arrays, keywords.pop("y"))
        if not count <= len(arrays) <= count + signature.per_class:
            raise SymlossError(f"Call this as {self._usage()}, not with {len(arrays)} arrays.")
        labels = arrays[count] if len(arrays) > count else None
        return self.evaluate(arrays[:count], labels, self._parameters(keywords))

    def evaluate(self, points: tuple[Any, ...], labels: Any, parameters: list[Any]) -> Any:
        """Work out the formula, given the parameters in order of name."""
        return BlockedCall(self.signature, self.kernels, points, labels, parameters).run()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.definition,)

    def __repr__(self) -> str:
        return f"<{self.backend} function {self._usage()}>"

    def _usage(self) -> str:
        labels = ("y=None",) if self.signature.per_class else ()
        keywords = (f"{name}=..." for name in self.signature.parameters)
        return f"{self.__name__}({', '.join((*self.signature.letters, *labels, *keywords))})"

    def _parameters(self, keywords: dict[str, Any]) -> list[Any]:
        names = self.signature.parameters
        if keywords.keys() == set(names):
            return [keywords[name] for name in names]
        values = match_parameters(self._keywords, keywords)
        missing = [symbol.name for symbol in self.definition.parameters if symbol not in values]
        if missing:
            raise SymlossError(f"Give a value to {', '.join(missing)}: call {self._usage()}.")
        return [values[symbol] for symbol in self.definition.parameters]


class _TensorFunction(ArrayFunction):
    is_differentiable = True

    def __init__(self, definition: Definition) -> None:
        require(self.backend, self.backend)
        module, name = RUNNERS[self.backend]
        self._runner = getattr(require(module, self.backend), name)
        super().__init__(definition)

    def evaluate(self, points: tuple[Any, ...], labels: Any, parameters: list[Any]) -> Any:
        return self._runner(self.signature, self.kernels, points, labels, parameters).run()


class TorchFunction(_TensorFunction):
    """A formula as a differentiable function of tensors, which stay on their device."""

    backend = "torch"


class JaxFunction(_TensorFunction):
    """A formula as a function of jax arrays. Inside a trace, an invalid row gives nan."""

    backend = "jax"
