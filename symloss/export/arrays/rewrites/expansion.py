"""Remove cancellation by expanding a program about an anchor.

Every value is split into its base (the value at the anchor), its slope (the first-order change)
and the rest. Each part has a rule that does not cancel. In a sum, the bases and the slopes then
cancel exactly, and what is left has all its digits.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import reduce
from typing import NamedTuple

from symloss.export.arrays import terms
from symloss.export.arrays.constants import is_exact
from symloss.export.arrays.rewrites.local import Local, flushed, lambert_near_branch, local_form
from symloss.export.arrays.terms import FALSE, NAN, ONE, TRUE, ZERO, Term, apply, where
from symloss.export.arrays.walking import in_order

LINEAR = frozenset(
    {"total", "entry", "pick", "cumulative", "tails", "before", "after"}
    | {"gather", "scatter", "level"}
)
_LOGICAL = terms.COMPARISONS | {"and", "or", "not"}
_GAIN = 4
"""A sum is taken from its parts when they are this much smaller than its terms."""


class Expansion(NamedTuple):
    """``value = base + slope + rest``. The value is also worked out on its own."""

    value: Term
    base: Term
    slope: Term = ZERO
    rest: Term = ZERO

    @property
    def step(self) -> Term:
        return self.slope + self.rest

    @property
    def is_fixed(self) -> bool:
        return self.slope is ZERO and self.rest is ZERO and self.value is self.base

    @property
    def is_all_rest(self) -> bool:
        return self.base is ZERO and self.slope is ZERO


def fixed(term: Term) -> Expansion:
    """Return the expansion of a value that does not move away from the anchor."""
    return Expansion(term, term)


def all_rest(term: Term) -> Expansion:
    """Return the expansion of a value that vanishes at the anchor, and has no slope."""
    return Expansion(term, ZERO, ZERO, term)


class Expander:
    """Expands terms, given ``leaf``, which expands those that the anchor concerns directly."""

    def __init__(self, leaf: Callable[[Term], Expansion | None], is_near: Term = TRUE) -> None:
        self.leaf, self.is_near = leaf, is_near
        self.known: dict[Term, Expansion] = {}

    def __call__(self, result: Term) -> Expansion:
        for term in in_order(result):
            if term not in self.known:
                self.known[term] = self.leaf(term) or self.expanded(term)
        return self.known[result]

    def expanded(self, term: Term) -> Expansion:
        args = [self.known[arg] for arg in term.args]
        value = term.with_args(arg.value for arg in args)
        if all(arg.is_fixed for arg in args):
            return fixed(value)
        match term.op:
            case "add":
                return self.sum(args)
            case "neg" | "stack":
                return Expansion(*(apply(term.op, *parts) for parts in zip(*args, strict=True)))
            case "spread":
                return args[0]
            case "mul":
                return reduce(self.product, args)._replace(value=value)
            case "div":
                return self.quotient(args[0], args[1], value)
            case "pow":
                return self.power(args[0], args[1], value)
            case "product":
                logarithms = self.linear("total", self.function("log", args[0]))
                return self.function("exp", logarithms)._replace(value=value)
            case "flushed":
                return args[0]._replace(value=value)
            case op if op in LINEAR and self.keeps_order(args[1:]):
                return self.linear(op, args[0], *(arg.value for arg in args[1:]))
            case op if op in _LOGICAL:
                return self.test(term, args)
            case "where" | "maximum" | "minimum" | "abs" | "largest" | "smallest":
                return self.kink(term.op, args)._replace(value=value)
        return self.function(term.op, args[0]) if local_form(term.op) else self.other(value, args)

    def keeps_order(self, keys: list[Expansion]) -> bool:
        """Say whether the parts of a vector may be arranged by the values of these keys."""
        return True

    def step(self, arg: Expansion) -> Term:
        return arg.step

    def with_leading_base(self, arg: Expansion) -> Expansion:
        """Where the base is zero, let the slope stand for it, so that large logarithms cancel."""
        is_zero = apply("==", arg.base, ZERO)
        # The zero is added all the same, as it may be one that was rounded, and has an error.
        base, slope = arg.base + where(is_zero, arg.slope, ZERO), where(is_zero, ZERO, arg.slope)
        return arg._replace(base=base, slope=slope)

    def as_divisor(self, arg: Expansion) -> Expansion:
        """Where the base is zero, hold the value fixed, so that large quotients cancel."""
        is_zero = apply("==", arg.base, ZERO)
        return Expansion(
            *(where(is_zero, *pair) for pair in zip(fixed(arg.value), arg, strict=True))
        )

    def other(self, value: Term, args: list[Expansion]) -> Expansion:
        """Expand an operation that has no local form. Only W, at its branch point, moves."""
        if not value.op.startswith("lambert") or any(arg.value is not ZERO for arg in args[1:]):
            return fixed(value)
        is_near, rise = lambert_near_branch(value.op, args[0].base, args[0].step)
        value = where(is_near, rise - ONE, value)
        return Expansion(value, where(is_near, -ONE, value), ZERO, where(is_near, rise, ZERO))

    def test(self, term: Term, args: list[Expansion]) -> Expansion:
        return fixed(term.with_args(arg.value for arg in args))

    def sum(self, args: list[Expansion]) -> Expansion:
        values, bases, slopes, rests = zip(*args, strict=True)
        base, slope = _exact_sum(bases), _exact_sum(slopes)
        value, rest = terms.add(*values), terms.add(*rests)
        may_vanish = base is ZERO or (base.op != "number" and not value.vector)
        if _may_cancel(bases, base) or (may_vanish and _may_cancel(slopes, slope)):
            is_better = _GAIN * _size((base, slope, *rests)) < _size(values)
            value = where(self.is_near & is_better, base + (slope + rest), value)
        return Expansion(value, base, slope, rest)

    def product(self, left: Expansion, right: Expansion) -> Expansion:
        value = left.value * right.value
        if left.is_all_rest or right.is_all_rest:
            return all_rest(value)
        slopes = terms.like_terms((left.base * right.slope, left.slope * right.base))
        slope = terms.add(*(scale * term for term, scale in slopes.items()))
        rests = left.base * right.rest, left.rest * right.base, self.step(left) * self.step(right)
        return self.from_rests(value, left.base * right.base, slope, rests)

    def from_rests(self, value: Term, base: Term, slope: Term, rests: Iterable[Term]) -> Expansion:
        return Expansion(value, base, slope, terms.add(*rests))

    def quotient(self, top: Expansion, bottom: Expansion, value: Term) -> Expansion:
        bottom = self.as_divisor(bottom)
        if bottom.is_fixed:
            return Expansion(*(part / bottom.value for part in top))
        if top.is_all_rest:
            return all_rest(value)
        base = top.base / bottom.base
        slope = (top.slope - base * bottom.slope) / bottom.base
        rests = top.rest, -base * bottom.rest, -slope * self.step(bottom)
        return self.from_rests(value, base, slope, (rest / bottom.value for rest in rests))

    def power(self, base: Expansion, exponent: Expansion, value: Term) -> Expansion:
        if not exponent.is_fixed:
            still = self.power(base, fixed(exponent.base), base.value**exponent.base)
            step = Expansion(exponent.step, ZERO, exponent.slope, exponent.rest)
            moved = self.function("exp", self.product(step, self.function("log", base)))
            return self.product(still, moved)._replace(value=value)
        if (exponent.value.number or 0) < 0:
            base = self.as_divisor(base)
        if base.step is ZERO or exponent.value is ZERO:
            return fixed(value)
        if exponent.value.number in (1, 2, 3):
            return reduce(self.product, [base] * int(exponent.value.number))
        if base.base is ZERO:
            return all_rest(value)
        return self.smooth(
            base, value, local_form("pow")(base.base, self.step(base), exponent.value)
        )

    def function(self, op: str, arg: Expansion) -> Expansion:
        value, anchored = apply(op, arg.value), arg
        if op == "log":
            if arg.is_all_rest or (arg.base is ZERO and value.vector):
                return all_rest(value)
            arg = self.with_leading_base(arg)
        if arg.step is ZERO:
            return fixed(value)
        local = local_form(op)(arg.base, self.step(arg))
        found = self.smooth(arg, value, local)
        return found if op in ("exp", "expm1", "log1p") else self.refined(found, local, anchored)

    def smooth(self, arg: Expansion, value: Term, local: Local) -> Expansion:
        """Expand a function of ``arg``, whose form near the base is ``local``."""
        slope = local.gain * arg.slope
        near = local.change if arg.slope is ZERO else local.gain * arg.rest + local.remainder
        rest = where(local.is_near, near, self.far_rest(value, local.base, slope))
        return Expansion(value, local.base, slope, rest)

    def far_rest(self, value: Term, base: Term, slope: Term) -> Term:
        """Return the rest by subtraction. If that would lose the value, it is nan, and unused."""
        rest = terms.add(value, -base, -slope)
        return rest if base is ZERO else where(_GAIN * abs(value) < abs(base), NAN, rest)

    def refined(self, found: Expansion, local: Local, arg: Expansion) -> Expansion:
        """Take the value of a function from its parts where the base is one of its zeros."""
        base = flushed(found.base, abs(local.gain * arg.base))
        # A slope that stands in for a base of zero is rounded, so it is never taken for a zero.
        is_zero = apply("==", base, ZERO) & apply("!=", arg.base, ZERO)
        value = where(local.is_near & is_zero, base + local.change, found.value)
        return found._replace(value=value, base=base)

    def linear(self, op: str, arg: Expansion, *others: Term) -> Expansion:
        return Expansion(*(part if part is ZERO else apply(op, part, *others) for part in arg))

    def kink(self, op: str, args: list[Expansion]) -> Expansion:
        """Expand the piece that is taken."""
        if op in ("largest", "smallest"):
            (vector,) = args
            signed = vector.value if op == "largest" else -vector.value
            label = apply("peak", signed)
            return self.on_piece(self.linear("pick", vector, label), _leads(op, vector.base, label))
        if op == "where":
            condition, *pieces = args
            chosen = condition.value
            stays = _agree(chosen, condition.base) & ~_has_tie(condition.base)
        else:
            pieces = [args[0], Expansion(*(-part for part in args[0]))] if op == "abs" else args
            low, high = pieces if op == "minimum" else reversed(pieces)
            chosen = self.is_ahead(low, high)
            stays = where(chosen, low.base < high.base, high.base < low.base)
        parts = (where(chosen, *pair) for pair in zip(*pieces, strict=True))
        return self.on_piece(Expansion(*parts), stays)

    def is_ahead(self, low: Expansion, high: Expansion) -> Term:
        return low.value <= high.value

    def on_piece(self, piece: Expansion, stays: Term) -> Expansion:
        """Return a piece's expansion. ``stays`` says whether the anchor lies on that piece too."""
        return piece


class TangentExpander(Expander):
    """An expander whose slope is truly the derivative. Where it cannot be, the rest is nan."""

    def other(self, value: Term, args: list[Expansion]) -> Expansion:
        return Expansion(value, NAN, NAN, NAN)

    def test(self, term: Term, args: list[Expansion]) -> Expansion:
        values, bases = zip(*(arg[:2] for arg in args), strict=True)
        return Expansion(term.with_args(values), term.with_args(bases))

    def sum(self, args: list[Expansion]) -> Expansion:
        return Expansion(*(terms.add(*parts) for parts in zip(*args, strict=True)))

    def keeps_order(self, keys: list[Expansion]) -> bool:
        return all(key.is_fixed for key in keys)

    def step(self, arg: Expansion) -> Term:
        if arg.rest is ZERO:
            return arg.slope
        return where(abs(arg.slope) <= abs(arg.base), arg.step, arg.value - arg.base)

    def from_rests(self, value: Term, base: Term, slope: Term, rests: Iterable[Term]) -> Expansion:
        """Add the rests, unless the step is so long that subtraction cancels less."""
        rests = [rest for rest in rests if rest is not ZERO]
        is_far = _GAIN * _size((value, base, slope)) < _size(rests) if len(rests) > 1 else FALSE
        rest = where(is_far, self.far_rest(value, base, slope), terms.add(*rests))
        return Expansion(value, base, slope, rest)

    def far_rest(self, value: Term, base: Term, slope: Term) -> Term:
        return terms.add(value, -base, -slope)

    def with_leading_base(self, arg: Expansion) -> Expansion:
        return arg

    as_divisor = with_leading_base

    def refined(self, found: Expansion, local: Local, arg: Expansion) -> Expansion:
        return found

    def on_piece(self, piece: Expansion, stays: Term) -> Expansion:
        return piece._replace(
            slope=where(stays, piece.slope, NAN), rest=where(stays, piece.rest, NAN)
        )


def _size(parts: Iterable[Term]) -> Term:
    return terms.add(*map(abs, parts))


def _exact_sum(parts: tuple[Term, ...]) -> Term:
    live = [part for part in parts if part is not ZERO]
    if len(live) < 2:
        return terms.add(*live)
    like = terms.like_terms(live)
    kept = [scale * term for term, scale in like.items() if scale]
    total = terms.add(*kept)
    if all(map(is_exact, like.values())) and len(kept) < 2:
        return total
    # Terms that cancel exactly leave no rounding, even if they are infinite.
    rounded = (part for part in live if any(like[term] for term in terms.like_terms([part])))
    return flushed(total, _size(rounded))


def _may_cancel(parts: tuple[Term, ...], total: Term) -> bool:
    size = _size(parts)
    if total.op == size.op == "number":
        return _GAIN * abs(total.number) < size.number
    return sum(part is not ZERO for part in parts) > 1


def _agree(first: Term, second: Term) -> Term:
    return TRUE if first is second else apply("==", first, second)


def _has_tie(test: Term) -> Term:
    """Say where a test of the point is on its join, at which the slope is a mean of two."""
    if test.op in ("<", "<=") and test.varies:
        return apply("==", *test.args)
    parts = test.args if test.op in ("and", "or", "not") else ()
    return reduce(terms.either, map(_has_tie, parts), FALSE)


def _leads(op: str, vector: Term, label: Term) -> Term:
    """Say whether the entry at ``label`` is the only largest, or smallest, one."""
    own = apply("pick", vector, label)
    rivals = own <= vector if op == "largest" else vector <= own
    return apply("==", apply("total", where(rivals, ONE, ZERO)), ONE)
