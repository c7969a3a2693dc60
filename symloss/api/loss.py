"""A proper loss, and all that derives from it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

from sympy import Expr, ImmutableMatrix, S

from symloss.algebra.definition import Argument, Definition, Domain
from symloss.algebra.tidy import cleaned
from symloss.api.formula import Formula
from symloss.api.inputs import read_point, read_values, typed_symbols
from symloss.api.plotting import plot_loss
from symloss.api.steps import Steps, steps_of
from symloss.errors import SymlossError
from symloss.export.printing import to_text
from symloss.geometry import derive, normalise
from symloss.geometry.aggregation import Aggregation, aggregate, checked_game, learning_rate
from symloss.geometry.antipolar import antipolar
from symloss.geometry.boundary import with_faces
from symloss.geometry.concavity.nonnegative import least_lift
from symloss.geometry.link import conjugate, printed_loss, printed_point
from symloss.geometry.m_sum import combination
from symloss.geometry.mixability import depends_on_classes, mixability
from symloss.geometry.peak import maximum
from symloss.geometry.regret import regret_of
from symloss.geometry.risk import Properness, Risk
from symloss.geometry.shift import shifted
from symloss.geometry.substitution import risk_parameters, substituted
from symloss.geometry.weight import weight_definition
from symloss.integrations.boosters import LightGBMObjective, XGBoostObjective
from symloss.integrations.scoring import score
from symloss.integrations.sklearn_scorer import Scorer
from symloss.nodes import P, Q, V, X
from symloss.nodes.sized import exposed
from symloss.reading import read_number

_SCORES = Argument(V, Domain.SCORES, "v")


@dataclass(frozen=True, repr=False)
class Loss:
    """A proper loss. Make one with ``from_risk`` or its kin, or take one from the catalogue."""

    _risk: Risk

    # Keeps numpy from broadcasting over a loss in ``np.float64(2) * loss``.
    __array_ufunc__ = None

    def __call__(self, p: Any, /, **parameters: Any) -> ImmutableMatrix:
        """Return the exact loss vector at the report ``p``."""
        return self.subs(**parameters).formula(p).xreplace(typed_symbols(parameters.values()))

    @property
    def n(self) -> int | None:
        """The number of classes, or ``None`` if it is a symbol."""
        return self._risk.n

    @property
    def parameters(self) -> tuple[str, ...]:
        """The names of the free parameters."""
        return tuple(symbol.name for symbol in risk_parameters(self._risk))

    @property
    def properness(self) -> Properness:
        """Whether the loss is proved proper or only checked, how strictly, when, and why."""
        return self._risk.properness

    @cached_property
    def formula(self) -> Formula:
        """The loss of the report p when the outcome is y."""
        found = with_faces(derive.loss_definition(self._risk), self._risk)
        return Formula(found, partial(_member, self._risk, "formula"))

    @cached_property
    def risk(self) -> Formula:
        """The Bayes risk on the simplex."""
        return self._formula("risk", derive.shown_risk(self._risk), self._point)

    @cached_property
    def homogenised(self) -> Formula:
        """The 1-homogeneous extension of the Bayes risk."""
        vector = Argument(X, Domain.ORTHANT, self._risk.letter)
        return self._formula("homogenised", derive.homogenised_of(self._risk), vector)

    @cached_property
    def regret(self) -> Formula:
        """The excess expected loss, as a function of (truth, report)."""
        report = Argument(Q, Domain.SIMPLEX, "q")
        return self._formula("regret", regret_of(self._risk), self._point, report)

    @cached_property
    def weight(self) -> Formula:
        """For two classes, minus the second derivative of the risk in the lone probability."""
        risk = self.subs(n=self.n or 2)._risk
        return Formula(weight_definition(risk), partial(_member, risk, "weight"))

    @cached_property
    def semi_inner_product(self) -> Formula:
        """``rho(x) <l(x), v>``, as a function of (v, x)."""
        product = derive.semi_inner_product_of(self._risk)
        return self._formula(
            "semi_inner_product", product, _SCORES, Argument(X, Domain.ORTHANT, "x")
        )

    @cached_property
    def link(self) -> Formula:
        """The canonical link, from probabilities to scores: minus the loss vector."""
        scores = cleaned(-derive.loss_of(self._risk), self._risk.given)
        return self._formula("link", scores, self._point, per_class=True)

    @cached_property
    def inverse_link(self) -> Formula:
        """The distribution that the scores v stand for. A score of -inf masks a class."""
        point, shown = conjugate(self._risk).point, partial(printed_point, self._risk)
        return self._formula("inverse_link", point, _SCORES, per_class=True, for_print=shown)

    @cached_property
    def fenchel_young(self) -> Formula:
        """The loss of the scores v when the outcome is y. It is convex in v."""
        phi, shown = conjugate(self._risk), partial(printed_loss, self._risk)
        return self._formula(
            "fenchel_young", phi.loss, _SCORES, per_class=True, forecast=phi.point, for_print=shown
        )

    @cached_property
    def normalisation(self) -> Expr:
        """The constant by which to multiply the loss so that its greatest risk is 1."""
        return exposed(normalise.normalisation(self._risk), self.n, {})

    @cached_property
    def maximiser(self) -> ImmutableMatrix | Expr:
        """A distribution of greatest risk; for symbolic n, its general entry."""
        peak = maximum(self._risk)
        if self.n is None:
            return exposed(peak.point, None, {})
        return ImmutableMatrix([exposed(entry, self.n, {}) for entry in peak.entries(self.n)])

    @cached_property
    def mixability(self) -> Expr:
        """The largest learning rate at which the loss is mixable, or 0 if there is none."""
        constant = mixability(self._risk)
        return exposed(constant, self.n or (None if depends_on_classes(constant) else 2), {})

    def aggregate(self, forecasts: Any, outcomes: Any, eta: Any = None) -> Aggregation:
        """Run the Aggregating Algorithm; by default, at the mixability constant.

        ``forecasts`` is rounds by experts by classes, or rounds by experts for lone probabilities.
        """
        forecasts, outcomes, n = checked_game(forecasts, outcomes)
        loss = self.subs(n=n)
        partial_losses, rate = loss._numeric, None if eta is None else float(read_number(eta))
        rate, lift = learning_rate(rate, float(loss.mixability)), least_lift(loss._risk)
        dual = (loss + lift).antipolar()._numeric
        return aggregate(partial_losses, dual, forecasts, outcomes, rate, float(lift))

    def antipolar(self) -> Loss:
        """Return the loss whose Bayes risk is the antipolar of this one's."""
        return self._antipolar

    def normalised(self) -> Loss:
        """Return the multiple of this loss whose greatest risk is 1."""
        return Loss(normalise.normalised(self._risk))

    def shifted(self, p0: Any) -> Loss:
        """Return a loss whose risk is greatest at the interior point ``p0``, at the same height."""
        point = read_point(p0, self._point, self.n)
        if self.n not in (None, len(point)):
            raise SymlossError(f"There are {self.n} classes, but p0 has {len(point)} entries.")
        return Loss(shifted(self.subs(n=len(point))._risk, point))

    def subs(self, /, **values: Any) -> Loss:
        """Return the loss with values for ``n`` or parameters; by a limit where it needs one."""
        if not values:
            return self
        risk = substituted(self._risk, *read_values(risk_parameters(self._risk), values))
        return self if risk is self._risk else Loss(risk)

    def latex(self, **options: Any) -> str:
        """Return the LaTeX of the loss formula."""
        return self.formula.latex(**options)

    def steps(self) -> Steps:
        """Return the derivation of the loss, its properness, normalisation and antipolar."""
        return steps_of(self._risk)

    def plot(
        self, what: str = "risk", ax: Any = None, *, label: str | None = None, **values: Any
    ) -> Any:
        """Draw the ``"risk"``, ``"loss"``, ``"weight"`` or ``"superprediction"`` set; return axes.

        ``"boundary"`` is that set's edge alone. Pass the axes back as ``ax`` to add another loss.
        Keywords give n and the parameters.
        """
        return plot_loss(self.subs(**values), what, ax, label)

    def source(self, backend: str = "numpy") -> str:
        """Return the module that the export of the loss formula runs."""
        return self.formula.source(backend)

    def to_numpy(self) -> Callable[..., Any]:
        """Return f: ``f(P)`` gives every partial loss, and ``f(P, y)`` the observed one."""
        return self.formula.to_numpy()

    def to_numba(self) -> Callable[..., Any]:
        """Return the same function as ``to_numpy``, compiled."""
        return self.formula.to_numba()

    def to_torch(self) -> Callable[..., Any]:
        """Return the same function as ``to_numpy``, for torch tensors."""
        return self.formula.to_torch()

    def to_jax(self) -> Callable[..., Any]:
        """Return the same function as ``to_numpy``, for jax arrays."""
        return self.formula.to_jax()

    def score(
        self,
        y_true: Any,
        y_prob: Any,
        *,
        labels: Sequence[Any] | None = None,
        sample_weight: Any = None,
        reduction: str = "mean",
        skip_nan: bool = False,
    ) -> Any:
        """Return the mean loss of forecasts; their ``"sum"``; or, with ``"none"``, one a row.

        Each row of ``y_prob`` must sum to 1. A 1-D ``y_prob`` holds the probabilities of label 1.
        """
        return score(self._numeric, y_true, y_prob, labels, sample_weight, reduction, skip_nan)

    def to_sklearn(self) -> Scorer:
        """Return a value for scikit-learn's ``scoring=``: minus the mean loss."""
        return Scorer(self._numeric)

    def to_xgboost(self) -> XGBoostObjective:
        """Return an XGBoost objective: this loss of the sigmoid or softmax of the scores."""
        return XGBoostObjective(self._response(), self.n)

    def to_lightgbm(self) -> LightGBMObjective:
        """Return a LightGBM objective: this loss of the sigmoid or softmax of the scores."""
        return LightGBMObjective(self._response(), self.n)

    def __add__(self, other: Any) -> Loss:
        if isinstance(other, Loss):
            return Loss(combination([S.One, S.One], [self._risk, other._risk]))
        constant = read_number(other, allow_symbols=True)
        return (
            self if constant == 0 else self + Loss(derive.make_risk(constant, self._risk.declared))
        )

    __radd__ = __add__

    def __sub__(self, other: Any) -> Loss:
        return self + (
            -other if isinstance(other, Loss) else -read_number(other, allow_symbols=True)
        )

    def __neg__(self) -> Loss:
        return -1 * self

    def __mul__(self, factor: Any) -> Loss:
        if isinstance(factor, Loss):
            raise SymlossError(
                'A product of losses is not proper. Try m_sum("sqrt(p1*p2)", [a, b]).'
            )
        return Loss(combination([read_number(factor, allow_symbols=True)], [self._risk]))

    __rmul__ = __mul__

    def __truediv__(self, divisor: Any) -> Loss:
        number = read_number(divisor, allow_symbols=True)
        if number == 0:
            raise SymlossError("A loss cannot be divided by 0.")
        return self * (1 / number)

    def __repr__(self) -> str:
        classes = "" if self.n is None else f", n = {self.n}"
        return f"Loss({to_text(self._definition)}{classes})"

    def _repr_latex_(self) -> str:
        return self.formula._repr_latex_()

    def __reduce__(self) -> tuple[type, tuple[Risk]]:
        return Loss, (self._risk,)

    @property
    def _definition(self) -> Definition:
        return self.formula._definition

    @cached_property
    def _antipolar(self) -> Loss:
        return Loss(antipolar(self._risk))

    @cached_property
    def _numeric(self) -> Callable[..., Any]:
        self._require_values()
        return self.to_numpy()

    def _response(self) -> Callable[..., Any]:
        self._require_values()
        response = derive.softmax_response_of(self._risk)
        return self._formula("response", response, self._point, _SCORES, per_class=True).to_numpy()

    def _require_values(self) -> None:
        if free := self.formula.parameters:
            raise SymlossError(f"Give a value to {', '.join(free)} first: .subs({free[0]}=...).")

    @property
    def _point(self) -> Argument:
        return Argument(P, Domain.SIMPLEX, self._risk.letter)

    def _formula(self, name: str, expr: Expr, *arguments: Argument, **more: Any) -> Formula:
        risk, given = self._risk, self._risk.given
        found = Definition(name, given.sized(expr), arguments, given, risk=risk.expr, **more)
        return Formula(with_faces(found, risk), partial(_member, risk, name))


def _member(risk: Risk, name: str, /, **values: Any) -> Formula:
    return getattr(Loss(risk).subs(**values), name)
