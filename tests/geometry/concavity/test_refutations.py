import mpmath
import pytest
import sympy

import symloss as sl

# Written so that sympy reads them too, and rechecks each witness without symloss.
NOT_CONCAVE = [
    "p1**2 + p2**2",
    "p1*p2*p3",
    "-log(p1**2 + p2**2 + p3**2)",
    "-log(Max(p1, p2))",
    "-(p1*log(p1) + p2*log(p2)) - 2000001*p1*p2/1000000",
    "-(p1*log(p1) + p2*log(p2)) - (sqrt(p1) + sqrt(p2))/10**9",
    "2*p1*p2 + exp(-10**8*(p1 - 37/100)**2)/10**6",
    "2*p1*p2 + exp(-10**20*(p2 - 1/7)**2)/10**18",
    "p1*p2 + p1*p3 + p2*p3 + exp(-10**8*((p1 - 3/10)**2 + (p2 - 1/5)**2))/10**7",
    "p1*p2 + 1/(1 + 10**10*(p1 - 123/1000)**2)/10**9",
    "p1*p2 + Abs(p1 - 1/sqrt(7))/10**8",
    "Max(p1*p2, Min(3*p1/5, 3*p2/5))",
    "Piecewise((p1, p1 < 1/2), (p2 + 1/10**9, True))",
    "Piecewise((p1*p2 - 1/10**12, Eq(p1, 1/3)), (p1*p2, True))",
    "p1*p2 + p1*p3 + 4001*p2*p3/1000",
    "(p1*p2)**999",
    "p1*p2 + Abs(p2 - 1/10**400)",
    "p1*p2 + p1*p3 + p2*p3 + Max(0, p1 - 1 + 1/10**30)",
    "p1*p2 + p1*p3 + p2*p3 + Max(0, p2/10**400 - p1)",
    "p1*p2 + Abs(p1 - 1/3)/10**400",
    "2*(p1*p2 + p1*p3 + p2*p3) + log(exp(10**4*p1) + exp(10**4*p2) + exp(10**4*p3))/10**6",
]


@pytest.mark.parametrize("text", NOT_CONCAVE)
def test_witness_lies_below_its_chord(text):
    with pytest.raises(sl.NotConcaveError) as caught:
        sl.from_risk(text)
    first, second = caught.value.witness
    middle = [(a + b) / 2 for a, b in zip(first, second, strict=True)]
    risk, p = sympy.sympify(text), sympy.symbols(f"p1:{len(first) + 1}")
    left, right, centre = (risk.subs(list(zip(p, q, strict=True))) for q in (first, second, middle))
    assert sum(first) == sum(second) == 1 and min(first + second) > 0
    assert sympy.N(left + right - 2 * centre, 20, maxn=1000) > 0


@pytest.mark.parametrize(
    ("risk", "n"), [("-log(sum(p^2))", 3), ("sum(sqrt(p)) + n sum(p^2)/1000", 10_000)]
)
def test_fault_that_needs_more_classes_names_their_number(risk, n):
    with pytest.raises(sl.NotConcaveError, match=f"n = {n}:.*pass n") as caught:
        sl.from_risk(risk)
    assert len(caught.value.witness[0]) == n


@pytest.mark.parametrize(
    "text",
    [
        "sqrt(p1*p2) - (p1*p2)**(49/100)/10**6",
        "p1*p2 - p1**2*log(p1)/2000",
        "p1*p2 + p2**(3/2)/10**200",
        "-p1*log(p1) - p2*log(p2) - p1*(1 - log(p1))*log(1 - log(p1))/10",
        "p1*p2 + p1*p3 + p2*p3 + sqrt(p1**2 + p2**2)/10**400",
        "sqrt(p1*(1 - p1)) - Max(p1, p2) - (1 - p1)**(49/100)/10**6",
    ],
)
def test_fault_beyond_the_range_of_floats_has_a_witness(text):
    with pytest.raises(sl.NotConcaveError) as caught:
        sl.from_risk(text)
    first, second = caught.value.witness
    assert sum(first) == sum(second) == 1 and 0 < min(first + second) < sympy.S(10) ** -170
    risk = sympy.lambdify(sympy.symbols(f"p1:{len(first) + 1}"), sympy.sympify(text), "mpmath")
    with mpmath.workprec(3 * min(first).q.bit_length()):
        a, b = (mpmath.matrix([mpmath.mpf(x.p) / x.q for x in q]) for q in (first, second))
        assert risk(*a) + risk(*b) > 2 * risk(*(a + b) / 2)


def test_fault_past_a_million_classes_has_a_witness_in_runs():
    with pytest.raises(sl.NotConcaveError, match="pass n") as caught:
        sl.from_risk("1 - sum(p^2) + n sum(p^3)/10^9")
    first, second = caught.value.witness
    middle = [((a + b) / 2, count) for (a, count), (b, _) in zip(first, second, strict=True)]
    n = sum(count for _, count in first)
    left, right, centre = (
        sum(count * (n * p**3 / 10**9 - p**2) for p, count in q) for q in (first, second, middle)
    )
    assert all(sum(count * p for p, count in q) == 1 for q in (first, second))
    assert left + right > 2 * centre


@pytest.mark.parametrize("risk", ["sum((1 - i/100) sqrt(p_i))", "sum(i p_i)^2/10^7 - sum(p^2)"])
def test_fault_that_needs_hundreds_of_ordered_classes_is_found(risk):
    with pytest.raises(sl.NotConcaveError, match="n = 2000"):
        sl.from_risk(risk)


def test_one_convex_class_among_hundreds_is_found():
    risk = " + ".join(f"{-2 if k == 217 else 1 + k % 7} p{k} (1 - p{k})" for k in range(1, 401))
    with pytest.raises(sl.NotConcaveError):
        sl.from_risk(risk)


@pytest.mark.parametrize(
    "fault", ["abs(p - 7/9)/10^6", "exp(-10^14 (p - 7/9)^2)/10^12", "sign(p - 7/9)/10^9"]
)
def test_one_fault_among_many_concave_kinks_is_found(fault):
    kinks = " + ".join(f"abs(p - {k}/61)" for k in range(1, 61))
    with pytest.raises(sl.NotConcaveError) as caught:
        sl.from_risk(f"sqrt(100 - ({kinks}) + {fault})")
    assert abs(caught.value.witness[0][1] - sympy.Rational(7, 9)) < 0.01


def test_risk_whose_hessian_is_too_large_to_factor_is_refused():
    with pytest.raises(sl.NotConcaveError):
        sl.from_risk(" + ".join(f"1/({k} + p1 + {k} p2^2)" for k in range(1, 26)), 3)


def test_family_with_no_concave_member_is_refused_with_a_value():
    with pytest.raises(sl.NotConcaveError, match=r"a = .*where="):
        sl.from_risk("sum(p^a)", where="a > 1")


@pytest.mark.parametrize(
    "risk", ["sqrt(p - 1/2)", "log(p1 - p2)", "-1/(p - 1/2)^2", "sum(sqrt(p - 1/10^12))"]
)
def test_risk_without_a_value_everywhere_is_refused(risk):
    with pytest.raises(sl.SymlossError, match="not real and finite at p = "):
        sl.from_risk(risk)


@pytest.mark.parametrize(
    ("risk", "n", "advice"),
    [
        ("-sum(p^2)", None, "Add 1 to it"),
        ("p1 p2 - p1/3 - p2/5", None, "Add 1/3 to it"),
        ("1/n - sum(p^2)", None, r"Add \(n - 1\)/n|Add 1 - 1/n"),
        ("1 - 1/10^30 - sum(p^2)", 10_000, "Add 1/1000000000000000000000000000000 to it"),
        ("10 + log(p1) + log(p2)", None, "no constant"),
        ("-sum(1/p)", None, "no constant"),
        ("c - sum(p^2)", None, "c - 1 >= 0"),
        ("sqrt(p1 p2) - p3/2", 20, "Add 1/2 to it"),
        ("sum_i(p_i (2 - i)) - sum(p log(p))", None, "n = 3.*Add 1 to it"),
        ("0", None, "zero everywhere"),
    ],
)
def test_antipolar_of_a_risk_that_goes_negative_says_what_to_add(risk, n, advice):
    with pytest.raises(sl.SymlossError, match=advice):
        sl.from_risk(risk, n).antipolar()


@pytest.mark.parametrize("risk", ["1 - max(p)", "sum(sin(pi p))", "1 - sum(p exp(p - 1))"])
def test_risk_that_is_zero_at_the_vertices_has_an_antipolar(risk):
    assert sl.from_risk(risk).antipolar().properness.status == "proved"
