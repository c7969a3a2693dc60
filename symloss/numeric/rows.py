"""Records whose fields all have one row a problem, so that finished problems can be dropped."""

from __future__ import annotations

from typing import Any, Self

import numpy as np


def _picked(field: Any, rows: Any) -> Any:
    # Numpy takes short rows several times faster than it indexes them.
    is_plain = isinstance(field, np.ndarray) and isinstance(rows, np.ndarray)
    return field.take(rows, axis=0) if is_plain else field[rows]


class Rows:
    """A base for dataclasses of arrays, or of other such records, that share their first axis."""

    def __getitem__(self, rows: Any) -> Self:
        """Return the record of these rows alone."""
        if getattr(rows, "dtype", None) == np.dtype(bool):
            rows = np.flatnonzero(rows)
        return type(self)(**{name: _picked(field, rows) for name, field in vars(self).items()})

    def __setitem__(self, rows: Any, other: Self) -> None:
        for name, field in vars(self).items():
            field[rows] = getattr(other, name)
