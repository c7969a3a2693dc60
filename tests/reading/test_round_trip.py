import numpy as np
import pytest

import symloss as sl
from symloss.algebra.decide import sample_parameters
from symloss.nodes import P, evaluate
from symloss.reading import read_risk

RISKS = [
    ("-sum(p log(p))", None),
    ("(1 - sum(p^a))/(a - 1)", "a > 1"),
    ("1 - norm(p, a)", "a > 1"),
    ("1 - max(p)", None),
    ("n prod(p)^(1/n)", None),
    ("prod(p_i^(w_i/sum(w_j)))", "w_i > 0"),
    ("sum(cumsum(p) (1 - cumsum(p)))", None),
    ("sum_{i=2}^{n-1} sqrt(p_i) + sqrt(p_n) + sqrt(p_1)", None),
    ("sum_i i p_i (1 - p_i)", None),
    ("sum_{i<j} min(p_i, p_j)", None),
    ("1 - sum((p - 1/n)_+^2) - sum(|p - 1/n|)", None),
    ("p1^(1/6) p2^(1/3) p3^(1/2)", None),
    ("min(p1, 2 p2, 1/4)", None),
    ("p if p < 1/2 else 1 - p", None),
    ("sum(erf(p) + LambertW(p) - e^p + long_name p^(1/3))", "long_name > 0"),
    ("sqrt(-sum(p log(p)) (1 - sum(p^2)))", None),
    (" + ".join(f"log(1 + {k} p1 + p2^(1/{k + 1}))" for k in range(1, 14)), None),
]
LOSSES = [lambda pair=pair: sl.from_risk(pair[0], where=pair[1]) for pair in RISKS] + [
    lambda: sl.m_sum("sqrt(p1*p2)", [sl.log_loss(), sl.brier()]).normalised(),
    lambda: sl.m_sum("1/(1/p1 + 1/p2)", [sl.spherical(), sl.ranked_probability()]),
    lambda: sl.log_loss().shifted(["1/6", "1/3", "1/2"]),
    lambda: sl.concave_norm(-2).antipolar(),
    lambda: sl.brier(2).antipolar(),
    lambda: sl.brier().antipolar(),
    lambda: sl.spherical().antipolar(),
]


@pytest.mark.parametrize("form", [repr, sl.Formula.latex, lambda formula: formula.expr])
@pytest.mark.parametrize("make", LOSSES)
def test_what_symloss_gives_reads_back_as_the_same_risk(make, form):
    loss = make()
    risk = loss._risk
    n = risk.n or 3
    (values, *_) = sample_parameters([risk.expr], risk.given)
    values[P] = np.random.default_rng(0).dirichlet(np.ones(n), 8)
    expr, _ = read_risk(form(loss.risk), risk.n)
    assert evaluate(expr, values, n) == pytest.approx(evaluate(risk.expr, values, n))
