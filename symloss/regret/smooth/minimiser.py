"""The best report of a smooth surrogate of several variables, in closed form."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from sympy import Add, Expr, Matrix, S, Symbol, Tuple, expand_log, expand_mul, factor_terms, log

from symloss.algebra.given import Given
from symloss.algebra.line import AT, RealLine, UndecidableError, factored
from symloss.algebra.series.signs import SignOracle
from symloss.exact.integers import dot
from symloss.nodes import P, derivative, substitute, symbols_of
from symloss.regret.smooth.branches import WEIGHT
from symloss.regret.smooth.curvature import solved
from symloss.regret.smooth.curves import surrogate_curve
from symloss.regret.smooth.envelope import lower_envelope


class Problem:
    """The expected loss of a surrogate, in its ``variables`` and the coordinates of ``P``."""

    def __init__(self, losses: Sequence[Expr], variables: Sequence[Symbol]) -> None:
        self.losses, self.variables = losses, variables
        self.p = P.coordinates(len(losses))
        self.jacobian = Matrix([[derivative(loss, u) for u in variables] for loss in losses])
        self.gradient = self.jacobian.T * Matrix(self.p)
        self.hessian = Matrix([[derivative(g, u) for u in variables] for g in self.gradient])

    def at(self, matrix: Matrix, u: Sequence[Expr]) -> Matrix:
        """Put in a value for the report."""
        values = dict(zip(self.variables, u, strict=True))
        return matrix.applyfunc(lambda entry: substitute(entry, values))

    def at_origin(self, matrix: Matrix) -> Matrix:
        """Put in the report 0."""
        return self.at(matrix, [S.Zero] * len(self.variables))

    def idle_directions(self) -> list[Matrix]:
        """Return the moves of the report that change no loss, such as adding to every score."""
        start, oracle = self.at_origin(self.jacobian), SignOracle(Given(len(self.p)))
        found = start.nullspace() if all(entry.is_Rational for entry in start) else []
        return [move for move in found if all(map(oracle.vanishes, self.jacobian * move))]

    def minimiser(self) -> list[Expr]:
        """Return a report that is stationary for every p: the first rule's that proves to be."""
        oracle = SignOracle(Given(len(self.p)))
        rules = (
            _coordinate_by_coordinate,
            _by_one_newton_step,
            partial(_linear_in_logarithms, of=self.p),
            partial(_linear_in_logarithms, of=[Add(*self.p) - p for p in self.p]),
            _with_smoothed_labels,
        )
        for rule in rules:
            u = rule(self)
            if u is not None and all(map(oracle.vanishes, self.at(self.gradient, u))):
                return [self._shortened(entry) for entry in u]
        raise UndecidableError(
            "The best report of this surrogate has no closed form that could be found. If you know "
            "its Bayes risk, pass from_risk(...) as the surrogate."
        )

    def proper_loss(self, u: Sequence[Expr]) -> list[Expr]:
        """Return the losses of the best report ``u``."""

        def split(logarithm: Expr) -> Expr:
            return expand_log(log(factor_terms(self._shortened(logarithm.args[0]).powsimp())))

        losses = self.at(Matrix(self.losses), u)
        return [
            self._shortened(loss.replace(lambda e: isinstance(e, log), split)) for loss in losses
        ]

    def _shortened(self, expr: Expr) -> Expr:
        forms = (form.xreplace({Add(*self.p): 1}) for form in (expr, factored(expr)))
        return min(forms, key=Expr.count_ops)


def _coordinate_by_coordinate(problem: Problem) -> list[Expr] | None:
    """Solve a one-against-the-rest problem: each variable has two losses, shared among labels."""
    u = []
    for column, variable in enumerate(problem.variables):
        parts = [
            Add(*(term for term in Add.make_args(loss) if variable in symbols_of(term)))
            for loss in problem.losses
        ]
        kinds = list(dict.fromkeys(parts))
        if len(kinds) != 2 or symbols_of(Tuple(*problem.jacobian[:, column])) - {variable}:
            return None
        if sum(part == kinds[0] for part in parts) < sum(part == kinds[1] for part in parts):
            kinds.reverse()
        line = RealLine(Given())
        first, second = (substitute(kind, {variable: AT}) for kind in kinds)
        curve = surrogate_curve((first, second), S.Zero, line)
        (_, _, branch), *others = lower_envelope(curve, S.Zero, S.One, line)
        if others or not branch.is_arc:
            return None
        weight = Add(*(p for p, part in zip(problem.p, parts, strict=True) if part == kinds[1]))
        u.append(substitute(branch.general.x, {WEIGHT: weight}))
    return u


def _by_one_newton_step(problem: Problem) -> list[Expr] | None:
    """Solve a quadratic problem."""
    if symbols_of(Tuple(*problem.hessian)) & set(problem.variables):
        return None
    return solved(problem.hessian, -problem.at_origin(problem.gradient))


def _linear_in_logarithms(problem: Problem, of: Sequence[Expr]) -> list[Expr] | None:
    """Try ``u = K log(of)``. The implicit function theorem gives K where the best u is 0."""
    jacobian = problem.at_origin(problem.jacobian)
    if (
        not all(entry.is_Rational for entry in jacobian)
        or len(kernel := jacobian.T.nullspace()) != 1
    ):
        return None
    centre = dict(zip(problem.p, kernel[0] / sum(kernel[0]), strict=True))
    hessian = problem.at_origin(problem.hessian).xreplace(centre)
    if not all(x.is_positive for x in centre.values()) or not all(h.is_Rational for h in hessian):
        return None
    logs = Matrix([log(entry) for entry in of])
    slopes = -hessian.pinv() * jacobian.T * logs.jacobian(problem.p).xreplace(centre).inv()
    return list((slopes * (logs - logs.xreplace(centre))).expand(log=False))


def _with_smoothed_labels(problem: Problem) -> list[Expr] | None:
    """Try the logarithms of the shares that the linear terms give each score, in place of p."""
    terms = Add.make_args(expand_mul(dot(problem.p, problem.losses)))
    shares = [
        -Add(*(term / u for term in terms if symbols_of(term / u) <= set(problem.p)))
        for u in problem.variables
    ]
    is_square = len(shares) == len(problem.p) and Matrix(shares).jacobian(problem.p).det() != 0
    return _linear_in_logarithms(problem, shares) if is_square else None
