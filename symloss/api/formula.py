"""A formula that prints, evaluates exactly and exports."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

from sympy import Expr, ImmutableMatrix

from symloss.algebra.binding import bound_expr, bound_given
from symloss.algebra.definition import Definition
from symloss.algebra.given import Given, parameters_of
from symloss.algebra.tidy import cleaned
from symloss.algebra.values import exact_value
from symloss.api.inputs import read_point, read_values, typed_symbols
from symloss.errors import SymlossError
from symloss.export import arrays
from symloss.export.printing import to_latex, to_text
from symloss.nodes import Program, Root, contains
from symloss.nodes.sized import exposed


@dataclass(frozen=True, repr=False)
class Formula:
    """A function of one or more points, as a sympy expression."""

    _definition: Definition
    _derive_with: Callable[..., Formula] | None = field(default=None, compare=False)
    """Derives it again from its loss, with values for ``n`` or parameters."""

    def __call__(self, /, *points: Any, **parameters: Any) -> Expr | ImmutableMatrix:
        """Return the exact value. ``sympy.N(value, 50)`` has 50 right digits, whatever the kind."""
        definition = self.subs(**parameters)._definition
        arguments, n = definition.arguments, definition.given.n
        if len(points) != len(arguments):
            letters = ", ".join(definition.letters.values())
            raise SymlossError(
                f"This formula takes ({letters}), but was given {len(points)} arguments. "
                "Pass each point as one list."
            )
        read = [read_point(point, a, n) for point, a in zip(points, arguments, strict=True)]
        n = next((len(point) for point in read if isinstance(point, tuple)), n)
        value = exact_value(definition, read)
        own = typed_symbols([*points, *parameters.values()])
        if isinstance(value, ImmutableMatrix):
            return value.applyfunc(lambda entry: exposed(entry, n, {}).xreplace(own))
        return exposed(value, n, {}).xreplace(own)

    @cached_property
    def expr(self) -> Expr:
        """The sympy expression. At fixed n, ``.doit()`` writes the classes out."""
        found = self._definition
        return exposed(found.expr, found.given.n, found.letters, found.per_class)

    @property
    def kind(self) -> Literal["closed", "implicit", "numeric"]:
        """Whether it is explicit, needs scalar roots, or needs a convex program."""
        if contains(self._definition.expr, Program):
            return "numeric"
        return "implicit" if contains(self._definition.expr, Root) else "closed"

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of the free parameters."""
        return tuple(symbol.name for symbol in self._definition.parameters)

    def subs(self, /, **values: Any) -> Formula:
        """Return the formula with values for ``n`` or parameters; by a limit where it needs one."""
        if not values:
            return self
        old = self._definition
        # A root may have no limit that can be found, or a closed form at these values. A weight's
        # limit would leave out the point mass of a kink that appears there.
        is_fragile = self.kind != "closed" or old.for_print or old.name == "weight"
        if self._derive_with is not None and is_fragile:
            return self._derive_with(**values)
        n, bound = read_values(parameters_of(*old.parameters, old.given.condition), values)
        given = bound_given(old.given, n, bound)
        known = Given(given.n, old.given.condition)
        expr, risk = (e and given.sized(bound_expr(e, known, bound)) for e in (old.expr, old.risk))
        return Formula(replace(old, expr=cleaned(expr, given), risk=risk, given=given))

    def latex(self, **options: Any) -> str:
        """Return the body of a display, with no delimiters. It needs amsmath and amssymb."""
        return to_latex(self._definition, **options)

    def source(self, backend: str = "numpy") -> str:
        """Return the module that the export for ``backend`` runs."""
        return arrays.source(self._definition, backend)

    def to_numpy(self) -> Callable[..., Any]:
        """Return a function of arrays. Classes are the last axis; parameters are keywords."""
        return arrays.to_numpy(self._definition)

    def to_numba(self) -> Callable[..., Any]:
        """Return a compiled function of numpy arrays, for calling many times."""
        return arrays.to_numba(self._definition)

    def to_torch(self) -> Callable[..., Any]:
        """Return a differentiable function of torch tensors."""
        return arrays.to_torch(self._definition)

    def to_jax(self) -> Callable[..., Any]:
        """Return a differentiable function of jax arrays, fit for ``jit`` and ``vmap``."""
        return arrays.to_jax(self._definition)

    def __repr__(self) -> str:
        return to_text(self._definition)

    def _repr_latex_(self) -> str:
        return rf"$\displaystyle {self.latex()}$"

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Formula, (self._definition, self._derive_with)
