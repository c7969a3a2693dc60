"""The definitions of the regret constants, put to z3. It shares no code with symloss.

Formulas are the tests' own text, in the part of the syntax that is also Python, and ``[test]``.
"""

import re
from fractions import Fraction
from functools import reduce
from itertools import combinations

import pytest
from sympy import Matrix, ones

z3 = pytest.importorskip("z3")

TINY = Fraction(1, 10**9)


def number(value):
    return z3.RealVal(str(value))


def term(text, u):
    names = {f"u{k}": entry for k, entry in enumerate(u, 1)}
    names["max"] = lambda *args: reduce(lambda a, b: z3.If(a >= b, a, b), args)
    names["min"] = lambda *args: reduce(lambda a, b: z3.If(a <= b, a, b), args)
    names["abs"] = lambda a: z3.If(a >= 0, a, -a)
    names |= {"number": number, "Eq": lambda a, b: a == b, "Ne": lambda a, b: a != b}
    names["If"] = z3.If
    source = re.sub(r"\b(\d+)\b", r"number(\1)", text.replace("[", "If(").replace("]", ", 1, 0)"))
    return z3.BoolVal(True) if text == "True" else eval(source, names)


def satisfiable(*claims):
    solver = z3.Solver()
    solver.add(*claims)
    verdict = solver.check()
    assert verdict != z3.unknown
    return verdict == z3.sat


def vertices_by_brute_force(losses):
    """Solve every choice of n - 1 ties and zeros, and keep the points under all the losses."""
    n = losses.cols
    planes = [[*losses.row(r), -1] for r in range(losses.rows)]
    planes += [[int(y == k) for k in range(n + 1)] for y in range(n)]
    found = set()
    for chosen in combinations(planes, n):
        kernel = Matrix(chosen).to_DM().to_field().nullspace().to_Matrix()
        if kernel.rows == 1 and (total := sum(kernel[:n])):
            point = kernel.T / total
            if min(Matrix(planes) * point) >= 0 and min(losses * point[:n, :]) == point[n]:
                found.add(tuple(point[:n]))
    return found


class Oracle:
    def __init__(self, target, surrogate, formulas):
        self.target, self.surrogate, self.formulas = target, surrogate, formulas
        self.u = z3.RealVector("u", surrogate.dimension)
        self.w = z3.RealVector("w", surrogate.dimension)

    def regret(self, p, u):
        risk = min(self.surrogate.embedded.matrix * Matrix(p))
        losses = (number(a) * term(text, u) for a, text in zip(p, self.formulas, strict=True))
        return sum(losses) - number(risk)

    def target_regrets(self, p):
        risks = self.target.matrix * Matrix(p)
        return dict(zip(self.target.reports, risks - min(risks) * ones(len(risks), 1), strict=True))

    def linked_regret(self, rules, p):
        regrets, value = self.target_regrets(p), number(0)
        for report, condition in reversed(rules):
            value = z3.If(term(condition, self.u), number(regrets[str(report)]), value)
        return value

    def within(self, distance):
        pairs = zip(self.u, self.w, strict=True)
        return z3.And([z3.And(a - b <= distance, b - a <= distance) for a, b in pairs])

    def check_vertices(self):
        """A concave risk that meets an upper bound at all its vertices is that bound."""
        for p in self.surrogate.vertices:
            assert not satisfiable(self.regret(p, self.u) < 0)
        embedded = self.surrogate.embedded
        for u, row in zip(
            self.surrogate.embedded_points.values(), embedded.matrix.tolist(), strict=True
        ):
            values = (z3.simplify(term(text, map(number, u))) for text in self.formulas)
            assert [value.as_fraction() for value in values] == row
        if embedded.matrix.rows + embedded.n <= 12:
            assert set(self.surrogate.vertices) == vertices_by_brute_force(embedded.matrix)

    def check_least(self, constant, is_beaten):
        """``is_beaten(c)`` says whether some case needs a constant above ``c``."""
        if constant is None:
            assert is_beaten(number(1 / TINY))
        else:
            assert not is_beaten(number(constant))
            assert constant == 0 or is_beaten(number(constant - TINY))

    def check_constant(self, bound, rules):
        self.check_least(
            bound.constant,
            lambda c: any(
                satisfiable(self.linked_regret(rules, p) > c * self.regret(p, self.u))
                for p in self.surrogate.vertices
            ),
        )

    def check_separation(self, bound, rules):
        def is_met(distance):
            return any(
                satisfiable(
                    self.linked_regret(rules, p) > 0,
                    self.regret(p, self.w) == 0,
                    self.within(number(distance)),
                )
                for p in self.surrogate.vertices
            )

        if bound.separation.is_infinite:
            assert not is_met(1 / TINY)
        else:
            assert is_met(bound.separation + TINY)
            assert not is_met(bound.separation - TINY)

    def check_hoffman_constant(self, bound):
        def is_beaten(c, p):
            reach = z3.Real("reach")
            optimum_near = z3.And(self.regret(p, self.w) <= 0, self.within(reach))
            solver = z3.Tactic("qsat").solver()
            solver.add(reach == c * self.regret(p, self.u), z3.ForAll(self.w, z3.Not(optimum_near)))
            return solver.check() == z3.sat

        self.check_least(
            bound.hoffman_constant, lambda c: any(is_beaten(c, p) for p in self.surrogate.vertices)
        )

    def check_best_constant(self, constant):
        cases = [(self.target_regrets(p), self.regret(p, self.u)) for p in self.surrogate.vertices]

        def is_beaten(c):
            return satisfiable(
                *(
                    z3.Or([number(regrets[report]) > c * regret for regrets, regret in cases])
                    for report in self.target.reports
                )
            )

        self.check_least(constant, is_beaten)

    def check_bound(self, bound, rules):
        self.check_vertices()
        self.check_constant(bound, rules)
        self.check_separation(bound, rules)
        self.check_hoffman_constant(bound)
        assert bound.verify()
        assert not bound.consistent or bound.constant <= bound.theorem_bound
