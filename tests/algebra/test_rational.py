from sympy import Pow, S, Symbol

from symloss.algebra.decide.rational import Ring


def test_a_symbolic_power_is_the_square_of_its_own_root():
    power = Symbol("b", positive=True) ** Symbol("a", real=True)
    root = Pow(power, S.Half, evaluate=False)
    ring = Ring([power, root])
    assert ring.ratio(power)[0] == ring.ratio(root)[0] ** 2
