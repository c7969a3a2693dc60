"""Tell a risk whose terms cancel exactly at a vertex from one that leaves a trace there."""

from __future__ import annotations

from contextlib import suppress

import mpmath
import numpy as np
from sympy import Expr

from symloss.algebra.decide import sample_parameters
from symloss.algebra.given import Given, parameters_of
from symloss.errors import SymlossError
from symloss.nodes import P, evaluate
from symloss.numeric.arithmetic import PRECISION_LOCK

_BITS = 1200
_BELOW_FLOATS = mpmath.mpf("1e-320")
_TRACE = 1e-9
_DEPTH = 1 << 20
_MOST_VERTICES = 8


def may_leave_trace(risk: Expr, given: Given, n: int) -> bool:
    """Say whether the risk at a vertex may be too small for floats to tell from 0, and yet not be.

    So it is with ``sum(tanh(20 p)) - 1``, and with ``sum(tanh(a p)) - 1`` for some values of a.
    """
    places = np.unique(np.linspace(0, n - 1, _MOST_VERTICES if n <= _MOST_VERTICES else 2).round())
    points = np.where(places[:, None] == np.arange(n), mpmath.mpf(1), mpmath.ldexp(1, -_DEPTH))
    most = mpmath.inf if parameters_of(risk) else _TRACE
    for values in sample_parameters(risk, given, 1):
        with suppress(SymlossError), PRECISION_LOCK, mpmath.workprec(_BITS):
            sizes = abs(evaluate(risk, {P: points, **values}, n, precise=True))
            return any(_BELOW_FLOATS < size < most for size in np.ravel(sizes))
    return False
