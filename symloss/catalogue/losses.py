"""Named losses. Each is only a risk, handed to the same engine as any other.

A parameter may be a number, or a name or sympy symbol to leave it free.
"""

from __future__ import annotations

from typing import Any

from symloss.api.loss import Loss
from symloss.api.making import from_risk
from symloss.api.sources import from_weight
from symloss.errors import SymlossError
from symloss.nodes import P
from symloss.reading import read_class_count, read_number


def log_loss(n: int | None = None) -> Loss:
    """``-log p_y``, whose risk is the Shannon entropy."""
    return from_risk("-sum(p log(p))", n)


def brier(n: int | None = None) -> Loss:
    """The squared distance to the outcome, summed over the classes."""
    return from_risk("1 - sum(p^2)", n)


def spherical(n: int | None = None) -> Loss:
    """``1 - p_y / |p|_2``."""
    return from_risk("1 - sqrt(sum(p^2))", n)


def zero_one(n: int | None = None) -> Loss:
    """0 if the outcome is the likeliest class, and 1 if not."""
    return from_risk("1 - max(p)", n)


def constant(n: int | None = None) -> Loss:
    """1, whatever is reported."""
    return from_risk("1", n)


def boosting(n: int | None = None) -> Loss:
    """n times the geometric mean, which for two classes is the risk ``2 sqrt(p1 p2)``."""
    return from_risk("2 sqrt(p1 p2)", 2) if n in (None, 2) else from_risk("n prod(p)^(1/n)", n)


def ranked_probability(n: int | None = None) -> Loss:
    """The squared distance between cumulative distributions, not divided by n - 1."""
    return from_risk("sum(cumsum(p) (1 - cumsum(p)))", n)


def pseudospherical(a: Any = "a", n: int | None = None) -> Loss:
    """The loss with risk ``1 - |p|_a``, for a >= 1."""
    return _family("1 - sum(p^a)^(1/a)", "a >= 1", n, a=a)


def tsallis(a: Any = "a", n: int | None = None) -> Loss:
    """The loss with risk ``(1 - sum p^a)/(a - 1)``, for a > 0. It is log loss at a = 1."""
    return _family("(1 - sum(p^a))/(a - 1)", "a > 0", n, a=a)


def concave_norm(a: Any = "a", n: int | None = None) -> Loss:
    """The loss with risk ``(sum p^b)^(1/b)``, where 1/a + 1/b = 1 and a <= 1."""
    return _family("sum(p^(a/(a - 1)))^((a - 1)/a)", "a <= 1", n, a=a)


def cobb_douglas(a: Any = None, n: int | None = None) -> Loss:
    """The loss with risk ``prod p^w``, where w is the positive vector a over its sum."""
    family = from_risk("prod(p_i^(a_i/sum(a_j)))", n, where="a_i > 0")
    return family if a is None else family.subs(a=a)


def norm_loss(alpha: Any = "alpha", n: int | None = None) -> Loss:
    """The normalised loss whose vectors lie on an alpha-norm ball."""
    risk = "1 + n^(-1/alpha) - sum(p^(alpha/(alpha - 1)))^((alpha - 1)/alpha)"
    return _family(risk, "alpha >= 1", n, alpha=alpha)


def beta_family(a: Any, b: Any, n: int | None = None, *, where: Any = None) -> Loss:
    """The two-class loss with weight ``p1^(a - 1) p2^(b - 1)``, for a, b > -1.

    If one is a positive whole number, the other may be left free. If one is 0, the other must be a
    multiple of 1/4 or 1/6.
    """
    if read_class_count(n) not in (None, 2):
        raise SymlossError(f"The beta family has two classes, not {n}.")
    powers = (read_number(value, allow_symbols=True) - 1 for value in (a, b))
    return from_weight(P.at(1) ** next(powers) * P.at(2) ** next(powers), where=where)


def _family(risk: str, where: str, n: int | None, **values: Any) -> Loss:
    return from_risk(risk, n, where=where).subs(**values)
