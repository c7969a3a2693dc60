"""The error that a link's program takes on when its scores are measured from the leading one.

Small scores far behind are rounded by that, and a cusp may share out weight by their differences.
One such score does no harm, as rounding the others would move it as far.
"""

from __future__ import annotations

from symloss.export.arrays.terms import NAN, ONE, ZERO, Term, apply, where
from symloss.export.arrays.walking import replaced

_DWARFED = 2.0**-10
_PROBE = 2.0**-46


def doubted(link: Term, scores: Term) -> Term:
    """Find the rows in which the leader dwarfs two scores, and one of those has weight."""
    is_dwarfed = abs(scores) < _DWARFED * abs(apply("largest", scores))
    count = apply("total", where(is_dwarfed, ONE, ZERO))
    return (count > ONE) & (apply("total", where(is_dwarfed, link, ZERO)) > ZERO)


def size_of_error(link: Term, scores: Term) -> Term:
    """Solve those rows again, with errors that are larger than rounding's, but keep ties."""
    rows, step = doubted(link, scores), _PROBE * abs(apply("largest", scores))
    moved = where(abs(scores) < step / _PROBE, scores + step * apply("sin", scores / step), scores)
    again = replaced(link, {scores: where(rows, moved, NAN)})
    return where(rows, abs(again - link) / _PROBE, ZERO)
