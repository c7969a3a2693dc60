"""Structure that lets a level be found with less work: by few steps, on few entries."""

from __future__ import annotations

from functools import lru_cache

from sympy import Add, Expr, Mul, S

from symloss.nodes import (
    INDEX,
    Aggregate,
    Binder,
    Crossing,
    Entry,
    Maximum,
    MaxOver,
    Named,
    Root,
    RunningSum,
    Share,
    Stack,
    SumOver,
    Vector,
    Within,
    contains,
    depends_on,
    derivative,
    is_vector,
    split_scalar,
    subexpressions,
    symbols_of,
    unnamed,
)
from symloss.nodes.kinks import is_clip


def water_level_of(node: MaxOver) -> tuple[Expr, Expr] | None:
    """Return z and c if this is the greatest ``(z_1 + ... + z_k - c)/k``, for z sorted downwards.

    That is the level t at which ``sum(max(z - t, 0)) = c``, and it needs no sort.
    """
    body = unnamed(node.body)
    sums = [part for part in subexpressions(body) if isinstance(part, RunningSum)]
    counts = [part for part in sums if part.body is S.One]
    if len(sums) != 2 or len(counts) != 1:
        return None
    (count,), (running,) = counts, set(sums) - set(counts)
    if running.key != count.key or running.body + running.key != 0:
        return None
    scale, top = split_scalar(body * count)
    volume = running - Add(*(scale * term for term in Add.make_args(top)))
    return None if is_vector(volume) or not volume.is_positive else (running.body, volume)


def level_of_squares(root: Crossing) -> tuple[Expr, Expr] | None:
    """Return z and c if this is the t at which ``sum(max(t + z, 0)^2) = c``: it has a formula."""
    constant, squares = root.residual.as_coeff_Add()
    scale, squares = squares.as_coeff_Mul()
    if not isinstance(squares, SumOver):
        return None
    factor, body = (
        squares.body.body if isinstance(squares.body, Named) else squares.body
    ).as_coeff_Mul()
    volume = -constant / (scale * factor)
    clip, power = body.as_base_exp()
    if not (volume > 0 and power == 2 and is_clip(clip)):
        return None
    scores = clip.args[1] - root.bound
    return None if depends_on(scores, root.bound) else (scores, volume)


def straightened(root: Root) -> Expr:
    """Return a residual of the same sign that is nearer to a line, so that Newton needs few steps.

    A sum of r-th powers that must reach a constant becomes its r-th root, a norm.
    """
    constant, moving = root.residual.as_coeff_Add()
    sums = [factor for factor in Mul.make_args(moving) if depends_on(factor, root.bound)]
    if not (isinstance(root, Crossing) and constant and len(sums) == 1):
        return root.residual
    body = sums[0].body if isinstance(sums[0], SumOver) else S.One
    if not body.is_Pow or is_vector(body.exp) or depends_on(body.exp, root.bound):
        return root.residual
    if not (contains(body.base, Maximum) or body.exp.is_noninteger):  # Else it may be negative.
        return root.residual
    # A clip's lower powers are straightened by a change of the unknown: see `steep`.
    r = Maximum(1, body.exp) if contains(body.base, Maximum) else body.exp
    return constant * r * (1 - (moving / -constant) ** (1 / r))


@lru_cache(maxsize=256)
def gate_of(root: Root) -> Expr | None:
    """Return an h such that the classes with h <= 0 at both ends add nothing to the residual.

    So it is when each vector is inside a sum whose terms vanish with ``max(h, 0)``, and h is
    monotone in the unknown.
    """
    parts = list(subexpressions(root.residual))
    clips = [part for part in parts if isinstance(part, Maximum)]
    if len(clips) != 1 or not is_clip(clips[0]) or contains(root.residual, Binder):
        return None
    t, gate = root.bound, clips[0].args[1]
    rate = derivative(gate, t)
    moving = rate.as_independent(t, as_Add=False)[1]
    is_monotone = moving == 1 or (t.is_nonnegative and moving.is_nonnegative)
    sums = {part: S.One for part in parts if isinstance(part, SumOver)}
    outside = symbols_of(root.residual.xreplace(sums))
    if not is_monotone or any(isinstance(symbol, Vector) for symbol in outside):
        return None
    return gate if sums and all(_vanishes(part.body, clips[0]) for part in sums) else None


def _vanishes(body: Expr, clip: Expr) -> bool:
    """Say whether a sum's term is entrywise, and is 0 wherever ``clip`` is."""
    if INDEX in symbols_of(body) or contains(
        body, Aggregate, RunningSum, Share, Stack, Within, Entry
    ):
        return False
    # A power of the clip with an unknown exponent is a residual's term only if that is positive.
    powers = {p: S.Zero for p in subexpressions(body) if p.is_Pow and clip in Mul.make_args(p.base)}
    return (
        not any(p.exp.is_negative for p in powers) and body.xreplace({clip: S.Zero, **powers}) == 0
    )
