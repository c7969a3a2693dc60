"""``Loss.score`` beside scikit-learn's metrics."""

from functools import partial

import numpy as np
from sklearn.metrics import brier_score_loss, log_loss

import symloss as sl
from tests.benchmarks.timing import best_time, print_table, processor


def main():
    print(processor())
    rng, table = np.random.default_rng(0), []
    peers = {"log": (sl.log_loss(), log_loss), "Brier": (sl.brier(), brier_score_loss)}
    for rows, repeats in ((10, 200), (1_000_000, 3)):
        for kind, n in (("lone", 2), ("integers", 5), ("strings", 5)):
            y, p = np.arange(rows) % n, rng.dirichlet(np.ones(n), rows)
            y = np.array(list("abcde"))[y] if kind == "strings" else y
            p = p[:, 1].copy() if kind == "lone" else p
            for name, (loss, peer) in peers.items():
                ours, theirs = (best_time(partial(f, y, p), repeats) for f in (loss.score, peer))
                table.append([name, f"{rows:,}", kind, 1e3 * ours, theirs / ours])
    print_table(["loss", "rows", "labels", "ms", "x scikit-learn"], table)


if __name__ == "__main__":
    main()
