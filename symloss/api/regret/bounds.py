"""``RegretBound``: how a target's regret grows with a surrogate's."""

from __future__ import annotations

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

from sympy import Expr, Rational, S, Symbol, latex

from symloss.api.plotting import plot_bound
from symloss.api.regret.link import Link
from symloss.api.regret.losses import Surrogate, Target
from symloss.api.regret.values import Shown, Witness, read_distribution
from symloss.exact.duality import InvalidProofError
from symloss.exact.integers import primitive
from symloss.export.printing import expression_latex, expression_text, latex_words
from symloss.regret.piecewise.expressions import to_number, to_numbers
from symloss.regret.polyhedral.certificate import Certificate, Problem, check_certificate
from symloss.regret.polyhedral.constants import hoffman_constant, separation
from symloss.regret.polyhedral.transfer import find_certificate, ratio_at


@dataclass(frozen=True, eq=False, repr=False)
class RegretBound(Shown):
    """Target regret grows like ``constant * surrogate_regret**rate``.

    Both are ``None`` if the surrogate is not consistent for the target under the link.
    """

    rate: Expr | None
    constant: Expr | None
    witness: Witness | None
    """The ``(p, u, report)`` that makes the constant tight, or breaks consistency."""

    is_global: ClassVar[bool] = False
    """Whether the bound holds at every regret, and not only in the limit as regret tends to 0."""

    @property
    def consistent(self) -> bool:
        """Whether driving the surrogate's regret to 0 drives the target's to 0."""
        return self.rate is not None

    @abstractmethod
    def verify(self) -> bool:
        """Recheck the verdict and the constant from the evidence for them."""

    def latex(self) -> str:
        """Return the bound as a LaTeX inequality."""
        target, surrogate = r"R_{\ell}(\psi(u), p)", "R_{L}(u, p)"
        if not self.consistent:
            return rf"{surrogate} \to 0 \not\Rightarrow {target} \to 0{self._breach_in_latex()}"
        growth = surrogate
        if self.rate == S.Half:
            growth = rf"\sqrt{{{surrogate}}}"
        elif self.rate != 1:
            growth = f"{surrogate}^{{{expression_latex(self.rate)}}}"
        # A fraction before a product is stacked, or its slash would seem to take the product too.
        is_fraction = isinstance(self.constant, Rational)
        factor = (latex if is_fraction else expression_latex)(self.constant)
        if not self.is_global:
            limit = rf"\quad \text{{as }} {surrogate} \to 0"
            return rf"{target} \le \left({factor} + o(1)\right) {growth} {limit}"
        right = {"0": "0", "1": growth}.get(factor, rf"{factor} \, {growth}")
        return rf"{target} \le {right}"

    def plot(
        self,
        what: str = "transfer",
        ax: Any = None,
        *,
        label: str | None = None,
        reach: float | None = None,
    ) -> Any:
        """Draw the ``"transfer"``, or a polyhedral bound's ``"link"``; return the axes."""
        return plot_bound(self, what, ax, label, reach)

    def __repr__(self) -> str:
        if not self.consistent:
            where = f" at {self.witness}" if self.witness else ""
            return f"inconsistent: target regret stays positive as surrogate regret -> 0{where}"
        growth = expression_text(Symbol("surrogate_regret") ** self.rate)
        factor = expression_text(self.constant)
        if not self.is_global:
            return f"target_regret <= ({factor} + o(1)) * {growth} as surrogate_regret -> 0"
        right = {"0": "0", "1": growth}.get(factor, f"{factor} * {growth}")
        return f"target_regret <= {right}"

    def _breach_in_latex(self) -> str:
        if self.witness is None:
            return ""
        p, u = (", ".join(map(expression_latex, point)) for point in self.witness[:2])
        at = "=" if self.witness.attained else r"\to"
        return (
            rf" \text{{ at }} p = \left({p}\right),\ u {at} \left({u}\right),\ "
            rf"\psi(u) = {latex_words(self.witness.report)}"
        )

    def _key(self) -> Any:
        return self.rate, self.constant, self.witness


@dataclass(frozen=True, eq=False, repr=False)
class PolyhedralBound(RegretBound):
    """A linear bound that holds everywhere, with the tightest constant; or a proof of none."""

    target: Target
    surrogate: Surrogate
    link: Link
    certificate: Certificate
    """The evidence that ``verify`` reads."""

    is_global = True

    @classmethod
    def _between(cls, target: Target, surrogate: Surrogate, link: Link) -> PolyhedralBound:
        certificate = find_certificate(Problem(target._table, surrogate._polyhedral, link._exact))
        return cls(*_claims(certificate), target, surrogate, link, certificate)

    @property
    def target_constant(self) -> Expr:
        """C: the largest regret that the target can have."""
        return to_number(self.target._table.largest_regret)

    @cached_property
    def hoffman_constant(self) -> Expr:
        """H: the most distance from an optimal set for each unit of surrogate regret."""
        surrogate = self.surrogate._polyhedral
        weights = [vertex.weights for vertex in surrogate.embedding.vertices]
        return to_number(hoffman_constant(surrogate, weights))

    @cached_property
    def separation(self) -> Expr:
        """Epsilon: the least distance from an optimal set to a report that links badly."""
        return to_number(separation(self._problem, self.certificate))

    @property
    def theorem_bound(self) -> Expr | None:
        """``C H / epsilon``, which is never below ``constant``; ``None`` if inconsistent."""
        if not self.consistent:
            return None
        return self.target_constant * self.hoffman_constant / self.separation

    def constant_at(self, p: Any) -> Expr:
        """Return the tightest constant at the one distribution ``p``; ``oo`` if there is none."""
        return to_number(ratio_at(self._problem, read_distribution(p, self.target.n)))

    def hoffman_constant_at(self, p: Any) -> Expr:
        """Return the most distance from the optimal set of ``p`` for each unit of regret."""
        weights = primitive(read_distribution(p, self.target.n))
        return to_number(hoffman_constant(self.surrogate._polyhedral, [weights]))

    def verify(self) -> bool:
        """Recheck the verdict, the constant and the witness in rationals, with no solver."""
        try:
            check_certificate(self._problem, self.certificate)
        except InvalidProofError:
            return False
        return (self.rate, self.constant, self.witness) == _claims(self.certificate)

    @property
    def _problem(self) -> Problem:
        return Problem(self.target._table, self.surrogate._polyhedral, self.link._compiled)

    def _key(self) -> Any:
        return self.target, self.surrogate, self.link


def _claims(certificate: Certificate) -> tuple[Expr | None, Expr | None, Witness | None]:
    """Return the rate, the constant and the witness that a certificate is for."""
    witness = None
    if certificate.worst_case:
        vertex, report, u, inside = certificate.worst_case
        witness = Witness(
            to_numbers(vertex.distribution), to_numbers(u), report, to_numbers(inside)
        )
    if certificate.constant is None:
        return None, None, witness
    return S.One, to_number(certificate.constant), witness
