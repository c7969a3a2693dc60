"""Run a call in blocks that fit the cache, and on several threads if it is large."""

from __future__ import annotations

import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from symloss.export.arrays.runtime.calling import Call

BLOCK_ENTRIES = 3 << 16
"""Smaller blocks fit the cache better, but then the threads wait for Python's lock."""

THREAD_ENTRIES = 1 << 18
"""Each thread has at least this many entries to work on."""

MOST_THREADS = 8
_FEW_CLASSES = {False: 12, True: 48}
"""With at most this many, numpy is faster along the rows than along the classes.

The second is for a formula with maxima or running sums, which are slow along short rows.
"""

_VERY_FEW_CLASSES = 8
_LONG_ROW = 256
_CAREFUL_ENTRIES = 1 << 14


def thread_count(entries: int) -> int:
    """Return how many threads to use. ``OMP_NUM_THREADS`` sets a limit."""
    if entries < 2 * THREAD_ENTRIES:
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    limit = int(asked) if asked.isdecimal() and int(asked) else MOST_THREADS
    return min(cores or 1, limit, entries // THREAD_ENTRIES)


class BlockedCall(Call):
    """A call whose working memory does not grow with the rows."""

    block_entries, careful_entries = BLOCK_ENTRIES, _CAREFUL_ENTRIES

    def run(self) -> Any:
        count = len(self.out)
        if count * self.n <= _CAREFUL_ENTRIES:
            return super().run()
        threads = min(thread_count(count * self.n), count)
        ends = [count * k // threads for k in range(threads + 1)]
        # The pool lasts only for the call: one that was kept would hang a forked child.
        with ThreadPoolExecutor(max(threads - 1, 1)) as pool:
            others = pool.map(self._run_rows, ends[1:-1], ends[2:])
            self._run_rows(0, ends[1])
            list(others)
        return self.result()

    def _run_rows(self, start: int, stop: int) -> None:
        step, batch = (
            max(size // self.n, 1) for size in (self.block_entries, self.careful_entries)
        )
        doubted = np.empty(0, np.intp)
        with np.errstate(all="ignore"):
            if self.n >= _LONG_ROW:
                # numpy would copy rows into its buffer to broadcast. Leaving errstate undoes this.
                np.setbufsize(_LONG_ROW)
            for first in range(start, stop, step):
                last = min(first + step, stop)
                doubted = np.concatenate((doubted, self.attempt(slice(first, last))))
                while len(doubted) >= batch or (last == stop and len(doubted)):
                    self.redo(doubted[: 2 * batch])
                    doubted = doubted[2 * batch :]

    def load(self, block: np.ndarray) -> np.ndarray:
        by_rows = self.n <= _FEW_CLASSES[self.signature.has_scans] and len(block) > self.n
        return block.astype(float, order="F" if by_rows else "C", copy=False)

    def store(self, rows: Any, value: Any) -> None:
        shape = np.shape(value)
        if self.n <= _VERY_FEW_CLASSES and shape[1:] == (self.n,) and shape[0] > 256:
            for column in range(self.n):
                self.out[:, column][rows] = value[:, column]
        else:
            self.out[rows] = value
