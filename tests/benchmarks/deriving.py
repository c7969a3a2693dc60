"""From text to LaTeX and a numpy function, beside plain sympy; growth with n; import time.

Each timing is in a new process, after a derivation of a different risk has loaded the code.
"""

import compileall
import json
import subprocess
import sys
import time
import tracemalloc
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from tests.benchmarks.timing import best_time, print_table, processor

# Each risk as typed for symloss, and as a function of sympy symbols.
RISKS = {
    "sum(sin(pi p))": lambda s, p: sum(s.sin(s.pi * q) for q in p),
    "3 log(sum(p^(2/3)))": lambda s, p: 3 * s.log(sum(q ** s.Rational(2, 3) for q in p)),
    "sum(p exp(1 - p)) - 1": lambda s, p: sum(q * s.exp(1 - q) for q in p) - 1,
    "sum(sqrt(p (1 - p)))": lambda s, p: sum(s.sqrt(q * (1 - q)) for q in p),
    "sum(log(1 + p))": lambda s, p: sum(s.log(1 + q) for q in p),
    "sqrt(1 - sum(p^3))": lambda s, p: s.sqrt(1 - sum(q**3 for q in p)),
}


def with_symloss(text, n):
    import symloss

    loss = symloss.from_risk(text, n)
    loss.latex()
    return loss.to_numpy()


def with_sympy(text, n):
    import sympy

    p = sympy.symbols(f"p1:{n + 1}", positive=True)
    risk = RISKS.get(text, lambda s, p: 1 - sum(q**4 for q in p))
    total = sum(p)
    homogenised = total * risk(sympy, [q / total for q in p])
    losses = [homogenised.diff(q) for q in p]
    sympy.latex(losses[0])
    function = sympy.lambdify(p, losses)
    return lambda point: function(*point)


def measure(tool, text, n, what):
    derive = {"symloss": with_symloss, "sympy": with_sympy}[tool]
    derive("1 - sum(p^4)", 2)(np.ones(2))
    if what == "memory":
        tracemalloc.start()
    start = time.perf_counter()
    derive(text, n)
    return time.perf_counter() - start if what == "time" else tracemalloc.get_traced_memory()[1]


def in_new_process(*arguments):
    command = [sys.executable, "-m", __spec__.name, json.dumps(arguments)]
    return float(subprocess.run(command, capture_output=True, check=True).stdout)


def import_times(*choices):
    """Take turns, so that a busy spell of the machine slows each alike."""
    commands = [[sys.executable, "-c", f"import {modules}"] for modules in choices]
    calls = [partial(subprocess.run, command, check=True) for command in commands]
    return np.min([[best_time(call, 1) for call in calls] for _ in range(20)], axis=0).tolist()


def main():
    print(processor())
    rows = []
    for text in RISKS:
        plain = in_new_process("sympy", text, 30, "time")
        small, large = (in_new_process("symloss", text, n, "time") for n in (30, 10_000))
        less, more = (in_new_process("symloss", text, n, "memory") for n in (30, 10_000))
        rows.append([text, 1e3 * small, f"{plain / small:.0f}", large / small, more / less])
    print_table(["risk", "ms, n = 30", "x sympy", "time, 10,000 / 30", "memory, 10,000 / 30"], rows)
    # An install compiles the package, as it has sympy and numpy; a checkout may not have been.
    compileall.compile_dir(Path(find_spec("symloss").origin).parent, quiet=1)
    ours, theirs = import_times("symloss", "sympy, numpy")
    print_table(
        ["import symloss, s", "import sympy, numpy", "ratio"], [[ours, theirs, ours / theirs]]
    )


if __name__ == "__main__":
    print(measure(*json.loads(sys.argv[1]))) if sys.argv[1:] else main()
