"""The dual M-sum: the best way to split p among the parts (Theorem 59)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from symloss.geometry.antipolar import antipolar
from symloss.geometry.derive import with_classes
from symloss.geometry.m_sum import inherited, m_sum, m_sum_given
from symloss.geometry.risk import Origin, Risk, Step


def dual_m_sum(outer: Risk, parts: Sequence[Risk]) -> Risk:
    """Return the largest ``M(L_1(a_1), ..., L_m(a_m))`` over the splits ``a_1 + ... + a_m = p``."""
    declared = m_sum_given(outer, parts)
    duals = [antipolar(with_classes(part, declared.n)) for part in parts]
    joined = m_sum(antipolar(with_classes(outer, len(parts))), duals)
    result = antipolar(joined)
    duality = Step(
        "The antipolar of a dual M-sum is the M*-sum of the parts' antipolars (Theorem 63), so "
        "take the antipolar of that."
    )
    return replace(
        result,
        declared=declared,
        properness=inherited((outer, *parts), None, "a dual M-sum is concave (Theorem 59)"),
        origin=Origin("dual_m_sum", (outer, *parts), antipolar=joined),
        steps=(duality, *result.steps),
    )
