"""A link that only counts switches, on a surrogate that is a sum over blocks of coordinates.

The least loss at each total is then a knapsack problem over the least losses of the blocks. That
takes a few small searches, where one over the whole space would try every setting of the switches.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import cache, partial, reduce
from itertools import accumulate, product
from typing import Any, NamedTuple

import numpy as np

from symloss.exact.duality import EMPTY, Floor
from symloss.exact.integers import Rational, common_denominator, integer_array
from symloss.regret.link import Rule, RuleList
from symloss.regret.piecewise.blocks import in_blocks
from symloss.regret.piecewise.conditions import Atom, Choice, Condition
from symloss.regret.piecewise.counts import Sums, equal_to, totals_of
from symloss.regret.piecewise.forms import Form, Probe, weighted_sum
from symloss.regret.surrogate import Polyhedral

_MOST_SETTINGS = 64
"""The most ways to set the switches of one block."""

_Table = dict[Rational, Any]
"""For each total, a floor at each weighting of the labels, as integers that keep their order."""


class Subproblem(NamedTuple):
    """One block's weighted loss, where its switches come to ``amount``."""

    loss: Form
    switches: Form
    amount: Rational

    @property
    def region(self) -> Condition:
        return equal_to(self.switches, self.amount)


Solver = Callable[[Subproblem], Floor]


class Separable(NamedTuple):
    """Each block's part of the count with its part of each loss, and the link of the total."""

    blocks: list[tuple[Form, list[Form]]]
    by_total: RuleList

    def floors(
        self, weightings: Sequence[Sequence[Rational]], solve: Solver, combine: np.ufunc = np.add
    ) -> dict[str, list[Floor]]:
        """Return, for each report that is ever given, its region's floor at each weighting.

        The floor at a setting of the switches is ``combine`` of those that ``solve`` gives.
        """
        tables, decoded = self._tables(weightings, solve)
        least: dict[str, np.ndarray] = {}
        for total, codes in reduce(partial(_joined, combine=combine), tables).items():
            report = self._report(total)
            least[report] = np.minimum(least.setdefault(report, codes), codes)
        return {report: list(map(decoded, codes.tolist())) for report, codes in least.items()}

    def cheapest(self, weights: Sequence[Rational], report: str, solve: Solver) -> list[Subproblem]:
        """Return a subproblem of each block, such that together they meet the report's floor."""
        tables, _ = self._tables([weights], solve)
        nothing: _Table = {0: 0}
        *layers, last = accumulate([nothing, *tables], _joined)
        total = min(
            (total for total in last if self._report(total) == report), key=last.__getitem__
        )
        chosen = []
        for count, losses in reversed(self.blocks):
            table, before = tables.pop(), layers.pop()
            ways = {own: before[total - own] + table[own] for own in table if total - own in before}
            amount = min(ways, key=ways.__getitem__)
            chosen.append(Subproblem(weighted_sum(weights, losses), count, amount))
            total -= amount
        return chosen

    def _report(self, total: Rational) -> str:
        return self.by_total.report_at(Probe((1, total)))

    def _tables(
        self, weightings: Sequence[Sequence[Rational]], solve: Solver
    ) -> tuple[list[_Table], Callable[[int], Floor]]:
        """Return each block's table, and the function that turns an entry back into a floor."""
        sparse = [[(y, weight) for y, weight in enumerate(each) if weight] for each in weightings]
        solved = []
        for count, losses in self.blocks:
            # Many weightings give a block the same loss, and it is solved for only once.
            alike = [losses.index(loss) for loss in losses]
            kinds: dict[tuple, int] = {}
            keys = (tuple([(alike[y], weight) for y, weight in each]) for each in sparse)
            kind_of = [kinds.setdefault(key, len(kinds)) for key in keys]
            sums = [weighted_sum([w for _, w in key], [losses[y] for y, _ in key]) for key in kinds]
            rows = {a: [solve(Subproblem(s, count, a)) for s in sums] for a in totals_of(count)}
            solved.append(({a: row for a, row in rows.items() if EMPTY not in row}, kind_of))
        values = (
            Fraction(floor.value) for rows, _ in solved for row in rows.values() for floor in row
        )
        # An entry is a value in steps of this many, plus one for each floor in it that is strict.
        step = len(self.blocks) + 1
        scale = common_denominator(values) * step
        tables = [
            {
                amount: integer_array([int(value * scale) + strict for value, strict in row])[kind]
                for amount, row in rows.items()
            }
            for rows, kind in solved
        ]

        @cache
        def decoded(code: int) -> Floor:
            return Floor(Fraction(code - code % step, scale), code % step > 0)

        return tables, decoded


def separable(surrogate: Polyhedral, link: RuleList) -> Separable | None:
    """Split the problem into blocks, if the link counts switches that lie in several."""
    if not any(atom.combinations(Choice) > 1 for _, own in link.rules for atom in own.atoms()):
        return None
    sums = Sums()
    by_total = RuleList(tuple(Rule(name, sums.restated(own)) for name, own in link.rules), 1)
    if len(sums.positions) != 1 or not totals_of(count := next(iter(sums.positions))):
        return None
    parts = in_blocks([count, *surrogate.losses], surrogate.dimension)
    settings = [Atom(own).combinations(Choice) for own, *_ in parts if own.terms]
    if len(settings) < 2 or max(settings) > _MOST_SETTINGS:
        return None
    return Separable([(own, losses) for own, *losses in parts], by_total)


def _joined(first: _Table, second: _Table, combine: np.ufunc = np.add) -> _Table:
    joined: _Table = {}
    for (total, codes), (amount, own) in product(first.items(), second.items()):
        both = combine(codes, own)
        joined[total + amount] = np.minimum(joined.get(total + amount, both), both)
    return joined
