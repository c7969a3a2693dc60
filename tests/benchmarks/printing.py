"""LaTeX beside the derivation that it prints; a numeric antipolar's plot beside a closed form's.

Every cache is emptied before each derivation, so printing never reuses an earlier run's work.
"""

import time

import matplotlib.pyplot as plt

import symloss as sl
from tests.benchmarks.timing import best_time, print_table, processor
from tests.caches import forget

RISKS = [
    "-sum(p*log(p))",
    "1 - sum(p^2)",
    "1 - max(p)",
    "sum(sin(pi*p))",
    "3*log(sum(p^(2/3)))",
    "sum(cumsum(p)*(1 - cumsum(p)))",
    "sqrt(-sum(p*log(p))*(1 - sum(p^2)))",
]
FORMULAS = {
    "loss": lambda loss: loss.formula,
    "antipolar": lambda loss: loss.antipolar().homogenised,
}
CLOSED, NUMERIC = "1 - sum(p^2)", "sqrt(-sum(p*log(p))*(1 - sum(p^2)))"
REPEATS = 3


def derive_and_print(text, n, pick):
    forget()
    start = time.process_time()
    formula = pick(sl.from_risk(text, n))
    middle = time.process_time()
    formula.latex()
    return middle - start, time.process_time() - middle


def latex_rows():
    for text in RISKS:
        for name, pick in FORMULAS.items():
            for n in (3, 10_000):
                runs = [derive_and_print(text, n, pick) for _ in range(REPEATS)]
                deriving, printing = (min(times) for times in zip(*runs, strict=True))
                yield text, name, n, 1e3 * deriving, 1e3 * printing, printing / deriving


def plot_time(text, what, n):
    dual = sl.from_risk(text, n).antipolar()

    def draw():
        figure = dual.plot(what).figure
        figure.canvas.draw()
        plt.close(figure)

    return 1e3 * best_time(draw, REPEATS)


def plot_rows():
    for what, n in (("risk", 2), ("loss", 2), ("superprediction", 2), ("risk", 3), ("loss", 3)):
        closed, numeric = (plot_time(text, what, n) for text in (CLOSED, NUMERIC))
        yield (
            what,
            n,
            sl.from_risk(NUMERIC, n).antipolar().risk.kind,
            closed,
            numeric,
            numeric / closed,
        )


def main():
    plt.switch_backend("Agg")
    print(processor())
    header = ["risk", "formula", "n", "derive, ms", "LaTeX, ms", "ratio (at most 1)"]
    print_table(header, latex_rows())
    header = ["plot", "n", "kind", "closed, ms", "unsolved, ms", "ratio (at most 5)"]
    print_table(header, plot_rows())


if __name__ == "__main__":
    main()
