"""Making a loss from something other than its Bayes risk."""

from __future__ import annotations

from typing import Any

from sympy import And, Expr

from symloss.algebra.given import Given
from symloss.api.loss import Loss
from symloss.errors import SymlossError
from symloss.geometry.sources.edge_cases import CLOSED
from symloss.geometry.sources.loss import at_each_outcome, risk_of_loss
from symloss.geometry.sources.matrix import risk_of_matrix
from symloss.geometry.sources.norms import risk_of_norm
from symloss.geometry.sources.sets import risk_of_set
from symloss.geometry.sources.weight import risk_of_weight
from symloss.nodes import P, Stack, V, Vector, depends_on, is_vector, vector_parameter
from symloss.reading import (
    is_sequence,
    read_class_count,
    read_condition,
    read_matrix,
    read_number,
    read_risk,
    read_vector,
    read_with_given,
    require_short_curve,
)

_OUTCOME = vector_parameter("y")


def from_loss(loss: Any, n: int | None = None, *, where: Any = None) -> Loss:
    """Return a proper loss from its formula in ``p`` and the outcome ``y``, or from a list of them.

    An improper one raises ``ImproperLossError``, whose witness is a truth and a better report.

    >>> from_loss("-log(p_y)").risk
    -sum_i p_i log(p_i)
    """
    (expr, given), (typed, _) = (_read_loss(loss, point, n, where) for point in (P, CLOSED))
    return Loss(risk_of_loss(expr, typed, given))


def _read_loss(loss: Any, point: Vector, n: int | None, where: Any) -> tuple[Expr, Given]:
    if is_sequence(loss):
        parts = list(loss)
        read = [
            read_risk(part, _agreed(n, parts, "partial losses"), where, point) for part in parts
        ]
        given = Given(len(parts), And(*(given.condition for _, given in read)))
        return Stack(*(expr for expr, _ in read)), given
    expr, given = read_with_given(loss, {"p": point}, n, where, outcome=_OUTCOME.name)
    return at_each_outcome(expr, _OUTCOME, given) if depends_on(expr, _OUTCOME) else expr, given


def from_weight(weight: Any, *, where: Any = None) -> Loss:
    """Return the two-class loss whose risk has minus ``weight`` for its second derivative.

    A bare ``p`` is ``p2``. The risk is 0 at each end of the simplex where it is finite.

    >>> from_weight("1/(p*(1-p))").formula
    -log(p_y)
    """
    require_short_curve(weight, "weight")
    return Loss(risk_of_weight(*read_risk(weight, 2, where)))


def from_set(condition: Any, n: int | None = None, *, where: Any = None) -> Loss:
    """Return the loss whose superprediction set is the ``x >= 0`` at which ``condition`` holds.

    >>> from_set("sum(exp(-x)) <= 1").formula
    -log(p_y)
    """
    return Loss(risk_of_set(*read_with_given(condition, {"x": V}, n, where, is_condition=True)))


def from_norm(norm: Any, centre: Any = None, n: int | None = None, *, where: Any = None) -> Loss:
    """Return the loss whose superprediction set lies above the unit ball of ``norm``, moved.

    ``centre`` is one number for every class, or a list. It defaults to ``1 + 1/norm(1, ..., 1)``.

    >>> from_norm("norm(x, 2)", centre=1).risk
    1 - norm(p, 2)
    """
    if is_sequence(centre):
        entries = read_vector(centre, allow_symbols=True)
        n, centre = _agreed(n, entries, "entries in the centre"), Stack(*entries)
    elif centre is not None:
        centre = read_number(centre, allow_symbols=True)
    expr, given = read_with_given(norm, {"x": V}, n, where)
    if is_vector(expr) or not depends_on(expr, V):
        raise SymlossError("A norm is one number that depends on x, such as 'norm(x, 2)'.")
    return Loss(risk_of_norm(expr, centre, given))


def from_matrix(rows: Any, *, where: Any = None) -> Loss:
    """Return the proper loss that takes the best of finitely many reports, one for each row.

    >>> from_matrix([[0, 1], [1, 0]]).risk
    min_i p_i
    """
    given = Given(None, read_condition(True if where is None else where))
    return Loss(risk_of_matrix(read_matrix(rows), given))


def _agreed(n: Any, entries: Any, what: str) -> int:
    """Return the number of ``entries``, which is the number of classes."""
    if len(entries) < 2 or read_class_count(n) not in (None, len(entries)):
        raise SymlossError(f"There are {len(entries)} {what}. Give one for each of the classes.")
    return len(entries)
