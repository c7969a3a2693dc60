"""Expressions that use every node, built directly, and some that are far too long for a line."""

from math import prod

from sympy import (
    Abs,
    And,
    LambertW,
    Or,
    Piecewise,
    Rational,
    S,
    asin,
    erf,
    exp,
    log,
    oo,
    prime,
    sqrt,
)

from symloss.nodes import (
    INDEX,
    Argmax,
    Entry,
    Indicator,
    Lead,
    Maximum,
    MaxOver,
    Minimum,
    MinOver,
    N,
    Named,
    Optimum,
    P,
    ProductOver,
    Q,
    Root,
    RunningSum,
    Share,
    Stack,
    SumOver,
    Within,
    X,
    cumulative,
    fresh,
    gradient,
    parameter,
    vector_parameter,
)

a, b, t = parameter("a"), parameter("b"), parameter("t")
w, rate = vector_parameter("w"), parameter("learning_rate")
p1, p2, p3 = P.coordinates(3)
x1, x2 = X.coordinates(2)
q, half = fresh(P), S.Half
F = cumulative(P)
ENTROPY, GINI = -SumOver(P * log(P)), 1 - SumOver(P**2)
LOG_ROOT = Root(t, SumOver(exp(-X / t)) - 1, 0, oo)
PROGRAM = (q, 1 - SumOver(q**3), X, N)
SUPPORT = Indicator(
    RunningSum(1, X) * X**2 - RunningSum(X**2, X) - (RunningSum(1, X) * X - RunningSum(X, X)) ** 2
)
k, s1 = Named("k", SumOver(SUPPORT)), Named("s_1", SumOver(SUPPORT * X))
D = Named("D", k * (s1**2 - (k - 1) * Named("s_2", SumOver(SUPPORT * X**2))))
NESTED = sqrt(ENTROPY * GINI + SumOver(sqrt(P)) ** 2 * log(1 + SumOver(w * P**a) ** (1 / a)))

SHORT = [
    1 - 2 * P + SumOver(P**2),
    -log(P),
    ENTROPY,
    1 - P / sqrt(SumOver(P**2)),
    1 - P ** (a - 1) * SumOver(P**a) ** (1 / a - 1),
    1 + N ** (-1 / a) - SumOver(P ** (a / (a - 1))) ** ((a - 1) / a),
    (1 - a * P ** (a - 1)) / (a - 1) + SumOver(P**a),
    -(SumOver(P**a) - 1) / (a - 1),
    (1 - SumOver(P**3)) / 2,
    Rational(16, 21) * (GINI + p1 / 2),
    ProductOver(P) ** (1 / N) / (N * P),
    Stack(*(Rational(j, 6) for j in (1, 2, 3)))
    * ProductOver(P ** Stack(*(Rational(j, 6) for j in (1, 2, 3))))
    / P,
    1 - Share(P),
    Share(-P / w) / w,
    1 - MaxOver(P) + MinOver(w * P) / 2,
    SumOver(F * (1 - F)),
    SumOver((F - Indicator(INDEX - a)) ** 2) - 2 * RunningSum(F, -INDEX),
    -SumOver(Within((1 - F) * log(1 - F), 1, N - 1)),
    Entry(P, N) * Entry(F, N - 1) + Within(-log(P), 2, N) + Within(1, 2, 2),
    Minimum(3 * p1 / 4, p2 / 4),
    3 * Lead(-3 * p1 / 4, -p2 / 4) / 4 + Lead(p1, p2, p3),
    SumOver(Maximum(0, 1 - X / a) ** 2),
    x1 + x2 + sqrt(2 * x1 * x2),
    (1 + sqrt(x2 / x1)) / 2,
    1 + 1 / sqrt(3) + 3 ** Rational(-1, 3) + 2 * 3**a,
    SumOver(P**-3) ** Rational(-1, 3) + 1 / SumOver(1 / P),
    (p1 - 1) * log(1 - p1) - p2 * log(p2) ** 2 + log(3) * log(p1) + log(p1 / p2),
    x1 * (x2 / x1 - 1) / LambertW((x2 / x1 - 1) / S.Exp1) + LambertW(-x1, -1),
    Piecewise((p1**2 / 2, And(p1 < half, a > 0)), (Abs(p1 - p2), Or(p2 < a, b > 1)), (1, True)),
    rate * (1 - p1) * asin(p2) + erf(a * b) * exp(-p1 / a),
    SumOver(X * Indicator(a - X)) / SumOver(P * SumOver(P * w)),
    LOG_ROOT,
    gradient(LOG_ROOT, X),
    Root(t, x1 * t**2 - x2 * (1 - t) ** 3, 0, 1) * x1,
    1 / Optimum(*PROGRAM),
    Argmax(*PROGRAM) / (Optimum(*PROGRAM) * SumOver(X * Argmax(*PROGRAM))),
    1 / Optimum(q, -SumOver(q * log(q)) + q.at(1) * q.at(2), 1, N),
    (s1 + sqrt(D)) / (2 * (k - 1)),
    SUPPORT * (1 + k * (s1 - (k - 1) * X) / sqrt(D)) / (2 * (k - 1)),
    SumOver(P * log(P / Q)),
    Named("ell_1", -log(P)) * sqrt(Named("L_2", GINI) / Named("L_1", ENTROPY)) / 2,
]

coordinates = P.coordinates(40)
LONG = [
    gradient(NESTED, P),
    gradient(SumOver(P * gradient(NESTED, P)), P),
    sum(prime(j + 1) * p ** Rational(1, j + 2) for j, p in enumerate(coordinates)),
    sqrt(sum(prime(j + 1) * p * p1 for j, p in enumerate(coordinates))) / (1 + p1),
    sum(coordinates[:2]) + (p1 + 1) / p2 * Minimum(*(j * p for j, p in enumerate(coordinates, 1))),
    1
    + prod(p ** (a + j) for j, p in enumerate(coordinates))
    / prod(p + j for j, p in enumerate(coordinates, 1)),
    SumOver(Stack(*(Rational(1, prime(j)) for j in range(1, 61))) * P**2),
    Rational(7**150, 11**140) * GINI,
    Piecewise(
        (gradient(NESTED, P), And(*(p < a * p1**2 for p in coordinates[1:15]))),
        (sum(coordinates), True),
    ),
    Root(
        t,
        sum(exp(-prime(j) * X.at(j) / t) for j in range(1, 25)) - 1,
        MinOver(X) / log(N),
        MaxOver(X) + SumOver(X**2),
    ),
    1 / Optimum(q, NESTED.xreplace({P: q}), X, N),
    exp(exp(sum(j * p for j, p in enumerate(coordinates)))) ** sum(coordinates[:30]),
]
