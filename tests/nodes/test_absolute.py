from itertools import product

from sympy import Abs, Rational, Symbol

from symloss.nodes import N, P
from symloss.nodes.base import absolute


def test_the_quick_absolute_value_is_the_one_that_sympy_builds():
    symbols = (P.at(1), N, Symbol("a", real=True))
    numbers = (-2, Rational(-1, 2), Rational(1, 2), 1)
    for symbol, constant, slope, power in product(symbols, numbers, numbers, (-1, 1, 2)):
        z = constant + slope * symbol**power
        assert absolute(z) == Abs(z)
