"""``Target`` and ``Surrogate``: the loss that matters, and the one minimised in its place."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from numbers import Integral
from typing import Any

from sympy import Expr, ImmutableMatrix, Symbol

from symloss.api.loss import Loss
from symloss.api.plotting import plot_level_sets, plot_surrogate
from symloss.api.regret.link import Link
from symloss.api.regret.values import (
    Numbers,
    OptimalSet,
    Shown,
    listed,
    read_distribution,
    read_point,
)
from symloss.api.sources import from_matrix
from symloss.errors import SymlossError, TooLargeError
from symloss.exact.integers import Point
from symloss.export.printing import expression_latex, expression_text, labelled_latex, latex_words
from symloss.nodes import is_vector, substitute, vector_parameter, write_out
from symloss.reading import read_formula, read_matrix
from symloss.regret.envelope import distributions_at
from symloss.regret.piecewise.expressions import (
    MAX_DIMENSION,
    coordinate,
    dimension_of,
    from_form,
    in_coordinates,
    is_piecewise_linear,
    require_rational,
    show,
    to_number,
    to_numbers,
)
from symloss.regret.piecewise.forms import values_at
from symloss.regret.polyhedral.construction import calibrated_link
from symloss.regret.surrogate import ConjugateSurrogate, Polyhedral, make_polyhedral
from symloss.regret.target import LossTable


class Target(Shown):
    """A loss with finitely many reports. Rows are reports, and columns are labels.

    Names of reports are kept as text. They default to ``"1"``, ``"2"``, ...

    >>> Target([[0, 1], [1, 0], ["1/4", "1/4"]], reports=["-1", "+1", "reject"]).vertices
    ((1, 0), (0, 1), (1/4, 3/4), (3/4, 1/4))
    """

    def __init__(self, matrix: Any, reports: Iterable[Any] | None = None) -> None:
        rows = _read_rows(matrix)
        self._table = LossTable(_read_reports(reports, len(rows)), rows)

    @property
    def n(self) -> int:
        """The number of labels."""
        return self._table.labels

    @property
    def reports(self) -> tuple[str, ...]:
        """The names of the reports, in the order of the rows."""
        return self._table.reports

    @cached_property
    def matrix(self) -> ImmutableMatrix:
        """The losses, one row a report."""
        return ImmutableMatrix([to_numbers(row) for row in self._table.rows])

    @property
    def vertices(self) -> tuple[Numbers, ...]:
        """The label distributions at the corners of the level sets."""
        return distributions_at(self._table.envelope.vertices)

    @property
    def level_sets(self) -> dict[str, tuple[Numbers, ...]]:
        """The vertices of the set on which each report is optimal, if that set has an interior."""
        found = self._table.envelope.level_sets
        pairs = zip(self.reports, self._table.rows, strict=True)
        return {report: distributions_at(found[row]) for report, row in pairs if row in found}

    @cached_property
    def loss(self) -> Loss:
        """The proper loss with the same Bayes risk."""
        return from_matrix(self.matrix.tolist())

    def regret(self, report: Any, p: Any) -> Expr:
        """Return the excess expected loss of ``report`` under the distribution ``p``."""
        if str(report) not in self.reports:
            raise SymlossError(f"There is no report {report!r}. Give one of the target's .reports.")
        return to_number(self._table.regret(str(report), read_distribution(p, self.n)))

    def surrogate(self) -> Surrogate:
        """Return a consistent polyhedral surrogate, in ``n - 1`` coordinates."""
        return Surrogate._of(ConjugateSurrogate.of(self._table.envelope))

    def link(self) -> Link:
        """Return a calibrated link for ``surrogate()``, whose constant is at most ``n``.

        It takes no search. ``best_link`` finds the least constant.
        """
        return Link._of(calibrated_link(self._table, ConjugateSurrogate.of(self._table.envelope)))

    def latex(self) -> str:
        """Return the losses as a LaTeX table."""
        rows = r" \\ ".join(
            " & ".join([latex_words(report), *map(expression_latex, row)])
            for report, row in zip(self.reports, self.matrix.tolist(), strict=True)
        )
        labels = "".join(f" & y = {label}" for label in range(1, self.n + 1))
        return rf"\begin{{array}}{{l|{'c' * self.n}}}{labels} \\ \hline {rows} \end{{array}}"

    def plot(self, ax: Any = None) -> Any:
        """Draw the level sets, for two or three labels, and return the matplotlib axes."""
        return plot_level_sets(self, ax)

    def __repr__(self) -> str:
        pairs = zip(self.reports, self._table.rows, strict=True)
        return "\n".join(f"l({report!r}) = {show(row)}" for report, row in pairs)

    def _key(self) -> Any:
        return self._table


class Surrogate(Shown):
    """A loss of a real vector: one formula for each label, in ``u1, u2, ...``.

    Piecewise-linear formulas make a polyhedral surrogate. They must be convex and bounded below,
    with rational coefficients. ``dimension`` defaults to the last coordinate that is used.

    >>> Surrogate(["max(0, 1 + u1)", "max(0, 1 - u1)"]).vertices
    ((1, 0), (0, 1), (1/2, 1/2))
    """

    def __init__(self, formulas: Iterable[Any], dimension: int | None = None) -> None:
        sources = listed(formulas, "A surrogate", "a list with one formula for each label")
        if len(sources) < 2:
            raise SymlossError("A surrogate needs a formula for each of at least two labels.")
        self._exprs = tuple(_read_loss(source, len(sources), dimension) for source in sources)
        self._dimension = _read_dimension(dimension, dimension_of(self._exprs))
        is_flat = all(map(is_piecewise_linear, self._exprs))
        self._compiled = make_polyhedral(self._exprs, self._dimension) if is_flat else None

    @classmethod
    def _of(cls, compiled: Polyhedral) -> Surrogate:
        surrogate = object.__new__(cls)
        surrogate._compiled, surrogate._dimension = compiled, compiled.dimension
        return surrogate

    @cached_property
    def _exprs(self) -> tuple[Expr, ...]:
        return tuple(map(from_form, self._polyhedral.losses))

    @property
    def n(self) -> int:
        """The number of labels."""
        return len(self._compiled.losses if self._compiled else self._exprs)

    @property
    def dimension(self) -> int:
        """The number of coordinates of a report."""
        return self._dimension

    @property
    def variables(self) -> tuple[Symbol, ...]:
        """The symbols ``u1, u2, ...``."""
        return tuple(map(coordinate, range(1, self.dimension + 1)))

    @property
    def formulas(self) -> tuple[Expr, ...]:
        """The loss of each label, in stock sympy."""
        return tuple(expr.doit() for expr in self._exprs)

    @property
    def is_polyhedral(self) -> bool:
        """Whether every formula is piecewise linear."""
        return self._compiled is not None

    def __call__(self, u: Any) -> ImmutableMatrix:
        """Return the exact loss vector of the report ``u``."""
        point = dict(zip(self.variables, read_point(u, self.dimension), strict=True))
        return ImmutableMatrix([substitute(expr, point) for expr in self._exprs])

    @property
    def vertices(self) -> tuple[Numbers, ...]:
        """The label distributions at the corners of the level sets."""
        return distributions_at(self._polyhedral.embedding.vertices)

    @property
    def level_sets(self) -> dict[str, tuple[Numbers, ...]]:
        """The vertices of the set on which each embedded report is optimal."""
        level_sets = self._polyhedral.embedding.level_sets
        return {show(u): distributions_at(vertices) for u, vertices in level_sets.items()}

    @property
    def embedded_points(self) -> dict[str, Numbers]:
        """A point ``u`` for each embedded report. Its text is the report's name."""
        return {show(u): to_numbers(u) for u in self._polyhedral.embedding.level_sets}

    @cached_property
    def embedded(self) -> Target:
        """The smallest target with the same Bayes risk. Its rows are values of the surrogate."""
        losses, points = self._polyhedral.losses, self._polyhedral.embedding.level_sets
        return Target([values_at(losses, u) for u in points], map(show, points))

    @property
    def loss(self) -> Loss:
        """The proper loss with the same Bayes risk."""
        return self.embedded.loss

    def risk(self, p: Any) -> Expr:
        """Return the Bayes risk: the least expected loss under the distribution ``p``."""
        return to_number(self._polyhedral.bayes_risk(read_distribution(p, self.n)))

    def regret(self, u: Any, p: Any) -> Expr:
        """Return the excess expected loss of the report ``u`` under the distribution ``p``."""
        return self(u).dot(to_numbers(read_distribution(p, self.n))) - self.risk(p)

    def optimal_set(self, p: Any) -> OptimalSet:
        """Return the reports whose expected loss under the distribution ``p`` is least."""
        weights = read_distribution(p, self.n)
        generators = self._polyhedral.optimal_set(weights)
        vertices, rays, lines = (tuple(map(to_numbers, each)) for each in generators)
        is_optimal = self._polyhedral.at_most(weights, self._polyhedral.bayes_risk(weights))
        return OptimalSet(vertices, rays, lines, is_optimal)

    def latex(self, **options: Any) -> str:
        """Return the formulas as LaTeX cases. The options are those of ``Formula.latex``."""
        return labelled_latex(self._exprs, **options)

    def plot(self, what: str | None = None, ax: Any = None, *, reach: float | None = None) -> Any:
        """Draw the ``"level_sets"``, or each label's ``"loss"``, and return the matplotlib axes."""
        return plot_surrogate(self, what, ax, reach)

    def __repr__(self) -> str:
        return "\n".join(f"L{y}(u) = {expression_text(e)}" for y, e in enumerate(self._exprs, 1))

    def _key(self) -> Any:
        return self._exprs, self.dimension

    @property
    def _polyhedral(self) -> Polyhedral:
        if self._compiled is None:
            curved = next(expr for expr in self._exprs if not is_piecewise_linear(expr))
            raise SymlossError(
                f"This needs a polyhedral surrogate, and {expression_text(curved)} is not "
                "piecewise linear. Use sums, rational multiples, max and abs."
            )
        return self._compiled


def _read_loss(source: Any, labels: int, dimension: Any) -> Expr:
    """Read a formula in coordinates; failing that, in a vector u with one score for each label."""
    try:
        return in_coordinates(read_formula(source))
    except TooLargeError:
        raise
    except SymlossError as error:
        scores = vector_parameter("u")
        with suppress(SymlossError):
            expr = read_formula(source, vectors={"u": scores}, n=labels)
            if dimension in (None, labels) and not is_vector(expr) and labels <= MAX_DIMENSION:
                entries = {scores.at(k): coordinate(k) for k in range(1, labels + 1)}
                return in_coordinates(substitute(write_out(expr, labels), entries))
        raise error


def _read_rows(matrix: Any) -> tuple[Point, ...]:
    try:
        rows = tuple(tuple(map(require_rational, row)) for row in read_matrix(matrix))
    except SymlossError as error:
        raise SymlossError(f"A target is a matrix of numbers, one row a report. {error}") from None
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise SymlossError(
                f"The target is ragged: row {number} has length {len(row)} and row 1 has length "
                f"{len(rows[0])}. Give every report one loss for each label."
            )
    if not rows or len(rows[0]) < 2:
        raise SymlossError("A target needs at least one row (a report) and two columns (labels).")
    return rows


def _read_reports(reports: Any, count: int) -> tuple[str, ...]:
    given = range(1, count + 1) if reports is None else reports
    names = tuple(map(str, listed(given, "The reports", "a list of names")))
    if len(names) != count:
        raise SymlossError(f"The target has {count} rows but {len(names)} reports. Name each row.")
    if len(set(names)) < count:
        repeated = next(name for name in names if names.count(name) > 1)
        raise SymlossError(f"Two reports are called {repeated!r}. Give each row its own name.")
    return names


def _read_dimension(dimension: Any, used: int) -> int:
    if dimension is None:
        return used
    if not isinstance(dimension, Integral) or not used <= int(dimension) <= MAX_DIMENSION:
        raise SymlossError(
            f"The dimension must be a whole number from {used}, the last coordinate that the "
            f"formulas use, to {MAX_DIMENSION}; not {dimension!r}."
        )
    return int(dimension)
