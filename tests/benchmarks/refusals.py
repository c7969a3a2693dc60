"""Processor time to refuse input just past, and far past, each limit that the manual states.

An argument keeps the cases whose names hold it.
"""

import sys
import time
from functools import partial

import numpy as np
import sympy

import symloss as sl
from symloss import links, surrogates, targets
from tests.benchmarks.timing import print_table, processor
from tests.caches import forget


def joined(pattern, count, between=" + "):
    return between.join(pattern.format(k=k, next=k + 1) for k in range(1, count + 1))


def risk(source, **options):
    return partial(sl.from_risk, source, **options)


def weight(source):
    return partial(sl.from_weight, source)


def norm(source, n, **options):
    return partial(sl.from_norm, source, n=n, **options)


def member(holder, name):
    return partial(getattr, holder, name)


def vertices(holder):
    return member(holder, "vertices")


def after_a_long_sum(fault):
    return risk(f"{joined('sqrt({k}+p1)', 6000, '+')}+{fault}")


def doubling(parts):
    definitions = joined("A{k} = sqrt(A{next}) + log(1 + A{next})", parts, ", ")
    return risk(f"A1 where {definitions}, A{parts + 1} = p1")


def neighbours(terms):
    summand = joined("sqrt({k} + p_i p_{{i+1}})", terms)
    return risk(f"sum_{{i=1}}^{{n-1}} ({summand})", n=2500)


def nested_in_sympy(depth):
    expr = sympy.Symbol("p1")
    for _ in range(depth):
        expr = sympy.log(expr, evaluate=False)
    return risk(expr)


def random_target(reports, labels, top=100):
    return sl.Target(np.random.default_rng(0).integers(0, top, (reports, labels)))


def staircase(pieces):
    """A convex function of u1, spelt by cases."""
    cases = (f"({k}*u1 - {k * (k - 1) // 2}, u1 < {k})" for k in range(pieces - 1))
    last = f"({pieces - 1}*u1 - {(pieces - 1) * (pieces - 2) // 2}, True)"
    return partial(sl.Surrogate, ["abs(u1)", f"Piecewise({', '.join(cases)}, {last})"])


def hidden_sum(terms):
    """A sum of absolute values, which has 2**terms pieces, inside a minimum that does nothing."""
    total = joined("abs(u{k})", terms)
    return partial(sl.Surrogate, ["abs(u1)", f"min({total}, {total} + abs(u1))"])


def two_sums(term, count, level):
    """A link that covers every point, because the second sum is part of the first."""
    rules = [(1, f"{joined(term, count)} >= {level}"), (2, f"{joined(term, count - 1)} < {level}")]
    return partial(sl.Link, rules)


def nested_counts(count):
    """A link that covers every point, because each switch implies one in the other sum."""
    low, high = (joined(term, count) for term in ("[u{k} > 0]", "[u{k} > 1]"))
    return partial(sl.Link, [(1, f"{low} >= {count // 2}"), (2, f"{high} < {count // 2}")])


def rises(count):
    """A link that covers every point, because a rise over two steps needs a rise over one."""
    single = joined("[u{k} < u{next}]", count)
    double = " + ".join(f"[u{k} < u{k + 2}]" for k in range(1, count))
    return partial(sl.Link, [(1, f"{single} >= {count // 3}"), (2, f"{double} < {count // 3 * 2}")])


def counting_link(n):
    """All the switches are on one coordinate, so there are no blocks."""
    count = joined("[u1 > {k} + 1/2]", n - 1)
    link = sl.Link([*((y, f"{count} <= {y - 1}") for y in range(1, n)), (n, "True")])
    return partial(sl.regret_bound, targets.ordinal(n), surrogates.absolute(n), link)


def best_link(target, surrogate):
    return lambda n: partial(sl.best_link, target(n), surrogate(n))


def embedded_link(target):
    return partial(sl.best_link, target, target.surrogate())


def hoffman_constant(n):
    bound = sl.regret_bound(targets.abstain(n), surrogates.one_vs_all(n), links.one_vs_all(n))
    return member(bound, "hoffman_constant")


def smooth_bound(loss):
    return lambda n: partial(sl.regret_bound, targets.zero_one(n), loss)


def mixability(source):
    return lambda n: member(sl.from_risk(source, n), "mixability")


# Each limit has a function from a size to the call that should be refused, and some sizes.
READING = {
    "characters": (lambda k: risk("p1+" * k + "p2"), [33_333, 10**7]),
    "terms of named parts": (doubling, [15, 50]),
    "terms of sums": (neighbours, [20, 500]),
    "brackets": (lambda k: risk("(" * k + "p1" + ")" * k), [61, 49_000]),
    "nested functions": (lambda k: risk("log " * k + "p1"), [61, 24_000]),
    "nested sympy": (nested_in_sympy, [61, 300]),
    "tower of powers": (lambda k: risk("p1^" * k + "p1"), [61, 33_000]),
    "tower of numbers": (lambda k: risk("9^" * k + "9 p1"), [2, 50]),
    "digits": (lambda k: risk("9" * k + "*p1"), [1002, 99_000]),
    "digits of an exponent": (lambda k: risk("1e" + "9" * k + "*p1"), [4, 99_000]),
    "exponent": (lambda k: risk(f"1 - sum(p^{k})"), [10_001, 10**30]),
    "exponent, by a product": (lambda k: risk("p1/" * k + "p2"), [10_003, 33_000]),
    "exponent in a condition": (lambda k: risk(f"[(p1 + a)^{k} > 1]"), [33, 10_000]),
    "after a long sum": (after_a_long_sum, ["p1^10001", "10^1001", "p1000001"]),
    "classes": (lambda n: risk("1 - sum(p^2)", n=n), [10**6 + 1, 10**30]),
    "entries of a vector": (lambda n: partial(sl.brier(), np.ones(n)), [10**6 + 1, 10**7]),
    "index values": (lambda n: risk("sum_{i=1}^{n-1} sqrt(p_i p_{i+1})", n=n), [2502, 10**6]),
    "index pairs": (lambda n: risk("sum_i sum_j sqrt(p_i + 2 p_j + p_i p_j)", n=n), [2501, 10**6]),
}
SOURCES = {
    "degree of a weight": (lambda k: weight(f"(1 + p)^{k} exp(p)"), [121, 10_000]),
    "degree of a denominator": (lambda k: weight(joined("1/({k} + p^2)", k, "*")), [9, 1400, 2000]),
    "degree of a beta weight": (lambda k: partial(sl.beta_family, k, "1/3"), [122, 9000]),
    "kinks of a weight": (lambda k: weight(joined("abs(p-{k}/9000)", k, "+")), [64, 1100, 5000]),
    "waves of a weight": (lambda k: weight(f"abs(sin({k} p))"), [205, 10**6]),
    "scale of a set": (lambda k: partial(sl.from_set, f"sum(x) >= 10^{k}"), [290, 999]),
    "quadratic norm": (partial(norm, "sqrt(sum(x^2) + sum(x)^2)"), [31, 10**6]),
    "quadratic norm, with a parameter": (
        partial(norm, "sqrt(sum(x^2) + a sum(x)^2)", where="a > 0"),
        [5, 30],
    ),
    "polyhedral norm": (partial(norm, "sum(abs(x)) + abs(sum(x))"), [11, 31, 10**6]),
    "signed norm": (partial(norm, "norm(x, 3) + abs(sum(x))"), [4, 10**6]),
    "mixability": (mixability("2 - sum(p^2) - log(sum(exp(i*p_i)))"), [41, 1000]),
}
POLYHEDRAL = {
    "vertices, 0/1": (lambda n: vertices(targets.zero_one(n)), [13, 256]),
    "vertices, ordinal": (lambda n: vertices(targets.ordinal(n)), [100, 256]),
    "vertices, top k": (lambda nk: vertices(targets.top_k(*nk)), [(13, 2), (14, 7)]),
    "vertices, random": (lambda shape: vertices(random_target(*shape)), [(60, 10), (3, 1000)]),
    "vertices, Weston-Watkins": (lambda n: vertices(surrogates.weston_watkins(n)), [6, 20]),
    "vertices, BEP": (lambda n: vertices(surrogates.bep(n)), [100, 128]),
    "vertices, thresholds": (lambda n: vertices(surrogates.all_threshold(n)), [100, 141]),
    "vertices, absolute": (lambda n: vertices(surrogates.absolute(n)), [100, 256]),
    "vertices, top-k hinge": (lambda nk: vertices(surrogates.top_k(*nk)), [(10, 3), (11, 4)]),
    "vertices, Hoffman": (hoffman_constant, [13, 14]),
    "linear program": (lambda n: vertices(surrogates.weston_watkins(n)), [22, 100]),
    "pieces, by cases": (staircase, [65, 180, 300, 2000]),
    "pieces, of a sum": (hidden_sum, [7, 20, 100]),
    "cases of a cover, switches": (lambda k: two_sums("[u{k} > 0]", k, k // 2), [14, 15, 250]),
    "cases of a cover, kinks": (lambda k: two_sums("abs(u{k})", k, 1), [15, 16, 250]),
    "cases of a cover, nested": (nested_counts, [14, 15, 250]),
    "cases of a cover, rises": (rises, [14, 15, 250]),
    "cases of a bound": (counting_link, [16, 40, 99]),
    "best link, thresholds": (
        best_link(targets.ordinal, surrogates.all_threshold),
        [38, 40, 55, 80, 98, 99],
    ),
    "best link, absolute": (best_link(targets.ordinal, surrogates.absolute), [38, 40, 80, 99]),
    "best link, top two": (lambda n: embedded_link(targets.top_k(n, 2)), [7, 9, 11]),
    "best link, embedded": (lambda n: embedded_link(targets.ordinal(n)), [20, 30, 40]),
    "best link, random": (
        lambda shape: embedded_link(random_target(*shape)),
        [(15, 6, 3), (12, 8, 4), (25, 6, 100)],
    ),
    "coordinates": (lambda k: partial(sl.Surrogate, ["0", joined("abs(u{k})", k)]), [1001, 7000]),
    "catalogue's labels": (lambda n: partial(targets.zero_one, n), [257, 10**9]),
    "catalogue's entries": (lambda n: partial(targets.top_k, n, n // 2), [15, 256]),
    "catalogue's mentions": (lambda n: partial(links.argmax, n), [102, 256]),
}
SMOOTH = {
    "kinks of a margin loss": (
        lambda k: partial(sl.margin_bound, joined("max(0,{k}/10-v)^2", k, "+")),
        [32, 64, 1000, 4500],
    ),
    "smooth labels": (smooth_bound(sl.log_loss()), [11, 256]),
    "coupled labels": (smooth_bound(sl.spherical()), [7, 10]),
}


def timed(call):
    """Return the seconds that a call takes from cold, and how it ends."""
    forget()
    start = time.process_time()
    try:
        call()
    except sl.SymlossError as error:
        return time.process_time() - start, str(error)[:50]
    return time.process_time() - start, "answered"


def main(wanted=""):
    sl.from_risk("1 - sum(p^3)")
    rows = [
        (name, size, *timed(prepare(size)))
        for name, (prepare, sizes) in (READING | SOURCES | POLYHEDRAL | SMOOTH).items()
        for size in sizes
        if wanted in name
    ]
    print(processor())
    print_table(["limit", "size", "seconds", "end"], sorted(rows, key=lambda row: -row[2]))


if __name__ == "__main__":
    main(*sys.argv[1:])
