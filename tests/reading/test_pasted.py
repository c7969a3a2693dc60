"""Code and displays, pasted whole, read as the plain formula does."""

import pytest

from symloss.reading import read_risk

PASTED = {
    "1 - sum(p^2)": [
        "def gini(p):\n    return 1 - np.sum(p ** 2, axis=-1, keepdims=True)",
        "gini = lambda q: 1 - q.pow(2).sum(dim=-1)",
        "1 - p.dot(p)",
        "1 - p.T @ p",
        "1 - p^T*p",
        "1 - np.sum(p**2, 1)",
        r"1 - \|p\|_{\ell_2}^2",
        "1 - sum(p[i]**2 for i in range(len(p)))",
        "f = @(p) 1 - p'*p;  % Gini",
        "gini <- function(p) { 1 - sum(p^2) }",
        "1 - Total[p^2] (* Gini *)",
        r"p \mapsto 1 - p^\top \cdot p",
        r"1 - \sum_i p_i^2, \quad \forall p \in \Delta^n \eqno(3)",
        r"1 - \sum_k \hat{p}_k^2",
    ],
    "-sum(p log p)": [
        "return -(p * p.log()).sum(-1)",
        "-sum(x * math.log(x) for x in p if x > 0)",
        "H <- -sum(p * log(p, base = e))",
        "p -> -sum(p .* log.(p))",
    ],
    "1 - max(p)": ["1 - np.max(p, 1)", r"1 - \|p\|_{\max}"],
    "sqrt(p1 p2)": ["sqrt(p(1)*p(2))", "Sqrt[p[[1]] p[[2]]]"],
    "sum_i w_i sqrt(p_i)": [r"\sum_i w(i) \sqrt{p(i)}"],
    "min(p, 1 - p)": ["pmin(p, 1 - p)", r"\min(p, 1 - p), \quad 0 \le p \le 1"],
    "3 p (1 - p)": ["p (1 - p) * (3)", "(3)p(1 - p)", "3 p\n  (1 - p)", "(1/2) 6 p (1 - p)"],
    "min(p, 1)": ["np.minimum(p, 1)"],
    "p/log2(3)": [r"p / \log_2 (3)"],
}


@pytest.mark.parametrize(
    ("plain", "pasted"), [(plain, text) for plain, texts in PASTED.items() for text in texts]
)
def test_pasted_text_reads_as_the_plain_formula(plain, pasted):
    assert read_risk(pasted) == read_risk(plain)
