"""Run a call in blocks that fit the cache, and on several threads if it is large."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache, partial
from typing import Any

import numpy as np

from symloss.errors import SymlossError
from symloss.export.arrays.runtime.calling import Call
from symloss.export.arrays.runtime.operations import FEW_CLASSES

BLOCK_ENTRIES = 3 << 16
"""Smaller blocks fit the cache better, but then the threads wait for Python's lock."""

THREAD_ENTRIES = 1 << 18
"""Each thread has at least this many entries to work on."""

_EFFORT = 6
"""About how many times the usual work an entry takes, if it goes through a solver or a scan."""

MOST_THREADS = 8
_FEW_CLASSES = {False: 6, True: FEW_CLASSES}
"""With at most this many, numpy is faster along the rows than along the classes.

The second is for a formula with maxima or running sums, which are slow along short rows.
"""

_VERY_FEW_CLASSES = 6
_LONG_ROW = 256
_CAREFUL_ENTRIES = 1 << 14
_TILE_ENTRIES = 1 << 15
"""A block is transposed in tiles, since each is read once for every class."""


def thread_count(entries: int) -> int:
    """Return how many threads to use. ``OMP_NUM_THREADS`` sets a limit."""
    if entries < 2 * THREAD_ENTRIES:
        return 1
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    asked = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    limit = int(asked) if asked.isdecimal() and int(asked) else MOST_THREADS
    return min(cores or 1, limit, entries // THREAD_ENTRIES)


@lru_cache(maxsize=1)
def _keep_freed_blocks() -> None:
    """Free one large array, untouched, so that the blocks need not fault their pages in anew.

    glibc hands free memory back to the system beyond twice the largest array that it has freed.
    """
    np.empty(8 * BLOCK_ENTRIES)


class BlockedCall(Call):
    """A call whose working memory does not grow with the rows."""

    block_entries, careful_entries = BLOCK_ENTRIES, _CAREFUL_ENTRIES

    def run(self) -> Any:
        count = len(self.out)
        if count * self.n <= _CAREFUL_ENTRIES:
            return super().run()
        _keep_freed_blocks()
        effort = _EFFORT if self.signature.has_solver or self.signature.has_scans else 1
        threads = min(thread_count(effort * count * self.n), count)
        blocks = threads * max(round(count * self.n / (threads * self.block_entries)), 1)
        step = math.ceil(count / blocks)
        try:
            self._run_threads(threads, step)
        except SymlossError:
            if threads > 1:  # Only a lone thread is sure to meet the first bad row first.
                self._run_threads(1, step)
            raise
        return self.result()

    def _run_threads(self, threads: int, step: int) -> None:
        # Each thread takes the next block when it is free, so a busy core holds nobody up.
        starts = iter(range(0, len(self.out), step))
        # The pool lasts only for the call: one that was kept would hang a forked child.
        with ThreadPoolExecutor(max(threads - 1, 1)) as pool:
            others = [pool.submit(self._run_blocks, starts, step) for _ in range(threads - 1)]
            pool.shutdown(wait=False)  # Each thread then ends with its work, not when next woken.
            self._run_blocks(starts, step)
            for other in others:
                other.result()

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

    def load(self, block: np.ndarray, *, is_scanned: bool = False) -> np.ndarray:
        if not self._is_transposed(block, is_scanned):
            return block.astype(float, order="C", copy=False)
        loaded, step = np.empty(block.shape, order="F"), _TILE_ENTRIES // self.n
        for first in range(0, len(block), step):
            loaded[first : first + step] = block[first : first + step]
        return loaded

    def _is_transposed(self, block: np.ndarray, is_scanned: bool = False) -> bool:
        most = _FEW_CLASSES[is_scanned or self.signature.has_scans]
        return self.n <= most and len(block) > self.n

    def quick_kernel(self, rows: slice) -> Callable[..., Any]:
        """Let the kernel write its value straight into the output, if their layouts agree."""
        out = self.out[rows]
        is_alike = out.dtype == float and not self._is_transposed(out)
        return partial(super().quick_kernel(rows), out=out if is_alike else None)

    def store(self, rows: Any, value: Any) -> None:
        shape = np.shape(value)
        if self.n <= _VERY_FEW_CLASSES and shape[1:] == (self.n,) and shape[0] > 256:
            for column in range(self.n):
                self.out[:, column][rows] = value[:, column]
        else:
            self.out[rows] = value
