"""Vovk's Aggregating Algorithm, with the antipolar as its substitution function."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from math import inf, log
from typing import Any

import numpy as np

from symloss.errors import SymlossError
from symloss.progress import tracked

BLOCK_ENTRIES = 1 << 17
"""About how many of the experts' probabilities are worked on at once."""

_ROUNDING = 8 * np.finfo(float).eps
_NEGLIGIBLE_LOG = 800

ArrayFunction = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, eq=False)
class Aggregation:
    """What the algorithm did in each round, and how it fared against the experts."""

    predictions: np.ndarray = field(repr=False)
    """One distribution a round; or one probability of label 1, if the forecasts were lone."""
    weights: np.ndarray = field(repr=False)
    """Rounds by experts: the weights from which each prediction was made."""
    losses: np.ndarray = field(repr=False)
    """The algorithm's loss in each round."""
    expert_losses: np.ndarray = field(repr=False)
    """Each expert's total loss."""
    eta: float
    regret: float
    """The algorithm's total loss, less the best expert's; -inf if every expert's is infinite."""
    regret_bound: float
    """``log(experts)/eta``, which the regret never passes, whatever the outcomes."""


def checked_game(forecasts: Any, outcomes: Any) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the forecasts and outcomes as arrays, and the number of classes."""
    try:
        forecasts, outcomes = np.asarray(forecasts), np.asarray(outcomes)
        if forecasts.dtype.kind not in "biuf":
            forecasts = forecasts.astype(
                float, casting="unsafe" if forecasts.dtype == object else "safe"
            )
    except (TypeError, ValueError):
        raise SymlossError(
            "Give the forecasts and outcomes as regular arrays of numbers."
        ) from None
    if forecasts.ndim not in (2, 3) or 0 in forecasts.shape[1:] or forecasts.shape[2:] == (1,):
        raise SymlossError(
            f"The forecasts have shape {forecasts.shape}. Give (rounds, experts, classes), or "
            "(rounds, experts) for the probabilities of label 1 out of two."
        )
    if outcomes.shape != forecasts.shape[:1]:
        raise SymlossError(
            f"There are {len(forecasts)} rounds of forecasts, but the outcomes have shape "
            f"{outcomes.shape}. Give one label a round."
        )
    n = forecasts.shape[2] if forecasts.ndim == 3 else 2
    numeric = outcomes.dtype.kind in "biuf"
    wrong = np.flatnonzero(~np.isin(outcomes, range(n))) if numeric else range(len(outcomes))
    if len(wrong):
        raise SymlossError(
            f"Round {wrong[0]} has the outcome {outcomes[wrong[0]]}. Give labels from 0 to {n - 1}."
        )
    return forecasts, outcomes.astype(np.intp, copy=False), n


def learning_rate(eta: float | None, constant: float) -> float:
    """Return the rate to use: ``eta``, or by default the mixability ``constant``."""
    if constant == 0:
        raise SymlossError(
            "This loss is not mixable, so no learning rate bounds the regret by a constant. "
            "Use one that is, such as the log, Brier or spherical loss."
        )
    if eta is None:
        if constant == inf:
            raise SymlossError("This loss ignores the report, so every eta will do. Pass one.")
        return constant
    if not 0 < eta < inf:
        raise SymlossError(f"eta is {eta}. Give a positive number, or leave it out.")
    if eta > constant * (1 + _ROUNDING):
        raise SymlossError(
            f"eta is {eta}, above this loss's mixability constant, {constant}, so the regret bound "
            "would not hold. Give a smaller one, or leave it out."
        )
    return eta


def aggregate(
    loss: ArrayFunction,
    antipolar_loss: ArrayFunction,
    forecasts: np.ndarray,
    outcomes: np.ndarray,
    eta: float,
    lift: float = 0,
) -> Aggregation:
    """Run the algorithm on a checked game. ``antipolar_loss`` is that of ``loss + lift``.

    The weights depend only on the experts' losses, so a block of rounds is worked out at once.
    """
    rounds, experts, *classes = forecasts.shape
    predictions, weights = np.empty((rounds, *classes)), np.empty((rounds, experts))
    losses, ledger = np.empty(rounds), _Ledger(experts)
    length = max(BLOCK_ENTRIES // (experts * (classes[0] if classes else 2)), 1)
    for start in tracked(range(0, rounds, length), "Aggregating"):
        block = slice(start, start + length)
        partial = loss(_distributions(forecasts[block], start))
        each, labels = np.arange(len(partial)), outcomes[block]
        logs = ledger.log_weights(partial[each, :, labels], eta)
        reports = _substituted(antipolar_loss, _mixed(partial, logs, eta) + lift, eta)
        predictions[block] = reports if classes else reports[:, 1]
        weights[block], losses[block] = np.exp(logs), loss(reports)[each, labels]
    best = ledger.totals.min()
    regret = -inf if best == inf else float(losses.sum() - best)
    return Aggregation(predictions, weights, losses, ledger.totals, eta, regret, log(experts) / eta)


class _Ledger:
    """The experts' losses so far. Infinite ones are counted apart, so that a leader remains."""

    def __init__(self, experts: int) -> None:
        self.totals, self.behind = np.zeros(experts), np.zeros(experts)
        self.failures = np.zeros(experts, dtype=int)

    def log_weights(self, losses: np.ndarray, eta: float) -> np.ndarray:
        """Enter a block of rounds, and return the logarithms of the weights before each."""
        self.totals += losses.sum(axis=0)
        failed = np.isinf(losses)
        failures = np.vstack([self.failures, failed]).cumsum(axis=0)
        # Only differences matter, and small numbers keep their digits over a long run.
        finite = np.where(failed, 0, losses)
        behind = np.vstack([self.behind, finite - finite.mean(axis=1, keepdims=True)]).cumsum(
            axis=0
        )
        alive = failures == failures.min(axis=1, keepdims=True)
        self.failures, self.behind = failures[-1], behind[-1] - behind[-1, alive[-1]].min()
        logs = np.where(alive[:-1], -eta * behind[:-1], -inf)
        logs -= logs.max(axis=1, keepdims=True)
        return logs - np.log(np.exp(logs).sum(axis=1, keepdims=True))


def _distributions(forecasts: np.ndarray, first_round: int) -> np.ndarray:
    rows = forecasts.astype(float, copy=False)
    rows = rows if rows.ndim == 3 else np.stack([1 - rows, rows], axis=-1)
    totals = rows.sum(axis=-1)
    valid = (rows >= 0).all(axis=-1) & (totals > 0) & (totals < inf)
    if not valid.all():
        k, expert = np.argwhere(~valid)[0]
        raise SymlossError(
            f"In round {first_round + k}, expert {expert} forecasts {forecasts[k, expert]}. "
            "Give probabilities between 0 and 1."
        )
    return rows


def _mixed(partial: np.ndarray, logs: np.ndarray, eta: float) -> np.ndarray:
    """Return, for each outcome, ``-log(sum of weight * exp(-eta * loss))/eta``."""
    exponents = logs[..., None] - eta * partial
    top = np.nan_to_num(exponents.max(axis=1), neginf=0)
    with np.errstate(divide="ignore"):
        return -(top + np.log(np.exp(exponents - top[:, None]).sum(axis=1))) / eta


def _substituted(antipolar_loss: ArrayFunction, mixed: np.ndarray, eta: float) -> np.ndarray:
    """Return reports whose losses are at most ``mixed``."""
    # Rounding a mixed loss down to 0 would rule out an outcome that an expert allows.
    mixed = np.maximum(mixed, 0) + _ROUNDING / eta
    finite = np.where(np.isinf(mixed), 0, mixed).max(axis=1, keepdims=True)
    reports = antipolar_loss(np.minimum(mixed, finite + _NEGLIGIBLE_LOG / eta)).clip(0)
    return reports / reports.sum(axis=1, keepdims=True)
