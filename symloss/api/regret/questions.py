"""The questions that users ask of a target and a surrogate."""

from __future__ import annotations

from typing import Any

from symloss.api.loss import Loss
from symloss.api.regret.bounds import PolyhedralBound, RegretBound
from symloss.api.regret.link import Link
from symloss.api.regret.losses import Surrogate, Target
from symloss.api.regret.smooth import proper_bound, smooth_bound
from symloss.errors import SymlossError
from symloss.regret.polyhedral import construction


def regret_bound(
    target: Target, surrogate: Surrogate | Loss, link: Link | None = None
) -> RegretBound:
    """Return how the target's regret grows with the surrogate's, under ``link``.

    For a polyhedral surrogate the link defaults to ``best_link(target, surrogate)``, and for a
    proper ``Loss`` to the target's best report.

    >>> target = Target([[0, 1], [1, 0]], reports=["-1", "+1"])
    >>> hinge = Surrogate(["max(0, 1 + u1)", "max(0, 1 - u1)"])
    >>> regret_bound(target, hinge, Link([("+1", "u1 >= 1/2"), ("-1", "True")]))
    target_regret <= 2 * surrogate_regret
    """
    _require(target, Target, "target")
    if link is not None:
        _require(link, Link, "link")
    if isinstance(surrogate, Loss):
        return proper_bound(target, surrogate, link)
    _require(surrogate, Surrogate, "surrogate")
    if not surrogate.is_polyhedral:
        return smooth_bound(target, surrogate, link)
    return PolyhedralBound._between(target, surrogate, link or best_link(target, surrogate))


def best_link(target: Target, surrogate: Surrogate) -> Link:
    """Return a link whose constant is the least of all links', for a polyhedral surrogate.

    If none is calibrated, the error's ``witness`` shows why.
    """
    _require(target, Target, "target")
    _require(surrogate, Surrogate, "surrogate")
    return Link._of(construction.best_link(target._table, surrogate._polyhedral))


def _require(value: Any, kind: type, role: str) -> None:
    if not isinstance(value, kind):
        raise SymlossError(
            f"The {role} must be a symloss.{kind.__name__}, not a {type(value).__name__}. "
            "The arguments are the target, the surrogate and the link, in that order."
        )
