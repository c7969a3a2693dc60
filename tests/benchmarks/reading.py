"""Time to read a written-out risk."""

import contextlib

from sympy.core.cache import clear_cache

from symloss.errors import SymlossError
from symloss.reading import read_risk
from symloss.reading.faults import MAX_LENGTH
from tests.benchmarks.timing import best_time, print_table


def milliseconds(source):
    def read():
        clear_cache()
        with contextlib.suppress(SymlossError):
            read_risk(source)

    return f"{1e3 * best_time(read, 3):.1f}"


def entropy(n):
    return " ".join(f"- p{k}*log(p{k})" for k in range(1, n + 1))


if __name__ == "__main__":
    rows = [["index-free entropy", milliseconds(r"-\sum_i p_i \log p_i")]]
    rows += [[f"entropy written out, n = {n}", milliseconds(entropy(n))] for n in (30, 300, 3000)]
    rows.append(
        ["a fault after the longest text", milliseconds(entropy(9000)[: MAX_LENGTH - 1] + "+")]
    )
    print_table(["input", "ms"], rows)
