"""Computer algebra for loss functions: exact losses, antipolars and surrogate regret bounds."""

from symloss.api.formula import Formula
from symloss.api.loss import Loss
from symloss.api.making import dual_m_sum, from_risk, m_sum
from symloss.api.regret.bounds import RegretBound
from symloss.api.regret.link import Link
from symloss.api.regret.losses import Surrogate, Target
from symloss.api.regret.questions import best_link, regret_bound
from symloss.api.regret.smooth import margin_bound
from symloss.api.sources import from_loss, from_matrix, from_norm, from_set, from_weight
from symloss.api.tables import latex_table
from symloss.catalogue import links, margins, surrogates, targets
from symloss.catalogue.losses import (
    beta_family,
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
    "Link",
    "Loss",
    "MissingExtraError",
    "NotConcaveError",
    "RegretBound",
    "Surrogate",
    "SymlossError",
    "Target",
    "best_link",
    "beta_family",
    "boosting",
    "brier",
    "cobb_douglas",
    "concave_norm",
    "constant",
    "dual_m_sum",
    "from_loss",
    "from_matrix",
    "from_norm",
    "from_risk",
    "from_set",
    "from_weight",
    "latex_table",
    "links",
    "log_loss",
    "m_sum",
    "margin_bound",
    "margins",
    "norm_loss",
    "pseudospherical",
    "ranked_probability",
    "regret_bound",
    "spherical",
    "surrogates",
    "targets",
    "tsallis",
    "zero_one",
]
