"""A loss, through a sigmoid or softmax, as an objective for XGBoost and LightGBM."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from symloss.errors import SymlossError
from symloss.integrations.labels import MISSING, as_outcomes, columns_of, default_labels, distinct
from symloss.integrations.rows import as_numbers, checked_weights

# With a Hessian of 0 XGBoost silently learns nothing. Its own objectives use this floor.
_LEAST_HESSIAN = 1e-16


@dataclass(frozen=True)
class Objective:
    """Gradients, and expected Hessians, which unlike the true ones are never negative."""

    response: Callable[..., np.ndarray]
    """``p * (H v)`` as a function of (p, v), where H is the Hessian of the homogeneous risk."""
    n: int | None

    __name__ = "symloss"

    def __call__(self, first: Any, second: Any, sample_weight: Any = None) -> tuple[Any, Any]:
        """Take ``(scores, data)`` from ``train``, or ``(y, scores, weights)`` from an estimator."""
        y, scores = first, second
        if hasattr(second, "get_label"):
            y, scores, sample_weight = second.get_label(), first, second.get_weight()
        p = self.probabilities(scores)
        rows, n = p.shape
        columns = _known_columns(as_outcomes(y), None, n)
        if columns.shape != (rows,):
            raise SymlossError(f"There are {len(columns)} labels for {rows} rows of scores.")
        units = np.eye(n)
        gradient = self.response(p, units[columns])
        if np.ndim(scores) == 1 or np.shape(scores)[1] == 1:
            gradient, hessian = gradient[:, 1], -p[:, 1] * self.response(p, units[1])[:, 1]
        else:
            diagonal = np.stack([self.response(p, units[k], k) for k in range(n)], axis=-1)
            hessian = -self._softmax_factor(n) * p * diagonal
        hessian = np.maximum(hessian, _LEAST_HESSIAN)
        if sample_weight is None or len(sample_weight) == 0:  # XGBoost's "none" is empty.
            return gradient, hessian
        weights = checked_weights(as_numbers(sample_weight, "sample_weight"))
        return (gradient.T * weights).T, (hessian.T * weights).T

    def probabilities(self, raw: Any) -> np.ndarray:
        """Return one distribution a row. A lone score is the log odds of label 1."""
        scores = as_numbers(raw, "raw").astype(float)
        scores = scores.reshape(len(scores), -1)
        if scores.shape[1] == 1:
            scores = np.hstack([np.zeros_like(scores), scores])
        if self.n not in (None, scores.shape[1]):
            raise SymlossError(f"The loss has {self.n} classes, and the scores {scores.shape[1]}.")
        odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
        return odds / odds.sum(axis=-1, keepdims=True)

    def start_score(self, y: Any, sample_weight: Any = None) -> float | np.ndarray:
        """Return the best constant score: the log odds for two classes, else one score a class."""
        outcomes = as_outcomes(y).reshape(-1)
        found = distinct(outcomes)
        numeric = outcomes.dtype.kind in "biuf"
        n = self.n or max(2, int(max(found, default=0)) + 1 if numeric else len(found))
        columns = _known_columns(outcomes, default_labels(outcomes, n), n)
        if sample_weight is not None:
            sample_weight = checked_weights(as_numbers(sample_weight, "sample_weight"))
        counts = np.bincount(columns, sample_weight, n)
        if not counts.all():
            raise SymlossError(f"Class {counts.argmin()} never occurs, so its score would be -inf.")
        scores = np.log(counts / counts.sum())
        return float(scores[1] - scores[0]) if n == 2 else scores

    def _softmax_factor(self, n: int) -> float:
        """Return the factor by which the library's own softmax objective scales its Hessian."""
        raise NotImplementedError


class XGBoostObjective(Objective):
    """For ``xgboost.train(obj=...)`` and ``XGBClassifier(objective=...)``."""

    def _softmax_factor(self, n: int) -> float:
        return 2


class LightGBMObjective(Objective):
    """For ``lightgbm.train({"objective": ...})`` and ``LGBMClassifier(objective=...)``."""

    def _softmax_factor(self, n: int) -> float:
        return n / (n - 1)


def _known_columns(outcomes: np.ndarray, labels: Sequence[Any] | None, n: int) -> np.ndarray:
    if labels is None and outcomes.dtype.kind not in "biuf":
        raise SymlossError(f"A booster's labels are the numbers 0 to {n - 1}.")
    columns = columns_of(outcomes, labels, n)
    if (columns == MISSING).any():
        raise SymlossError(f"The label in row {columns.argmin()} is missing. Drop the row.")
    return columns
