"""The errors that a link takes on when its scores are measured from a leader that is far ahead."""

from __future__ import annotations

import math

from symloss.export.arrays.lowering.solving import is_root
from symloss.export.arrays.rewrites.rounding import PROBE, watched
from symloss.export.arrays.rewrites.watching import smooth_terms
from symloss.export.arrays.terms import FALSE, NAN, ONE, ZERO, Term, apply, where
from symloss.export.arrays.walking import replaced

_DWARFED = 2.0**-10
_FAR = 2.0**-3
_SLIGHT = 2.0**-16
_KEEP_POWERS = frozenset({"mul", "div", "pow", "neg", "total"})


def cancels_behind(link: Term, scores: Term) -> Term:
    """Find the rows in which a root leaves few digits in the weight that the leader lacks.

    If the leader's slope has a pole at 1, the runner-up stays beside the edge of the support. The
    weights are judged together, as one alone may be crossing that edge, where no digits can be had,
    unless the leading score is far the largest.
    """
    if not _may_linger(link):
        return FALSE
    parts = watched(link, scores, link, is_scores=True)
    top = apply("largest", scores)
    is_far = abs(apply("largest", where(scores < top, scores, -math.inf))) < _FAR * top
    together = apply("cancels", *(_behind(part, scores) for part in parts))
    return together | (is_far & apply("cancels", *parts))


def nearly_alone(link: Term, scores: Term) -> Term:
    """Find the rows whose leader lacks so little that its loss may pass for rounding error."""
    lack = _behind(link, scores)
    return (lack > ZERO) & (lack < _SLIGHT)


def _behind(vector: Term, scores: Term) -> Term:
    return apply("total", where(scores < apply("largest", scores), vector, ZERO))


def _may_linger(link: Term) -> bool:
    """Say whether a root's weights are clipped, and are no plain powers, which have no scale."""
    smooth = smooth_terms(link)
    after_clips = (t for t in smooth if any(arg.vector and arg.is_clipped for arg in t.args))
    is_curved = any(term.op not in _KEEP_POWERS for term in after_clips)
    return any(is_root(term) and (term.vector or is_curved) for term in smooth)


def dwarfed(link: Term, scores: Term) -> Term:
    """Find the rows in which the leader dwarfs two scores, and one of those has weight.

    A cusp may share out weight by their difference, which is rounded away. One such score does no
    harm, as rounding the others would move it as far.
    """
    is_dwarfed = abs(scores) < _DWARFED * abs(apply("largest", scores))
    count = apply("total", where(is_dwarfed, ONE, ZERO))
    return (count > ONE) & (apply("total", where(is_dwarfed, link, ZERO)) > ZERO)


def size_of_error(link: Term, scores: Term) -> Term:
    """Solve those rows again, with errors that are larger than rounding's, but keep ties."""
    rows, top = dwarfed(link, scores), abs(apply("largest", scores))
    errors = PROBE * top * apply("sin", scores / (PROBE * top))
    moved = where(abs(scores) < top, scores + errors, scores)
    again = replaced(link, {scores: where(rows, moved, NAN)})
    return where(rows, abs(again - link) / PROBE, ZERO)
