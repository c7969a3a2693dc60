"""The Aggregating Algorithm's time and memory, as the rounds and the experts grow."""

import tracemalloc
from functools import partial

import numpy as np

import symloss as sl
from tests.benchmarks.timing import best_time, print_table

SIZES = [(10_000, 10), (100_000, 10), (1_000_000, 10), (10_000, 100), (10_000, 1000)]
CLASSES = 3


def row(name, loss, rounds, experts):
    rng = np.random.default_rng(0)
    forecasts = rng.dirichlet(np.ones(CLASSES), (rounds, experts))
    run = partial(loss.aggregate, forecasts, rng.integers(CLASSES, size=rounds))
    seconds = best_time(run, 2)
    tracemalloc.start()
    result = run()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert result.regret <= result.regret_bound + 1e-6
    each = rounds * experts
    return name, rounds, experts, seconds, seconds / each * 1e9, peak / 1e6, peak / each


def main():
    losses = {"log": sl.log_loss(CLASSES), "Brier": sl.brier(CLASSES)}
    print_table(
        ("loss", "rounds", "experts", "s", "ns a forecast", "peak MB", "bytes a forecast"),
        [row(name, loss, *size) for name, loss in losses.items() for size in SIZES],
    )


if __name__ == "__main__":
    main()
