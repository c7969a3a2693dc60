"""``Link``: the rules that turn a surrogate's report into a target's."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from sympy import Basic, Expr, Rational, S
from sympy.logic.boolalg import Boolean

from symloss.api.plotting import plot_link
from symloss.api.regret.values import Shown, listed, rational_point
from symloss.errors import SymlossError
from symloss.export.printing import expression_text, rules_latex
from symloss.nodes import mapped
from symloss.reading import read_condition
from symloss.regret.link import Rule, RuleList
from symloss.regret.piecewise.expressions import (
    dimension_of,
    from_condition,
    in_coordinates,
    require_cover,
    to_condition,
)
from symloss.regret.piecewise.forms import Probe

_DIGITS = 100
_SHAPE = 'a list of (report, condition) pairs, such as [("+1", "u1 >= 0"), ("-1", "True")]'


class Link(Shown):
    """Ordered ``(report, condition)`` rules. The first condition that holds at ``u`` decides.

    A condition joins equations and inequalities between piecewise-linear formulas by ``&`` and
    ``|``. Some rule must hold at every point.

    >>> sign = Link([("+1", "u1 >= 0"), ("-1", "True")])
    >>> sign(0), sign("-1/2")
    ('+1', '-1')
    """

    def __init__(self, rules: Iterable[tuple[Any, Any]] | Mapping[Any, Any]) -> None:
        pairs = listed(rules.items() if isinstance(rules, Mapping) else rules, "A link", _SHAPE)
        self.rules = tuple(map(_read_rule, pairs))
        dimension = dimension_of(claim for _, claim in self.rules)
        compiled = tuple(
            Rule(report, to_condition(_rounded(claim))) for report, claim in self.rules
        )
        require_cover(
            (rule.condition for rule in compiled),
            dimension,
            'No rule of the link covers u = {}. End it with a rule whose condition is "True".',
        )
        self._compiled = RuleList(compiled, dimension)
        self._is_rounded = any(_rounded(claim) != claim for _, claim in self.rules)

    @classmethod
    def _of(cls, compiled: RuleList) -> Link:
        link = object.__new__(cls)
        link._compiled, link._is_rounded = compiled, False
        return link

    @property
    def _exact(self) -> RuleList:
        """The rules, for a bound that is worked out in rationals. Other numbers are refused."""
        for _, claim in self.rules if self._is_rounded else ():
            to_condition(claim)
        return self._compiled

    @cached_property
    def rules(self) -> tuple[tuple[str, Boolean], ...]:
        """The ``(report, condition)`` pairs, which ``Link`` reads back."""
        *earlier, (last, _) = self._compiled.rules
        # The rules cover every point, but that may be too hard to show again on reading them.
        return (*((report, from_condition(own)) for report, own in earlier), (last, S.true))

    def __call__(self, u: Any) -> str:
        """Return the report that the point ``u`` links to."""
        point = rational_point(u)
        if len(point) < self._compiled.dimension:
            raise SymlossError(
                f"The link uses u{self._compiled.dimension}, but the point has {len(point)} "
                "coordinates."
            )
        return self._compiled.report_at(Probe((1, *point)))

    def latex(self, **options: Any) -> str:
        """Return the rules as LaTeX cases. The options are those of ``Formula.latex``."""
        return rules_latex(self.rules, **options)

    def plot(self, ax: Any = None, *, reach: float | None = None) -> Any:
        """Draw the report of each point within ``reach`` of 0, and return the matplotlib axes."""
        return plot_link(self.rules, self._compiled.dimension, ax, reach)

    def __repr__(self) -> str:
        return "\n".join(
            f"{report!r} " + ("otherwise" if claim is S.true else f"if {expression_text(claim)}")
            for report, claim in self.rules
        )

    def _key(self) -> Any:
        return self.rules


def _rounded(node: Basic) -> Basic:
    """Round each irrational threshold, such as the ``log(3)`` that a smooth surrogate may need."""
    if isinstance(node, Expr) and node.is_number and not node.is_Rational and node.is_real:
        return Rational(node.evalf(_DIGITS))
    return mapped(node, _rounded)


def _read_rule(rule: Any) -> tuple[str, Boolean]:
    pair = listed(rule, "A link", _SHAPE)
    if len(pair) != 2:
        raise SymlossError(f"A link must be {_SHAPE}. One of its rules has {len(pair)} parts.")
    return str(pair[0]), in_coordinates(read_condition(pair[1]))
