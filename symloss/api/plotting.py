"""Choose a plot, and check that what it is asked of can be drawn."""

from __future__ import annotations

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from numbers import Real
from typing import Any, NamedTuple, Protocol

import numpy as np
from sympy.logic.boolalg import Boolean

from symloss.api.formula import Formula
from symloss.errors import SymlossError
from symloss.export.plots import losses, reports
from symloss.export.plots.canvas import is_ternary, literal, mathtext
from symloss.regret.piecewise.expressions import coordinate

# For each plot of a loss: how to draw it, the formula that it draws, and the classes that it takes.
_LOSS_PLOTS: dict[str, tuple[Callable[..., Any], str, tuple[int, ...]]] = {
    "risk": (losses.plot_risk, "risk", (2, 3)),
    "loss": (losses.plot_partial_losses, "formula", (2, 3)),
    "weight": (losses.plot_weight, "weight", (2,)),
    "superprediction": (losses.plot_superprediction_set, "formula", (2,)),
    "boundary": (partial(losses.plot_superprediction_set, bare=True), "formula", (2,)),
}
_COUNTS = {(2,): "two", (2, 3): "two or three"}
_LEAST_REACH = 2.0
_REGRETS = np.linspace(0, 1, 201)
_NEAR_ZERO = 0.25


class Plottable(Protocol):
    """What a plot needs of a ``Loss``."""

    @property
    def n(self) -> int | None: ...

    @property
    def parameters(self) -> tuple[str, ...]: ...

    @property
    def risk(self) -> Formula: ...

    def subs(self, /, **values: Any) -> Plottable: ...


def plot_loss(loss: Plottable, what: str, ax: Any, label: str | None) -> Any:
    """Draw a loss. If n is a symbol it is 2, or 3 on ternary axes."""
    draw, formula, counts = _LOSS_PLOTS[_check_choice(what, _LOSS_PLOTS)]
    loss = loss.subs(n=loss.n or (3 if is_ternary(ax) else 2))
    _require_classes(f'The "{what}" plot', loss.n, counts)
    _require_numbers(loss.parameters)
    name = losses.default_label(loss.risk._definition, ax) if label is None else literal(str(label))
    return draw(getattr(loss, formula)._definition, ax, name)


def plot_level_sets(source: Any, ax: Any) -> Any:
    """Draw the level sets of a target or a surrogate."""
    _require_classes("A plot of level sets", source.n, (2, 3))
    return reports.plot_level_sets(source.level_sets, source.n, ax)


def plot_surrogate(surrogate: Any, what: str | None, ax: Any, reach: float | None) -> Any:
    """Draw a surrogate's level sets, or its losses, which are the default if it is curved."""
    default = "level_sets" if surrogate.is_polyhedral else "loss"
    if _check_choice(what or default, ("level_sets", "loss")) == "level_sets":
        return plot_level_sets(surrogate, ax)
    if surrogate.dimension > 1:
        raise SymlossError(
            f'The "loss" plot needs reports with one coordinate, not {surrogate.dimension}.'
        )
    marks = surrogate.embedded_points.values() if surrogate.is_polyhedral else ()
    return reports.plot_surrogate(surrogate._exprs, coordinate(1), _reach(reach, marks), ax)


def plot_link(
    rules: Sequence[tuple[str, Boolean]],
    dimension: int,
    ax: Any,
    reach: float | None,
    marks: Sequence[Sequence[Any]] = (),
) -> Any:
    """Draw the regions of a link, with points to mark."""
    if dimension > 2:
        raise SymlossError(f"A plot of a link needs one or two coordinates, not {dimension}.")
    variables = [coordinate(k + 1) for k in range(max(dimension, 1))]
    return reports.plot_link(rules, variables, _reach(reach, marks), ax, marks if dimension else ())


def plot_bound(bound: Any, what: str, ax: Any, label: str | None, reach: float | None) -> Any:
    """Draw a regret transfer, or the link of a polyhedral bound with its embedded reports."""
    if _check_choice(what, ("transfer", "link") if bound.is_global else ("transfer",)) == "link":
        marks = list(bound.surrogate.embedded_points.values())
        return plot_link(bound.link.rules, bound.surrogate.dimension, ax, reach, marks)
    curve = _transfer(bound)
    name = literal(str(label)) if label is not None else curve.label
    return reports.plot_transfer(curve.surrogate, curve.target, ax, name)


class _Curve(NamedTuple):
    surrogate: np.ndarray
    target: np.ndarray
    label: str


def _transfer(bound: Any) -> _Curve:
    """Return the exact transfer if it is known, and otherwise its leading term."""
    if (psi := getattr(bound, "psi", None)) is not None:
        _require_numbers(psi.parameters)
        formula = mathtext(psi.latex(left_side=True)) or r"$\psi$"
        return _Curve(psi.to_numpy()(_REGRETS), _REGRETS, formula)
    if not bound.consistent:
        raise SymlossError("This surrogate is inconsistent, so there is no bound to draw.")
    _require_numbers(sorted(s.name for s in (bound.constant + bound.rate).free_symbols))
    constant, rate = float(bound.constant), float(bound.rate)
    if not 0 < constant < math.inf:
        raise SymlossError(f"The bound's constant is {bound.constant}, so it has no curve.")
    target = _REGRETS * (float(bound.target_constant) if bound.is_global else _NEAR_ZERO)
    label = f"constant {bound.constant}" + f", rate {bound.rate}, near 0" * (not bound.is_global)
    return _Curve((target / constant) ** (1 / rate), target, label)


def _require_numbers(parameters: Sequence[str]) -> None:
    if parameters:
        example = ", ".join(f"{name}=..." for name in parameters)
        raise SymlossError(f"A plot needs numbers for {', '.join(parameters)}: give {example}.")


def _check_choice(what: Any, choices: Collection[str]) -> str:
    """Return ``what``, if it is the name of a plot."""
    if not isinstance(what, str) or what not in choices:
        names = ", ".join(f'"{choice}"' for choice in choices)
        raise SymlossError(
            f"There is no plot called {what!r}. Choose from {names}; pass axes as ax=."
        )
    return what


def _require_classes(plot: str, n: int | None, counts: tuple[int, ...]) -> None:
    if n not in counts:
        raise SymlossError(f"{plot} needs {_COUNTS[counts]} classes, and this has {n}.")


def _reach(reach: Any, marks: Iterable[Sequence[Any]]) -> float:
    """Return how far from 0 to draw: as far as is asked, or well beyond every mark."""
    if reach is None:
        return max([_LEAST_REACH, *(2.0 * abs(float(x)) for mark in marks for x in mark)])
    if not (isinstance(reach, Real) and 0 < float(reach) < math.inf):
        raise SymlossError(f"reach must be a positive number, not {reach!r}.")
    return float(reach)
