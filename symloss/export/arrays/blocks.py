"""Run a call in blocks that fit the cache, and on several threads if it is large."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from symloss.export.arrays.runtime.calling import Call

BLOCK_ENTRIES = 3 << 16
"""Smaller blocks fit the cache better, but then the threads wait for Python's lock."""

THREAD_ENTRIES = 1 << 18
"""Each thread has at least this many entries to work on."""

_EFFORT = 6
"""About how many times the usual work an entry takes, if it goes through a solver or a scan."""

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
        effort = _EFFORT if self.signature.has_solver or self.signature.has_scans else 1
        threads = min(thread_count(effort * count * self.n), count)
        blocks = threads * math.ceil(count * self.n / (threads * self.block_entries))
        step = math.ceil(count / blocks)
        # Each thread takes the next block when it is free, so a busy core holds nobody up.
        starts = iter(range(0, count, step))
        # The pool lasts only for the call: one that was kept would hang a forked child.
        with ThreadPoolExecutor(max(threads - 1, 1)) as pool:
            others = [pool.submit(self._run_blocks, starts, step) for _ in range(threads - 1)]
            self._run_blocks(starts, step)
            for other in others:
                other.result()
        return self.result()

    def _run_blocks(self, starts: Iterator[int], step: int) -> None:
        batch = max(self.careful_entries // self.n, 1)
        doubted = np.empty(0, np.intp)
        with np.errstate(all="ignore"):
            if self.n >= _LONG_ROW:
                # numpy would copy rows into its buffer to broadcast. Leaving errstate undoes this.
                np.setbufsize(_LONG_ROW)
            for first in starts:
                rows = slice(first, min(first + step, len(self.out)))
                doubted = np.concatenate((doubted, self.attempt(rows)))
                while len(doubted) >= batch:
                    self.redo(doubted[: 2 * batch])
                    doubted = doubted[2 * batch :]
            self.redo(doubted)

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
