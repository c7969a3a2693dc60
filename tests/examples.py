"""One list of losses, which every law runs over. Each is made when a test first asks for it."""

from functools import cache

import symloss as sl

CLASSES = 3

BASIC = {
    "log": sl.log_loss,
    "brier": sl.brier,
    "spherical": sl.spherical,
    "zero-one": sl.zero_one,
    "constant": sl.constant,
    "boosting": sl.boosting,
    "ranked": sl.ranked_probability,
    "pseudospherical": lambda: sl.pseudospherical(3),
    "tsallis 1/2": lambda: sl.tsallis("1/2"),
    "tsallis 71/13": lambda: sl.tsallis("71/13"),
    "concave norm": lambda: sl.concave_norm(0.75),
    "cobb-douglas": lambda: sl.cobb_douglas([1, 2, 3]),
    "norm loss": lambda: sl.norm_loss(3),
    "beta": lambda: sl.beta_family(2, 2),
    "renyi": lambda: sl.from_risk("2 log(sum(sqrt(p)))"),
    "sine": lambda: sl.from_risk("sum(sin(pi p))"),
    "weighted entropy": lambda: sl.from_risk("-sum(w_i p_i log p_i)").subs(w=[1, 2, 4]),
    "ranked log": lambda: sl.from_risk("-sum((1 - cumsum(p)) log(1 - cumsum(p)))"),
    "chain": lambda: sl.from_risk("sqrt(p1 p2) + sqrt(p2 p3)"),
    "kinked": lambda: sl.from_risk("min(p1, p2) + 2 p1 p2"),
    "capped": lambda: sl.from_risk("min(1 - sum(p^2), 1/2)"),
    "weight": lambda: sl.from_weight("1/sqrt(p (1 - p))"),
    "set": lambda: sl.from_set("sum(exp(-x)) <= 1"),
    "norm": lambda: sl.from_norm("norm(x, 2)"),
    "matrix": lambda: sl.from_matrix([[0, 1, 2], [2, 0, 1], [1, 2, 0], [0.8, 0.8, 0.8]]),
    "loss": lambda: sl.from_loss("-p_y/norm(p, 2) + 1"),
}

OPERATIONS = {
    "antipolar": lambda loss: loss.antipolar(),
    "normalised": lambda loss: loss.normalised(),
    "shifted": lambda loss: loss.shifted(["1/2", "1/3", "1/6"]),
    "sum": lambda loss: loss + 2 * sl.spherical(),
    "m-sum": lambda loss: sl.m_sum("sqrt(p1 p2)", [loss, sl.log_loss()]),
    "dual m-sum": lambda loss: sl.dual_m_sum("sqrt(p1 p2)", [loss, sl.cobb_douglas([1, 1, 2])]),
}

CHAINS = [
    *(("brier", operation) for operation in OPERATIONS),
    *((name, "antipolar") for name in ("log", "zero-one", "sine", "ranked", "beta")),
    ("log", "shifted", "antipolar"),
    ("log", "antipolar", "normalised"),
    ("brier", "antipolar", "shifted"),
    ("brier", "m-sum", "normalised"),
    ("brier", "m-sum", "m-sum"),
    ("brier", "m-sum", "antipolar"),
    ("spherical", "antipolar", "m-sum"),
    ("weighted entropy", "normalised", "sum"),
    ("cobb-douglas", "dual m-sum", "antipolar"),
]

NAMES = [*BASIC, *(" > ".join(chain) for chain in CHAINS)]


@cache
def example(name):
    start, _, operation = name.rpartition(" > ")
    return OPERATIONS[operation](example(start)) if start else BASIC[name]()


def classes(loss):
    return loss.n or CLASSES
