"""Computer algebra for loss functions: exact losses, antipolars and surrogate regret bounds."""

from symloss.api.formula import Formula
from symloss.api.loss import Loss
from symloss.api.making import dual_m_sum, from_risk, m_sum
from symloss.catalogue.losses import (
    boosting,
    brier,
    cobb_douglas,
    concave_norm,
    constant,
    log_loss,
    norm_loss,
    pseudospherical,
    ranked_probability,
    spherical,
    tsallis,
    zero_one,
)
from symloss.errors import ImproperLossError, MissingExtraError, NotConcaveError, SymlossError

__all__ = [
    "Formula",
    "ImproperLossError",
    "Loss",
    "MissingExtraError",
    "NotConcaveError",
    "SymlossError",
    "boosting",
    "brier",
    "cobb_douglas",
    "concave_norm",
    "constant",
    "dual_m_sum",
    "from_risk",
    "log_loss",
    "m_sum",
    "norm_loss",
    "pseudospherical",
    "ranked_probability",
    "spherical",
    "tsallis",
    "zero_one",
]
