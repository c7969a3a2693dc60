"""Notation from papers and programs is read as it was meant, or refused with the cause."""

import pytest

import symloss as sl


@pytest.mark.parametrize(
    ("text", "same", "n"),
    [
        (r"1 - \|\mathbf{c} - \mathbf{p}\|^2", "1 - sum_i (c_i - p_i)^2", None),
        (r"H(\mathbf{p}) = 2 p (1 - p)", "2 p (1 - p)", 2),
        ("-np.sum(p*np.log(np.clip(p, 1e-12, None)))", "-sum(p log(max(p, 1e-12)))", None),
        ("torch.clamp(p / 0.4, max=1).pow(0.75).sum()", "sum(min(p/0.4, 1)^0.75)", None),
        ("-sum(p*log(p.clamp(min=1e-12)))", "-sum(p log(max(p, 1e-12)))", None),
        (r"1 - \sum_{i=1}^n p_i^2, n = 3", "1 - sum(p^2)", 3),
        (r"1 - \sum_{i=1}^K p_i^2 \text{ where } K = 3", "1 - sum(p^2)", 3),
        (r"c_n (1 - \sum_i p_i^2), c_n = \frac{n}{n-1}", "n/(n - 1) * (1 - sum(p^2))", None),
        ("1 - p^n - (1 - p)^n, n = 3", "1 - p^3 - (1 - p)^3", 2),
        ("p_1 p_2 where p_2 = 1 - p_1", "p1 (1 - p1)", 2),
        (r"1 - \sum_i p_i^2, \quad p \in \Delta^n_+", "1 - sum(p^2)", None),
        (r"\frac{d p_1 p_2}{d + p_2}, d > 0", "d p1 p2/(d + p2), d > 0", 2),
        (r"c p (1 - p), c \in [1, R]", "c p (1 - p), 1 <= c <= R", 2),
        (r"1 - \max_i p_i \log 2", "1 - log(2) max(p)", None),
        ("H(p, 1-p) = p_1 p_2", "p1 p2", 2),
        ("H(p, 1-p) = p (1-p)^{1/2}", "p1 sqrt(1 - p1)", 2),
        ("sum(p[c]*(1 - p[c]) for c in range(n))", "sum(p (1 - p))", None),
        ("1 - sum(p[2*i]**2 for i in 1..2), n = 4", "1 - p2^2 - p4^2", 4),
        (r"\sum_{i<j}^3 p_i p_j", r"\sum_{i<j} p_i p_j", 3),
        (r"\sum_{1 < i}^{n-1} \sqrt{p_i}", r"\sum_{i=2}^{n-1} \sqrt{p_i}", None),
        (r"\sum_{i \in \{1\}} \sqrt{p_i}", "sqrt(p1)", 2),
        (r"\frac{1}{|\mathcal{Y}|} \sum_{y \in \mathcal{Y}} \sqrt{p_y}", "sum(sqrt(p))/n", None),
        (r"1 - \|p\|_{L2}", "1 - norm(p, 2)", None),
        (r"\min(c_{01} p, c_{10} (1 - p))", "min(c01*p, c10*(1 - p))", 2),
        (r"$\sum_i p_i^aw_i$, 0<a<1,0<w", "sum_i w_i p_i^a, 0 < a < 1, 0 < w", None),
    ],
)
def test_notation_is_read_as_it_was_meant(text, same, n):
    assert sl.from_risk(text) == sl.from_risk(same, n)


@pytest.mark.parametrize(
    "text",
    [
        "-sum(x**2 + max(x*y for y in p) for x in p)",
        "1 - sum(sum(abs(x - y) for y in p) for x in p)",
        "sum(sum((x + y)**0.5 for y in p) for x in p)",
    ],
)
def test_nested_generators_have_the_value_that_python_gives(text):
    point = [0.2, 0.3, 0.5]
    assert sl.from_risk(text, 3).risk.to_numpy()(point) == pytest.approx(eval(text, {"p": point}))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (r"-\mathbf{p} \cdot \log \mathbf{p}", "whole vector"),
        (r"1 - \|p - \mathbf{e}/n\|^2", "bold e"),
        (r"1 - \|p - e_1\|^2", "unit vector"),
        (r"\prod_{i=1}^3 p_i^{1/3} / \prod_{i=1}^3 i", "inside the prod"),
        (r"-\max_i p_i \log \max_i p_i", "inside the max"),
        ("sum_i w_i sqrt(p_i) where w_n = 0", "One entry of w"),
        ("sum_i w_i sqrt(p_i) where w_1 = 1, w_2 = 2", "One entry of w"),
        ("L(q) = q^p (1-q)^{1-p}", "makes q the variable"),
        (r"\exp H(p) = \sum_i \sqrt{p_i}", "left side"),
        ("H''(p) = -p^2", "left side"),
        (r"\min(\sum_i c_{i1} p_i, \sum_i c_{i2} p_i)", "matrix"),
        (r"\sum_{i<j} c_{ij} p_i p_j", "matrix"),
        ("1 - p @ A @ p", "matrix"),
        (r"1 - p^\top A p", "matrix"),
        ("p[len(p) - 1] (1 - p[1])", "count from 1"),
        ("sum(sqrt(p[i]) for i in range(1, len(p) - 1))", "from 0 or from 1"),
        (r"1 - \min_{t \in [0,1]} (2t + \sum_{i: p_i > t} (p_i - t))", "real t"),
        (r"p_1 - p_2 + p_3 - \dots + p_7", "signs round these dots"),
        (r"1 - p - p^3 - \dots - p^7", "dots go on"),
        (r"\sqrt{p_3} + \dots + \sqrt{p_1}", "dots go on"),
        ("p^T (1-p)^{1-T}", "transpose or a parameter"),
        ("a b p (1 - p) where 0 < a, b < 1", "one side or on both"),
        (r"-\frac{d}{dp} p^3", "derivative"),
        (r"\mathbb{E}[p (1 - p)]", "expectation"),
        (r"\Gamma(a) p (1 - p)", "Unknown function"),
        ("def f(p, e): return -sum(p*log(p + e))", "e is a constant"),
        (r"\sum_{i \in I} \sqrt{p_i} + \sum_{i \in C} p_i^{1/3}", "Two sets"),
        (r"\sum_{i \le K} \sqrt{p_i} + \sum_{i > K} p_i^{1/3}", "limits of the sum"),
        ("c_+ p (1 - p)", "positive part"),
        ("p^{(1)} p^{(2)}", "label or a power"),
        (r"\sqrt{p_1} + \sqrt{p_2} + \sqrt{1 - p_1 - p_2}", "pass n=3"),
        ("p (1 - p)/ln2", r"ln\(2\)"),
        (r"2\frac{1}{2} p (1 - p)", "mixed number"),
        ("-(p (1 - p))^-1/2", "part of the exponent"),
        ("sum(sqrt(p_i), i, n)", "number of classes"),
    ],
)
def test_notation_with_two_readings_is_refused(text, cause):
    with pytest.raises(sl.SymlossError, match=cause):
        sl.from_risk(text)


@pytest.mark.parametrize("where", ["n = 3", "a > 0, n = 3", ["a > 0", "n = 3 and a < 2"]])
def test_the_number_of_classes_may_be_stated_in_where(where):
    assert sl.from_risk("a (1 - sum(p^2))/n", where=where).n == 3


def test_conditions_after_a_margin_loss_are_kept():
    assert (
        sl.margin_bound("exp(-a v), a > 0").psi == sl.margin_bound("exp(-a v)", where="a > 0").psi
    )
    with pytest.raises(sl.SymlossError, match="No values"):
        sl.margin_bound("exp(-a v), a < 0", where="a > 0")


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: sl.margin_bound(r"(1 - v)^2, v \in [-1, 1]"), "every v"),
        (lambda: sl.margin_bound(r"\phi(-v) = (1 + v)_+"), "left side"),
        (lambda: sl.Surrogate(["max(0, 1 + u1), u1 <= 0", "max(0, 1 - u1)"]), "cannot stand"),
        (lambda: sl.from_risk("sum_i w_i sqrt(p_i)", where="w > 0") * "w", "Rename"),
    ],
)
def test_what_would_be_dropped_or_merged_is_refused(make, cause):
    with pytest.raises(sl.SymlossError, match=cause):
        make()
