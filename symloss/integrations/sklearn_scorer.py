"""A loss as a scikit-learn scorer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from symloss.errors import SymlossError
from symloss.integrations.scoring import score


@dataclass(frozen=True)
class Scorer:
    """Minus the mean loss, since scikit-learn takes higher to be better.

    The labels come from the fitted estimator, so a fold need not hold every class.
    """

    loss: Callable[..., Any]

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        if not hasattr(estimator, "predict_proba"):
            raise SymlossError(f"{type(estimator).__name__} has no predict_proba to score.")
        forecasts = estimator.predict_proba(X)
        return -score(self.loss, y, forecasts, estimator.classes_, sample_weight, "mean", False)
