"""A progress bar for loops that turn out to be slow."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sized
from time import monotonic
from typing import TypeVar

QUIET_SECONDS = 2.0
"""How long a loop runs before its bar appears."""

T = TypeVar("T")


def tracked(items: Iterable[T], description: str) -> Iterator[T]:
    """Yield ``items``, with a bar on standard error once that has taken a while."""
    total = len(items) if isinstance(items, Sized) else None
    remaining, start = iter(items), monotonic()
    for done, item in enumerate(remaining, 1):
        yield item
        if monotonic() - start >= QUIET_SECONDS:
            from tqdm import tqdm

            yield from tqdm(remaining, description, total, leave=False, initial=done)
            return
