"""The verdict on forty concave risks, and the time that each takes with nothing cached for it."""

import time
from collections import Counter

from symloss.geometry.concavity import assess
from symloss.geometry.derive import standard_form
from symloss.reading import read_risk
from tests.benchmarks.timing import print_table

RISKS = {
    "Kaniadakis": ("sum(p^(1 - k) - p^(1 + k))/(2 k)", None, "0 < k < 1"),
    "Abe": ("sum(p^(1/q) - p^q)/(q - 1/q)", None, "q > 1"),
    "Landsberg-Vedral": ("(1 - 1/sum(p^q))/(1 - q)", None, "0 < q < 1"),
    "Havrda-Charvat": ("(sum(p^a) - 1)/(2^(1 - a) - 1)", None, "a > 0"),
    "R-norm": ("R/(R - 1) (1 - sum(p^R)^(1/R))", None, "R > 1"),
    "Varma": ("log(sum(p^(a + b - 1)))/(b - a)", None, "b - 1 < a < b, 1 < a + b < 2"),
    "Rathie": ("log(sum(w_i p_i^a))/(1 - a)", None, "w_i > 0, 0 < a < 1"),
    "Bose-Einstein": ("sum((1 + a p) log(1 + a p)/a - p log(p))", None, "a > 0"),
    "Ferreri": ("-sum((1 + l p) log((1 + l p)/(1 + l)))/l", None, "l > 0"),
    "Curado": ("sum(1 - exp(-b p)) - 1 + exp(-b)", None, "b > 0"),
    "Tsekouras-Tsallis": ("sum(p (1 - exp((p - 1)/p)))", None, None),
    "Ubriaco": ("sum(p (-log(p))^(2/3))", None, None),
    "Frank-Daffertshofer": ("(exp((1 - q) (-sum(p log(p)))) - 1)/(1 - q)", None, "q > 1"),
    "Burg, shifted": ("sum(log(p + 1/10))", None, None),
    "Kapur": ("-sum(p log(p)) - sum((1 - p) log(1 - p))", None, None),
    "Good": ("1 - sum(p^(5/2))^(2/5)", None, None),
    "Hill number": ("sum(p^q)^(1/(1 - q))", None, "0 < q <= 1/2"),
    "Rao": ("p1 p2 + 2 p1 p3 + 3 p1 p4 + p2 p3 + 2 p2 p4 + p3 p4", None, None),
    "Hellinger": ("sum(sqrt(p_i w_i))", None, "w_i > 0"),
    "triangular": ("sum(p/(1 + n p))", None, None),
    "chi-squared": ("n - sum(p_i^2/w_i)", None, "w_i > 0"),
    "Matsushita": ("sqrt(m^2 + p (1 - p)) - m", None, "m > 0"),
    "quartic": ("p (1 - p) (1 + p (1 - p))", None, None),
    "semicircle": ("sqrt(1 - (2 p - 1)^2)", None, None),
    "cosine": ("cos(pi (p - 1/2))/pi", None, None),
    "log-cosh": ("log(cosh(1)) - log(cosh(2 p - 1))", None, None),
    "secant": ("1/cos(1/2) - 1/cos(p - 1/2)", None, None),
    "abstention": ("min(1 - max(p), c)", None, "0 < c < 1"),
    "Huber": ("Piecewise((p, p < 1/4), (3/8 - 2 (p - 1/2)^2, p < 3/4), (1 - p, True))", None, None),
    "Winkler": (
        "Piecewise((p (2 c - p)/c^2, p < c), (1 - (p - c)^2/(1 - c)^2, True))",
        None,
        "0 < c < 1",
    ),
    "ranked log": ("-sum(cumsum(p) log(cumsum(p)))", None, None),
    "standard deviation": ("sqrt(sum_i(i^2 p_i) - (sum_i(i p_i))^2)", None, None),
    "hierarchy": ("2 - sum(p^2) - (p1 + p2)^2 - (p3 + p4)^2", 4, None),
    "Leontief and CES": ("min(p1, 2 p2) + (sqrt(p2) + 3 sqrt(p3))^2", None, None),
    "symmetric ratio": ("p1 p2 p3/(p1 p2 + p1 p3 + p2 p3)", None, None),
    "product of logarithms": ("log(1 + p1) log(1 + p2)", None, None),
    "soft minimum": ("-log(sum(exp(-t p))/n)/t", None, "t > 0"),
    "entropy power": ("exp(-sum(p log(p))/2)", 3, None),
    "dilogarithm's defect": ("log(p1) log(p2)", None, None),
    "all but one": ("prod(1 - p)", None, None),
}


def row(name, text, n, where):
    expr, given = read_risk(text, n, where)
    expr = standard_form(expr, given)
    start = time.perf_counter()
    verdict = assess(expr, given)
    return name, verdict.status, verdict.strict, (time.perf_counter() - start) * 1e3


def main():
    rows = [row(name, *risk) for name, risk in RISKS.items()]
    print_table(("risk", "status", "strict", "ms"), rows)
    median = sorted(ms for _, status, _, ms in rows if status == "proved")
    print(dict(Counter(row[1] for row in rows)), f"median proof: {median[len(median) // 2]:.1f} ms")


if __name__ == "__main__":
    main()
