"""Check what an exported function is given."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from symloss.errors import SymlossError

_RULES = {
    "simplex": "Entries must be finite and non-negative, and not all zero.",
    "orthant": "Entries must be finite and non-negative.",
    "scores": "Scores must be finite, or -inf to mask a class, and not all masked.",
    "unit": "It must lie between 0 and 1.",
}


class Signature(NamedTuple):
    """What an exported function takes and gives."""

    name: str
    letters: tuple[str, ...]
    domains: tuple[str, ...]
    per_class: bool
    n: int | None
    least_n: int
    has_solver: bool
    has_scans: bool
    last_stages: tuple[str, ...]
    parameters: tuple[str, ...] = ()
    vector_parameters: tuple[str, ...] = ()
    condition: str = ""


def real_array(value: Any, name: str) -> np.ndarray:
    """Return ``value`` as an array of real numbers, without copying one that is."""
    try:
        array = np.asarray(value)
        if array.dtype.kind == "O":
            array = array.astype(float)
    except (TypeError, ValueError, OverflowError, RuntimeError):
        raise SymlossError(f"{name} must hold numbers, in rows of equal length.") from None
    if array.dtype.kind not in "fiub":
        raise SymlossError(f"{name} must hold real numbers, not {array.dtype}.")
    return array


def layout(signature: Signature, arrays: list[Any], labels: Any) -> tuple[tuple[int, ...], int]:
    """Return the shape of the leading axes, and the number of classes."""
    n, leading = signature.n, []
    for letter, domain, array in zip(signature.letters, signature.domains, arrays, strict=True):
        shape = tuple(array.shape)
        if domain != "unit":
            if not shape or shape[-1] < signature.least_n or shape[-1] != (n or shape[-1]):
                raise SymlossError(
                    f"{letter} has shape {shape}, but its last axis must hold the classes, of "
                    f"which there are {n or f'at least {signature.least_n}'}."
                )
            shape, n = shape[:-1], shape[-1]
        leading.append(shape)
    if labels is not None:
        leading.append(tuple(labels.shape))
    try:
        return leading[0] if len(set(leading)) == 1 else np.broadcast_shapes(*leading), n or 2
    except ValueError:
        shapes = zip((*signature.letters, "y"), leading, strict=False)
        listed = ", ".join(f"{letter} has {shape}" for letter, shape in shapes)
        raise SymlossError(f"The shapes before the axis of classes differ: {listed}.") from None


def check_parameter_shapes(signature: Signature, parameters: list[Any], n: int) -> None:
    for name, value in zip(signature.parameters, parameters, strict=True):
        is_vector = name in signature.vector_parameters
        if tuple(value.shape) != ((n,) if is_vector else ()):
            wanted = f"{n} numbers, one a class" if is_vector else "one number"
            raise SymlossError(f"{name} must be {wanted}, but has shape {tuple(value.shape)}.")


def refuse_parameters(signature: Signature, parameters: list[Any]) -> None:
    pairs = zip(signature.parameters, parameters, strict=True)
    listed = ", ".join(f"{name} = {value.tolist()}" for name, value in pairs)
    rule = f" and satisfy {signature.condition}" if signature.condition else ""
    raise SymlossError(f"The parameters must be finite{rule}, but {listed or 'n does not'}.")


def is_valid(xp: Any, domain: str, rows: Any) -> Any:
    """Say which rows lie in ``domain``."""
    low, high = xp.min(rows, axis=-1, keepdims=True), xp.max(rows, axis=-1, keepdims=True)
    if domain == "scores":
        return xp.isfinite(high)
    valid = (low >= 0) & (high <= 1 if domain == "unit" else high < math.inf)
    return valid & (high > 0) if domain == "simplex" else valid


def check_rows(signature: Signature, blocks: list[Any], rows: Any, shape: tuple[int, ...]) -> None:
    """Refuse the first invalid row. ``rows`` numbers them, counting through ``shape``."""
    for letter, domain, block in zip(signature.letters, signature.domains, blocks, strict=True):
        valid = is_valid(np, domain, block)
        if not valid.all():
            first = int(valid.argmin())
            shown = block[first, 0] if domain == "unit" else block[first]
            text = np.array2string(np.asarray(shown), threshold=12, separator=", ")
            raise SymlossError(f"{_place(letter, rows[first], shape)} is {text}. {_RULES[domain]}")


def is_label(labels: Any, n: int) -> Any:
    return (labels >= 0) & (labels < n) & (labels % 1 == 0)


def checked_labels(labels: np.ndarray, n: int, start: int, shape: tuple[int, ...]) -> np.ndarray:
    """Return a column of labels as integers. Its first row is number ``start``."""
    if labels.dtype.kind == "f" or labels.min() < 0 or labels.max() >= n:
        valid = is_label(labels.astype(float), n)
        if not valid.all():
            first = int(valid.argmin())
            raise SymlossError(
                f"{_place('y', start + first, shape)} is {labels[first, 0]}. Labels are whole "
                f"numbers from 0 to {n - 1}."
            )
    return labels.astype(np.intp, copy=False)


def _place(letter: str, row: int, shape: tuple[int, ...]) -> str:
    where = tuple(map(int, np.unravel_index(row, shape))) if shape else ()
    return f"In {letter}, row {where[0] if len(where) == 1 else where}" if where else letter
