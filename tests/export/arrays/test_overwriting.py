"""The kernel that works in place, beside the printed source, which does not."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.export.arrays.examples import RISKS, exported, loss_of


@pytest.mark.parametrize("name", RISKS)
def test_working_in_place_changes_neither_the_result_nor_the_input(name):
    formula = loss_of(name).formula
    f, plain = exported(formula, "numpy"), exported(formula, "source")
    for n in (3,) if "p1" in RISKS[name] else (3, 50):
        p = np.random.default_rng(n).dirichlet(np.full(n, 3), 6000 // n)
        given = p.copy()
        assert_allclose(f(given), plain(p), rtol=1e-10, atol=1e-13)
        assert_array_equal(given, p)
