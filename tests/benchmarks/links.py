"""Inverse links of Tsallis risks beside the ``entmax`` package, on 400,000 entries."""

from functools import partial

import entmax
import numpy as np
import torch

import symloss as sl
from tests.benchmarks.timing import best_time, print_table, processor

ENTRIES, REPEATS = 400_000, 25
# With k, the package sorts only the top of a row.
# 40 bisections reach 1e-10, and the package's default of 50 would be slower.
PEERS = {
    2: [entmax.sparsemax, partial(entmax.sparsemax, k=32)],
    1.5: [entmax.entmax15, partial(entmax.entmax15, k=32)],
    1.25: [partial(entmax.entmax_bisect, alpha=1.25, n_iter=40)],
    1.7: [partial(entmax.entmax_bisect, alpha=1.7, n_iter=40)],
    3: [partial(entmax.entmax_bisect, alpha=3, n_iter=40)],
}


def compared(alpha, n):
    ours = sl.tsallis(alpha).inverse_link.to_numpy()
    scores = np.random.default_rng(n).normal(size=(ENTRIES // n, n)) * alpha
    # The package's entropy is ours divided by alpha.
    tensor = torch.tensor(scores / alpha)
    error = np.abs(ours(scores) - PEERS[alpha][0](tensor).numpy()).max()
    # torch's threads spin for a while after a call, so each side is timed many times over.
    own_time = best_time(lambda: ours(scores), REPEATS)
    plain, *others = (best_time(partial(peer, tensor), REPEATS) for peer in PEERS[alpha])
    ratios = (plain / own_time, min([plain, *others]) / own_time)
    return alpha, n, own_time * 1e3, plain * 1e3, *ratios, error


def main():
    print(f"{processor()}; times in milliseconds\n")
    rows = [compared(alpha, n) for alpha in PEERS for n in (16, 128, 1000, 8000)]
    print_table(("alpha", "classes", "symloss", "entmax", "ratio", "with k=32", "difference"), rows)


if __name__ == "__main__":
    main()
