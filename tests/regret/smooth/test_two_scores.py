import pytest
import sympy
from scipy.optimize import minimize

import symloss as sl


def bound_of(losses):
    return sl.regret_bound(sl.targets.zero_one(2), sl.Surrogate(losses), sl.links.argmax(2))


@pytest.mark.parametrize(
    "losses",
    [
        ["log(exp(u1) + exp(u2)) - u1", "log(exp(u1) + exp(u2)) - u2"],
        ["(u1 - 1)**2 + u2**2", "u1**2 + (u2 - 1)**2"],
        ["exp(-u1) + exp(u2)", "exp(u1) + exp(-u2)"],
    ],
)
def test_psi_is_the_least_regret_of_equal_scores(losses):
    vector = sympy.lambdify([sympy.symbols("u1 u2")], sympy.sympify(losses))

    def risk(u):
        return 0.8 * vector(u)[0] + 0.2 * vector(u)[1]

    regret = minimize(lambda s: risk([s[0], s[0]]), [0.3]).fun - minimize(risk, [0.3, 0.1]).fun
    assert float(bound_of(losses).psi("3/5")) == pytest.approx(regret, abs=1e-7)


def test_line_of_stationary_reports_that_are_not_the_best_gives_no_psi():
    ridge = "1/(1 + (u1 + u2)^2)"
    with pytest.raises(sl.SymlossError):
        _ = bound_of([f"exp(u2 - u1) + {ridge}", f"exp(u1 - u2) + {ridge}"]).psi
