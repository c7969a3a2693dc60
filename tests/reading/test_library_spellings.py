import pytest

import symloss as sl

BRIER, LOG = "1 - sum(p^2)", "-sum(p log(p))"


@pytest.mark.parametrize(
    ("pasted", "risk"),
    [
        (r"\sum_k (p_k - \delta_{ky})^2", BRIER),
        (r"\sum_k (p_k - \delta_{k,y})^2", BRIER),
        (r"\|p - e_y\|^2", BRIER),
        ("np.sum((y_true - y_pred)**2)", BRIER),
        (r"-\sum_i y_i \log \hat{y}_i", LOG),
    ],
)
def test_the_outcome_may_be_spelt_as_papers_do(pasted, risk):
    assert sl.from_loss(pasted) == sl.from_risk(risk)


def test_a_case_for_an_outcome_counts_among_the_classes():
    assert sl.from_loss("cases((1 - p_1)^2 if y = 1; p_1^2 if y = 2; p_1^2 if y = 3)").n == 3


@pytest.mark.parametrize(
    ("pasted", "plain"),
    [
        ("scipy.stats.entropy(p)", LOG),
        ("torch.special.entr(p).sum()", LOG),
        ("1 - tf.reduce_sum(tf.square(p))", BRIER),
    ],
)
def test_a_library_call_is_its_formula(pasted, plain):
    assert sl.from_risk(pasted) == sl.from_risk(plain)


@pytest.mark.parametrize(
    ("pasted", "plain"),
    [
        (r"\phi(\alpha) = (1 - \alpha)^+", "max(0, 1 - v)"),
        ("lambda z: np.logaddexp(0, -z)", "log(1 + exp(-v))"),
        ("F.softplus(-v)", "log(1 + exp(-v))"),
        ("-logsigmoid(v)", "log(1 + exp(-v))"),
        ("expit(-v)", "1/(1 + exp(v))"),
        ("np.clip(1 - v, 0, 2)", "min(2, max(0, 1 - v))"),
    ],
)
def test_a_margin_loss_may_be_pasted(pasted, plain):
    assert sl.margin_bound(pasted).psi == sl.margin_bound(plain).psi


def test_a_surrogate_may_sum_over_its_scores():
    pasted = [rf"\sum_{{j \ne {y}}} (1 + u_j - u_{y})_+" for y in (1, 2, 3)]
    assert sl.Surrogate(pasted) == sl.surrogates.weston_watkins(3)
    with pytest.raises(sl.SymlossError):
        sl.Surrogate([r"\sum_{j=1}^5 (1 + u_j)_+", "abs(u1)"])


def test_delta_is_a_parameter_where_neither_letter_is_an_index():
    loss = sl.from_risk("delta_ij (1 - sum(p^2))", where="delta_ij > 0")
    assert loss.subs(delta_ij=1) == sl.from_risk(BRIER)


def test_delta_with_one_index_is_refused():
    with pytest.raises(sl.SymlossError, match="j is no index"):
        sl.from_risk("sum_i delta_ij p_i (1 - p_i)")


@pytest.mark.parametrize(
    ("pasted", "plain"),
    [
        (r"\sum_{k \ne k'} p_k p_{k^\prime}", "sum_{i != j} p_i p_j"),
        (r"-\sum_{y'} p(y') \log p(y')", LOG),
        (r"-\sum_y p(y \mid x) \log p(y|x)", LOG),
        (r"-\sum_p p \log p", LOG),
        (r"{}_2 H(p) = 1 - \sum_i p_i^2", BRIER),
        (r"L(\eta) = \eta (1 - \eta), \quad \eta \in [0, 1]", "p (1 - p)"),
        (r"1 - \sum_i p_i^a \quad (a > 1, a < 3)", "1 - sum(p^a), a > 1, a < 3"),
        (r"1 - \sum_i p_i^a \text{ with } a > 2", "1 - sum(p^a), a > 2"),
        (r"1 - \sum_i p_i^a, \text{ for all } a > 2", "1 - sum(p^a), a > 2"),
        ("sum(p**(S(1)/sp.S(2)))", "sum(sqrt(p))"),
        ("2 - logsumexp(2*p)/2", "2 - log(sum(exp(2 p)))/2"),
        ("1 - p.max(dim=-1).values/p.shape[-1]", "1 - max(p)/n"),
        ("lambda q, a: 1 - sum(q**a)", "1 - sum(p^a)"),
        (
            'def f(q: np.ndarray, a=2) -> float:\n  """A risk."""\n  n = len(q)\n  s = sum(q**a)\n'
            "  return (1 - s)/n",
            "(1 - sum(p^a))/n",
        ),
    ],
)
def test_papers_and_programs_read_as_the_plain_formula(pasted, plain):
    assert sl.from_risk(pasted) == sl.from_risk(plain)


@pytest.mark.parametrize(
    "text",
    ["sum over i of p_i (1 - p_i)", "negative sum p log p", "gini", "1 - sum(abs2, p)", "a' p"],
)
def test_prose_is_not_read_as_parameters(text):
    with pytest.raises(sl.SymlossError):
        sl.from_risk(text)
