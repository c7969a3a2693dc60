"""A loss, through a sigmoid or softmax, as an objective for XGBoost and LightGBM."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from symloss.errors import SymlossError
from symloss.integrations.labels import MISSING, as_outcomes, columns_of, default_labels, distinct
from symloss.integrations.rows import as_numbers, checked_weights

# With a Hessian of 0 XGBoost silently learns nothing. Its own objectives use this floor.
_LEAST_HESSIAN = 1e-16
# A softmax is never 0 but by underflow, and there an unbounded loss would have no gradient.
_LEAST_PROBABILITY = 1e-90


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
        p = np.maximum(self.probabilities(scores), _LEAST_PROBABILITY)
        rows, n = p.shape
        outcomes = as_outcomes(y)
        if outcomes.shape != (rows,):
            raise SymlossError(
                f"The labels have shape {outcomes.shape}, for {rows} rows of scores."
            )
        columns = _class_numbers(outcomes, n)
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
        weights = _known_weights(sample_weight, rows)
        return (gradient.T * weights).T, (hessian.T * weights).T

    def probabilities(self, raw: Any) -> np.ndarray:
        """Return one distribution a row. A lone score is the log odds of label 1."""
        scores = as_numbers(raw, "raw").astype(float)
        scores = scores.reshape(-1, 1) if scores.ndim < 2 else scores
        if scores.ndim > 2 or not scores.shape[1]:
            raise SymlossError(f"The scores have shape {scores.shape}, not (rows,) or (rows, n).")
        if scores.shape[1] == 1:
            scores = np.hstack([np.zeros_like(scores), scores])
        if self.n not in (None, scores.shape[1]):
            raise SymlossError(f"The loss has {self.n} classes, and the scores {scores.shape[1]}.")
        scores = np.nan_to_num(scores, nan=np.nan, posinf=1e300, neginf=-1e300)
        odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
        return odds / odds.sum(axis=-1, keepdims=True)

    def start_score(self, y: Any, sample_weight: Any = None) -> float | np.ndarray:
        """Return the best constant score: the log odds for two classes, else one score a class."""
        outcomes = as_outcomes(y).reshape(-1)
        n = self.n or max(2, len(distinct(outcomes)))
        if labels := default_labels(outcomes, n):
            columns = columns_of(outcomes, labels, n)
            outcomes = np.where(columns == MISSING, np.nan, columns)
        columns = _class_numbers(outcomes, n)
        if sample_weight is not None:
            sample_weight = _known_weights(sample_weight, len(columns))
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


def _class_numbers(outcomes: np.ndarray, n: int) -> np.ndarray:
    is_class = np.isin(outcomes, np.arange(n))
    if not is_class.all():
        row = int(is_class.argmin())
        raise SymlossError(
            f"The label in row {row} is {outcomes.item(row)!r}. A booster's labels are the "
            f"numbers of its {n} classes, from 0, and none may be missing."
        )
    return outcomes.astype(np.intp)


def _known_weights(sample_weight: Any, rows: int) -> np.ndarray:
    weights = as_numbers(sample_weight, "sample_weight")
    if weights.shape != (rows,):
        raise SymlossError(f"sample_weight has shape {weights.shape}, for {rows} rows.")
    if np.isnan(weights).any():
        raise SymlossError(f"The weight of row {np.isnan(weights).argmax()} is missing.")
    return checked_weights(weights)
