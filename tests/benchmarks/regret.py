"""Exact regret constants against a float script, and how their cost grows."""

import resource
import subprocess
import sys
import time
from itertools import combinations, product

import numpy as np
from scipy.optimize import linprog

import symloss as sl
from symloss import links, surrogates, targets
from tests.benchmarks.timing import best_time, print_table, processor
from tests.caches import forget

FAMILIES = {
    "BEP, abstain": (targets.abstain, surrogates.bep, links.bep, [4, 8, 16, 32]),
    "Weston-Watkins, 0/1": (targets.zero_one, surrogates.weston_watkins, links.argmax, [3, 4, 5]),
    "Crammer-Singer, abstain": (
        targets.abstain,
        surrogates.crammer_singer,
        links.crammer_singer,
        [4, 8, 16],
    ),
    "Lee-Lin-Wahba, 0/1": (
        targets.zero_one,
        surrogates.lee_lin_wahba,
        links.lee_lin_wahba,
        [4, 8, 10],
    ),
}


def abstain_matrix(n):
    return np.vstack([1 - np.eye(n), np.full(n, 0.5)])


def exact_constant(codes):
    """Start from text, and from nothing that an earlier run left in a cache."""
    forget()
    scores = [[f"({sign})*u{j}" for j, sign in enumerate(code, 1)] for code in codes]
    reports = [*range(1, len(codes) + 1), "abstain"]
    conditions = [" & ".join(f"({score} > 1/2)" for score in row) for row in scores]
    return sl.regret_bound(
        sl.Target(abstain_matrix(len(codes)), reports),
        sl.Surrogate([f"max(0, {', '.join(f'1 - {score}' for score in row)})" for row in scores]),
        sl.Link(list(zip(reports, [*conditions, "True"], strict=True))),
    ).constant


def float_constant(codes):
    """One program for each vertex and region in which the report is not optimal.

    It is handed the vertices, their Bayes risks, and the fewest convex regions that cover the link.
    """
    n, d = codes.shape
    units = np.eye(n)
    vertices = [(p, 0) for p in units] + [((p + q) / 2, 1) for p, q in combinations(units, 2)]
    pieces = np.array(
        [[*-code * axis, *-t] for code, t in zip(codes, units, strict=True) for axis in np.eye(d)]
    )
    regions = [(y, [(0.5, None) if s > 0 else (None, -0.5) for s in codes[y]]) for y in range(n)]
    regions += [(n, [(-0.5, 0.5) if j == k else (None, None) for j in range(d)]) for k in range(d)]
    matrix, constant = abstain_matrix(n), 0
    for (p, risk), (report, box) in product(vertices, regions):
        if regret := matrix[report] @ p - min(matrix @ p):
            least = linprog([*[0] * d, *p], pieces, -np.ones(n * d), bounds=box + [(0, None)] * n)
            constant = max(constant, regret / (least.fun - risk))
    return constant


def compare():
    codes = np.array(list(product([1, -1], repeat=4)))
    start = time.perf_counter()
    constant = exact_constant(codes)
    first = time.perf_counter() - start
    assert abs(float_constant(codes) - constant) < 1e-9
    exact, floats = (
        best_time(lambda: exact_constant(codes)),
        best_time(lambda: float_constant(codes), 2),
    )
    print_table(
        ["BEP, 16 labels", "seconds", "speed-up"],
        [
            ["linprog", floats, 1.0],
            ["symloss, first call", first, floats / first],
            ["symloss", exact, floats / exact],
        ],
    )


def measure(family, n):
    """Print one row of the table of growth. A process of its own gives its peak memory."""
    start = time.perf_counter()
    bound = sl.regret_bound(*(make(n) for make in FAMILIES[family][:3]))
    times = [time.perf_counter() - start]
    times += [
        best_time(step, 1)
        for step in (bound.verify, lambda: bound.hoffman_constant, lambda: bound.separation)
    ]
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    megabytes = peak >> (20 if sys.platform == "darwin" else 10)
    print(len(bound.surrogate.vertices), *(f"{seconds:.2f}" for seconds in times), megabytes)


def growth():
    rows = []
    for family, (*_, sizes) in FAMILIES.items():
        for n in sizes:
            command = [sys.executable, "-m", "tests.benchmarks.regret", family, str(n)]
            output = subprocess.run(command, check=True, capture_output=True, text=True).stdout
            rows.append([family, n, *output.split()])
    print_table(
        ["problem", "n", "vertices", "constant s", "verify s", "H s", "epsilon s", "peak MB"], rows
    )


if __name__ == "__main__":
    if sys.argv[1:]:
        measure(sys.argv[1], int(sys.argv[2]))
    else:
        print(processor())
        compare()
        growth()
