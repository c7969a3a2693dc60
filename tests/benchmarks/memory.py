"""Memory over thousands of different derivations in one process.

Every cache is bounded, so the growth for each derivation falls towards 0 as they fill.
Give the number of derivations as an argument.
"""

import gc
import resource
import sys
import time

import symloss as sl
from tests.benchmarks.timing import print_table
from tests.caches import forget, module_caches

ROWS = 8
RISKS = (
    "{k} - sum(p^2)",
    "sum(p^({k}/({k} + 1)))",
    "-sum(p log p) + {k} min(p)",
    "sqrt({k} p1 p2) + p3",
    "min({k} p1, p2)",
)


def derive(k):
    loss = sl.from_risk(RISKS[k % len(RISKS)].format(k=k + 1))
    loss.latex()
    if k % 4 == 0:
        loss.to_numpy()([1] * (loss.n or 3))
    if k % 16 == 0:
        str(loss.antipolar())


def live_objects():
    gc.collect()
    return len(gc.get_objects())


def peak_megabytes():
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e6


def main(count=4000):
    step, rows = count // ROWS, []
    for k in range(20):
        derive(k)
    forget()
    cold, before = live_objects(), peak_megabytes()
    for start in range(20, 20 + ROWS * step, step):
        clock = time.process_time()
        for k in range(start, start + step):
            derive(k)
        each, now = 1000 * (time.process_time() - clock) / step, peak_megabytes()
        held = sum(cache.cache_info().currsize for cache in module_caches())
        rows.append((step * (len(rows) + 1), now, 1000 * (now - before) / step, held, each))
        before = now
    print_table(("Derivations", "Peak MB", "Growth, kB each", "Cache entries", "ms each"), rows)
    forget()
    print(f"Objects gained, once the caches are emptied: {live_objects() - cold}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
