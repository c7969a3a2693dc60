"""Antipolars beside cvxpy, per row, and their derivation beside sympy's ``solve``."""

import subprocess
import sys
import tracemalloc
import warnings
from pathlib import Path

import cvxpy as cp
import numpy as np

import symloss as sl
from tests.benchmarks.timing import best_time, print_table, processor

ROWS, PEER_ROWS = 4000, 30


def homogeneous_entropy(q):
    return -cp.sum(cp.rel_entr(q, cp.sum(q)))


def brier(q):
    return cp.sum(q) - cp.quad_over_lin(q, cp.sum(q))


def cubic(q):
    """Return the extension of 1 - sum(p^3), and the cone that bounds |q|^3 / sum(q)^2."""
    bound = cp.Variable()
    return cp.sum(q) - bound, cp.geo_mean(cp.hstack([bound, cp.sum(q)]), [1, 2]) >= cp.pnorm(q, 3)


def ranked(q):
    return cp.sum(cp.cumsum(q)) - cp.quad_over_lin(cp.cumsum(q), cp.sum(q))


# Each risk, with its homogeneous extension for cvxpy.
RISKS = {
    "1 - sum(p^2)": brier,
    "1 - norm(p, 2)": lambda q: cp.sum(q) - cp.norm(q),
    "sum(sqrt(p))^2": lambda q: cp.pnorm(q, 0.5),
    "-sum(p*log(p))": homogeneous_entropy,
    "1 - norm(p, 3)": lambda q: cp.sum(q) - cp.pnorm(q, 3),
    "1 - sum(p^3)": cubic,
    "1/4 + prod(p)^(1/n)": lambda q: cp.sum(q) / 4 + cp.geo_mean(q),
    "1 - sum(p^2) - sum(p*log(p))": lambda q: brier(q) + homogeneous_entropy(q),
    "1 - norm(p, 2) - sum(p*log(p))": lambda q: cp.sum(q) - cp.norm(q) + homogeneous_entropy(q),
    "sqrt((sum(p^2) - 1)*sum(p*log(p)))": lambda q: cp.geo_mean(
        cp.hstack([brier(q), homogeneous_entropy(q)])
    ),
    "2 - sum(p^2) - norm(p, 3)": lambda q: brier(q) + cp.sum(q) - cp.pnorm(q, 3),
    "sum(cumsum(p) - cumsum(p)^2)": ranked,
    "1 - sum(p^2) + prod(p)^(1/n)": lambda q: brier(q) + cp.geo_mean(q),
    "1 - norm(p, 2) + 1/sum(1/p)": lambda q: cp.sum(q) - cp.norm(q) + cp.pnorm(q, -1),
}

PLAIN_SOLVE = """
import time, sympy as s
q, x1, x2 = s.symbols("q x1 x2", positive=True)
start = time.process_time()
ratio = (x1*q + x2*(1 - q)) / (1 - q**2 - (1 - q)**2)
[ratio.subs(q, root) for root in s.solve(ratio.diff(q), q)]
print(time.process_time() - start)
"""
DERIVE = """
import json, time, symloss as sl
for case in json.loads(open({path!r}).read()):
    loss = sl.from_risk(case["risk"], n=case["n"])
    start = time.process_time()
    try:
        loss.antipolar().homogenised
    except sl.SymlossError:
        continue
    print(time.process_time() - start, case["id"])
"""


def compared(risk, extension, n):
    formula = sl.from_risk(risk).antipolar().homogenised
    ours = formula.to_numpy()
    x = np.random.default_rng(n).uniform(0.2, 2, (ROWS, n))
    q, cost = cp.Variable(n, nonneg=True), cp.Parameter(n, nonneg=True)
    stated = extension(q)
    height, *cones = stated if isinstance(stated, tuple) else (stated,)
    problem = cp.Problem(cp.Minimize(cost @ q), [height >= 1, *cones])

    def peer():
        for cost.value in x[:PEER_ROWS]:
            yield problem.solve(solver="CLARABEL")

    error = np.abs(ours(x[:PEER_ROWS]) / list(peer()) - 1).max()
    own_time = best_time(lambda: ours(x), 3) / ROWS
    peer_time = best_time(lambda: list(peer()), 3) / PEER_ROWS
    tracemalloc.start()
    ours(x)
    memory = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    times = (own_time * 1e6, peer_time * 1e6)
    return risk, formula.kind, n, *times, round(peer_time / own_time), error, memory


def fresh_output(script):
    return subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout


def main():
    print(f"{processor()}; {ROWS} rows; times in microseconds a row\n")
    warnings.simplefilter("ignore", UserWarning)
    header = ("risk", "kind", "n", "symloss", "cvxpy", "ratio", "difference", "MiB")
    print_table(header, [compared(*pair, n) for pair in RISKS.items() for n in (4, 25)])

    cases = Path(__file__).parents[1] / "cases" / "risks.json"
    lines = fresh_output(DERIVE.format(path=str(cases))).splitlines()
    times = sorted(
        ((name, float(seconds)) for seconds, name in map(str.split, lines)),
        key=lambda pair: -pair[1],
    )
    plain = ("sympy's solve, two-class Brier", float(fresh_output(PLAIN_SOLVE)))
    print_table((f"slowest of {len(times)} derivations", "seconds"), [plain, *times[:5]])


if __name__ == "__main__":
    main()
