"""Time exported functions beside hand-written numpy and jax, on losses outside the catalogue.

python -m tests.benchmarks.exports [speed] [small] [memory] [training]
"""

import sys
import tracemalloc
from importlib.util import find_spec
from statistics import geometric_mean

import numpy as np

import symloss as sl
from tests.benchmarks.timing import best_time, print_table, processor

ENTRIES = 3_000_000
CLASSES = (2, 5, 20, 100, 1000)


def total(v):
    return v.sum(-1)[..., None]


def cubic(xp, p):
    square = p * p
    return 1 - 3 * square + 2 * total(square * p)


def power(xp, p):
    lower = p**-0.3
    return 0.7 * lower + 0.3 * total(lower * p) - 1


def log_and_square(xp, p):
    return total(p * p) - xp.log(p) - 2 * p + 1


def root_of_product(xp, p):
    logs, squares = xp.log(p), total(p * p)
    ratio = xp.sqrt((squares - 1) / total(p * logs))
    return (1 + squares - 2 * p) / (2 * ratio) - ratio / 2 * logs


def renyi(xp, p):
    roots = xp.sqrt(p)
    size = total(roots)
    return 2 * xp.log(size) - 1 + 1 / (size * roots)


def rational(xp, p):
    share = 1 / (1 + p)
    return share * share + total((p * share) ** 2) - 0.5


# Each has its text, its loss written by hand, and its risk for jax to differentiate.
LOSSES = {
    "1 - sum(p^3)": (cubic, lambda xp, p: 1 - (p**3).sum()),
    "sum(p^0.7) - 1": (power, lambda xp, p: (p**0.7).sum() - 1),
    "1 - sum(p^2 + p*log(p))": (log_and_square, lambda xp, p: 1 - (p * p + p * xp.log(p)).sum()),
    "sqrt(-sum(p*log(p))*(1 - sum(p^2)))": (
        root_of_product,
        lambda xp, p: xp.sqrt((p * xp.log(p)).sum() * ((p * p).sum() - 1)),
    ),
    "2*log(sum(sqrt(p)))": (renyi, lambda xp, p: 2 * xp.log(xp.sqrt(p).sum())),
    "sum(p/(1 + p)) - 1/2": (rational, lambda xp, p: (p / (1 + p)).sum() - 0.5),
}


def points(n, entries=ENTRIES):
    return np.random.default_rng(0).dirichlet(np.ones(n), entries // n)


def least_times(functions, rounds=7):
    """Time the functions in turn, so that a busy machine slows them all alike."""
    times = [[best_time(function, 2) for function in functions] for _ in range(rounds)]
    return [1000 * min(column) for column in zip(*times, strict=True)]


def load_jax():
    import jax

    jax.config.update("jax_enable_x64", True)
    return jax


def speed():
    jax, rows = load_jax(), []
    for text, (by_hand, risk) in LOSSES.items():
        loss = sl.from_risk(text)
        exports = loss.to_numpy(), loss.to_numba()
        gradient = jax.grad(lambda x, risk=risk: x.sum() * risk(jax.numpy, x / x.sum()))
        for n in CLASSES:
            times = time_one(points(n), by_hand, jax.jit(jax.vmap(gradient)), exports, jax)
            _, hand, traced, plain, compiled = times
            peer = min(hand, traced)
            rows.append((text, n, *times, hand / plain, peer / plain, peer / compiled))
    means = [geometric_mean(column) for column in list(zip(*rows, strict=True))[2:]]
    header = ("risk", "n", "copy ms", "by hand", "jax", "to_numpy", "to_numba")
    ratios = ("hand/numpy", "peer/numpy", "peer/numba")
    print_table((*header, *ratios), [*rows, ("geometric mean", "", *means)])


def time_one(p, by_hand, traced, exports, jax):
    on_device = jax.numpy.asarray(p)
    for export in exports:
        np.testing.assert_allclose(export(p), by_hand(np, p), rtol=1e-6, atol=1e-9)
    return least_times(
        [
            p.copy,
            lambda: by_hand(np, p / total(p)),
            lambda: traced(on_device).block_until_ready(),
            *(lambda export=export: export(p) for export in exports),
        ],
        rounds=3,
    )


def small():
    p, y, rows = points(3, 30), np.arange(10) % 3, []
    for text, (by_hand, _) in LOSSES.items():
        f = sl.from_risk(text).to_numpy()
        calls = (lambda g=by_hand: g(np, p / total(p)), lambda f=f: f(p), lambda f=f: f(p, y))
        rows.append((text, *(1e6 * best_time(call, 300) for call in calls)))
    print_table(("ten rows", "by hand, us", "f(P)", "f(P, y)"), rows)


def memory():
    f, rows = sl.from_risk("1 - sum(p^2 + p*log(p))").to_numpy(), []
    for entries in (ENTRIES, 10 * ENTRIES):
        p = points(10, entries)
        tracemalloc.start()
        size = f(p).nbytes
        rows.append((entries, (tracemalloc.get_traced_memory()[1] - size) / 1e6))
        tracemalloc.stop()
    print_table(("entries", "MB beyond the output"), rows)


def training():
    """Time the mean observed loss of float32 logits, forward and backward."""
    rows = []
    for text, (by_hand, _) in list(LOSSES.items())[1::2]:
        for n in (10, 1000):
            generator = np.random.default_rng(0)
            logits = generator.normal(size=(500_000 // n, n)).astype(np.float32)
            case = sl.from_risk(text), by_hand, logits, generator.integers(n, size=len(logits))
            rows.append((text, n, *least_times(torch_steps(*case) + jax_steps(*case), rounds=3)))
    print_table(("risk", "n", "torch by hand, ms", "to_torch", "jax by hand", "to_jax"), rows)


def torch_steps(loss, by_hand, logits, y):
    import torch

    logits, y = torch.tensor(logits, requires_grad=True), torch.tensor(y)
    functions = (lambda p, y: by_hand(torch, p).gather(1, y[:, None]), loss.to_torch())
    return [lambda f=f: f(logits.softmax(-1), y).mean().backward() for f in functions]


def jax_steps(loss, by_hand, logits, y):
    jax = load_jax()
    xp = jax.numpy
    logits, y = xp.asarray(logits), xp.asarray(y)
    functions = (lambda p, y: xp.take_along_axis(by_hand(xp, p), y[:, None], 1), loss.to_jax())
    steps = [
        jax.value_and_grad(lambda z, y, f=f: f(jax.nn.softmax(z), y).mean()) for f in functions
    ]
    return [
        lambda step=step: jax.block_until_ready(step(logits, y)) for step in map(jax.jit, steps)
    ]


if __name__ == "__main__":
    if not all(map(find_spec, ("jax", "numba", "torch"))):
        sys.exit('This needs the extras: pip install ".[jax,numba,torch]"')
    print(processor(), end="\n\n")
    for part in (speed, small, memory, training):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
