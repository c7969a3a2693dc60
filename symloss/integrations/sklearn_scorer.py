"""A loss as a scikit-learn scorer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from symloss.errors import SymlossError
from symloss.integrations.scoring import score
from symloss.optional import require


class NoDecisionsError(SymlossError, AttributeError):
    """The scorer was asked for a function of hard decisions, which it does not have."""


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

    def get_metadata_routing(self) -> Any:
        """Ask for the weights, where scikit-learn routes them."""
        routing = require("sklearn.utils.metadata_routing", "sklearn")
        request = routing.MetadataRequest(owner=type(self).__name__)
        request.score.add_request(param="sample_weight", alias=True)
        return request

    def _accept_sample_weight(self) -> bool:
        # A search with several metrics asks this of each, whoever made it.
        return True

    @property
    def _score_func(self) -> Any:
        # Only a search for a threshold takes a scorer apart, to call it on hard decisions.
        raise NoDecisionsError(
            "A proper loss scores probabilities, and a threshold does not change them. To tune "
            'one, score the decisions, as with scoring="balanced_accuracy" or make_scorer(cost).'
        )
