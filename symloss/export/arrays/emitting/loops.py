"""Print the quick kernel as loops over a tile of rows, for numba.

A program falls into stages, each of which needs the aggregates of the one before. A stage is one
loop over the rows for its scalars, and one over every entry for its vectors. With few classes the
tile is transposed, so that the inner loop is always the long one.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator

from symloss.export.arrays import terms
from symloss.export.arrays.emitting.printing import number_code
from symloss.export.arrays.runtime import special
from symloss.export.arrays.runtime.doubts import NEARLY_ALL, SAFE_RANGE, WORST_CANCELLATION
from symloss.export.arrays.runtime.operations import TIE_ULPS
from symloss.export.arrays.terms import DOUBTS, Kernel, Term, apply, where
from symloss.export.arrays.walking import in_order

FEW_CLASSES = 24
_TILE_ENTRIES = 8192
_LANES = 32
LARGEST_COMPILED = 300
"""A kernel of more operations would take too long to compile."""

_SCALAR_FUNCTIONS = (
    *("sqrt", "expm1", "log1p", "sinh", "cosh", "tanh", "erf", "erfc"),
    *("asin", "acos", "atan", "asinh", "acosh", "atanh"),
)
_ENTRYWISE = {
    **{op: f"{{0}} {op} {{1}}" for op in ("<", "<=", "==", "!=")},
    **{op: f"math.{op}({{0}})" for op in _SCALAR_FUNCTIONS},
    **{op: f"lane_{op}({{0}})" for op in ("log", "exp", "tan")},
    **{op: f"np.{op}({{0}})" for op in ("abs", "sign", "floor", "ceil")},
    **{op: f"np.{op}({{0}}, {{1}})" for op in ("maximum", "minimum")},
    "neg": "-{0}",
    "div": "{0} / {1}",
    "and": "{0} & {1}",
    "or": "{0} | {1}",
    "not": "not {0}",
    "where": "{1} if {0} else {2}",
    "spread": "{0}",
    "indicator": "1.0 if {0} else 0.0",
}
_NOT_FINITE = {"inf": "math.inf", "-inf": "-math.inf", "nan": "math.nan"}
_JOINED = {"add": " + ", "mul": " * "}
_TRUTHS = frozenset({"<", "<=", "==", "!=", "and", "or", "not", "any"})
_FOLDS = {
    "total": ("0.0", "{0} + {1}", "{0}"),
    "product": ("1.0", "{0} * {1}", "{0}"),
    "any": ("0", "{0} | {1}", "{0} != 0"),
    "largest": ("rank_of(-math.inf)", "max({0}, rank_of({1}))", "of_rank({0})"),
    "smallest": ("rank_of(math.inf)", "min({0}, rank_of({1}))", "of_rank({0})"),
}
"""How each aggregate starts, takes in an entry, and ends."""

_SCANS = {"cumulative": (1, 0), "before": (1, 1), "tails": (-1, 0), "after": (-1, 1)}
"""The direction of each running sum, and how far it lags."""

_LOOKUPS = frozenset({"entry", "pick"})
_KNOWN = {*_ENTRYWISE, *_JOINED, *_FOLDS, *_SCANS, *_LOOKUPS, "stack", "input", "number", "truth"}


def in_scalar_operations(term: Term) -> Term:
    """Spell out what the loops have no operation for."""
    args = term.args
    if not term.varies:
        return term
    if term.op in DOUBTS:
        test = _doubt(term.op, *args)
        return Term("any", test, vector=False) if test.vector else test
    match term.op:
        case "dot":
            return apply("total", args[0] * args[1])
        case "peak":
            is_top = args[0] >= apply("largest", args[0])
            return (
                apply("smallest", where(is_top, terms.CLASSES, apply("largest", terms.CLASSES))) - 1
            )
        case "marks":
            return apply("==", args[1], args[0] + 1)
        case "flushed":
            return where(abs(args[0]) < special.NOISE_ULPS * 2.0**-52 * args[1], 0, args[0])
        case "exp_curve" | "log_curve":
            return getattr(special, term.op)(None, args[0])
        case "attains":
            return args[0] >= args[1]
        case "reaches":
            slack = TIE_ULPS * 2.0**-52
            return args[0] >= args[1] * where(args[1] > 0, 1 - slack, 1 + slack)
        case "pow" if args[1] is terms.HALF:
            return apply("sqrt", args[0])
        case "pow" if args[1].number in (2, 3):
            return terms.multiply(*[args[0]] * int(args[1].number))
        case "pow":
            return apply("exp", args[1] * apply("log", args[0]))
    return term


def _doubt(op: str, v: Term, bound: Term = terms.ZERO, weights: Term | None = None) -> Term:
    if op == "cancels":
        flags = ~(abs(v) >= WORST_CANCELLATION * bound)
        if weights is None:
            return flags
        top = apply("largest", weights)
        return flags & (
            weights >= where(top > NEARLY_ALL * apply("total", weights), -math.inf, top)
        )
    return {
        "below": ~(v >= bound),
        "above": v > bound,
        "not_positive": ~(v > bound),
        "not_finite": ~(abs(v) < float("inf")),
        "extreme": (abs(v) < 1 / SAFE_RANGE) | (abs(v) > SAFE_RANGE),
    }[op]


def can_loop(kernel: Kernel) -> bool:
    """Say whether the loops have every operation of ``kernel``. They have no sort or solver."""
    steps = in_order(*kernel.outputs)
    return len(steps) <= LARGEST_COMPILED and all(term.op in _KNOWN for term in steps)


class Loops:
    """The text of ``name(*inputs, out, doubted)``, for a kernel that gives a value and a doubt."""

    def __init__(self, kernel: Kernel, n: int) -> None:
        self.kernel, self.n = kernel, n
        self.is_transposed = n <= FEW_CLASSES
        self.tile = max(_TILE_ENTRIES // n // _LANES, 1) * _LANES if self.is_transposed else 8
        self.cell = "[i, r]" if self.is_transposed else "[r, i]"
        self.terms = [term for term in in_order(*kernel.outputs) if term.varies]
        self.names = {term: f"{'sv'[term.vector]}{k}" for k, term in enumerate(self.terms, 1)}
        self.ready: dict[Term, int] = {}
        for term in self.terms:
            latest = max((self.ready.get(arg, 0) for arg in term.args), default=0)
            self.ready[term] = latest + (term.op in (*_FOLDS, *_SCANS, *_LOOKUPS, "stack"))
        self.stage, self.stored = self._schedule()

    def text(self) -> str:
        inputs = ", ".join(term.detail for term in self.kernel.inputs)
        body = list(self._load())
        for stage in range(max(self.ready.values(), default=0) + 1):
            body += (*self._across(stage), *self._scalars(stage), *self._vectors(stage))
        body += self._results()
        lines = (
            *self._buffers(),
            f"for start in range(0, len(out), {self.tile}):",
            f"    count = min({self.tile}, len(out) - start)",
            *_indented(body),
        )
        head = f"@compiled\ndef {self.kernel.name}({inputs}, out, doubted):"
        return "\n".join((head, *_indented(lines)))

    def _schedule(self) -> tuple[dict[Term, int], set[Term]]:
        """Return the stage in which each vector is worked out, and the vectors that are kept."""
        value = self.kernel.outputs[0]
        needs: dict[Term, set[int]] = defaultdict(set, {value: {self.ready.get(value, 0)}})
        stage, stored = {}, {value} if self.is_transposed or not value.is_entrywise else set()
        for term in reversed(self.terms):
            if term.vector and term.is_entrywise:
                stage[term] = min(needs[term])
            for arg in term.args:
                needs[arg].add(stage.get(term, self.ready.get(arg, 0)))
            if term.op in _SCANS or term.op in _LOOKUPS:
                stored.add(term.args[0])
            if len(needs[term]) > 1 or not term.is_entrywise:
                stored.add(term)
        return stage, {term for term in stored if term.vector and term.varies}

    def _is_read_in_place(self, term: Term) -> bool:
        return term.op == "input" and not (term.vector and self.is_transposed)

    def _buffers(self) -> Iterator[str]:
        shape = (self.n, self.tile) if self.is_transposed else (self.tile, self.n)
        for term in self.terms:
            kind = ", np.bool_" if term.op in _TRUTHS else ""
            if not self._is_read_in_place(term) and (term in self.stored or not term.vector):
                yield f"{self.names[term]} = np.empty({shape if term.vector else self.tile}{kind})"
            if term.op in _FOLDS and self.is_transposed:
                start = _FOLDS[term.op][0]
                yield f"{self.names[term]}_so_far = np.full({self.tile}, {start})"

    def _load(self) -> Iterator[str]:
        yield "out_tile, doubted_tile = out[start:], doubted[start:]"
        for term in self.terms:
            if term.op == "input":
                yield f"{term.detail}_tile = {term.detail}[start:]"
                if not self._is_read_in_place(term):
                    copy = f"{self.names[term]}[i, r] = {term.detail}_tile[r, i]"
                    yield from self._each_row(self._each_class([copy]))

    def _at(self, term: Term, position: str = "i") -> str:
        """Return the code for a value that is not a local variable."""
        if term.op == "number":
            value = term.number
            return f"({number_code(value)[0] if math.isfinite(value) else _NOT_FINITE[str(value)]})"
        if not term.varies:
            return f"{term.detail}[{position}]" if term.vector else str(term.detail)
        if self._is_read_in_place(term):
            entry = f"{term.detail}_tile[r, {position if term.vector else 0}]"
            return entry if term.detail == "y" else f"np.float64({entry})"
        return self.names[term] + (self.cell.replace("i", position) if term.vector else "[r]")

    def _formula(self, term: Term, local: dict[Term, str]) -> str:
        operands = [local.get(arg) or self._at(arg) for arg in term.args]
        if term.op in _JOINED:
            return _JOINED[term.op].join(operands)
        return _ENTRYWISE[term.op].format(*operands)

    def _across(self, stage: int) -> Iterator[str]:
        """Print the operations that move entries between classes."""
        for term in (term for term in self.terms if self.ready[term] == stage):
            if term.op in _LOOKUPS:
                place = self._at(term.args[1])
                position = f"int({place})" if term.op == "pick" else f"int({place}) - 1"
                yield from self._each_row(
                    [f"{self._at(term)} = {self._at(term.args[0], position)}"]
                )
            elif term.op == "stack":
                entries = enumerate(term.args)
                yield from self._each_row(
                    f"{self._at(term, str(k))} = {self._at(e)}" for k, e in entries
                )
            elif term.op in _SCANS:
                yield from self._scan(term, *_SCANS[term.op])

    def _scan(self, term: Term, direction: int, lag: int) -> Iterator[str]:
        first, stop = (0, self.n) if direction > 0 else (self.n - 1, -1)
        start = "0.0" if lag else self._at(term.args[0], str(first))
        yield from self._each_row([f"{self._at(term, str(first))} = {start}"])
        previous = f"i - {direction}"
        entry = self._at(term.args[0], previous if lag else "i")
        step = [f"{self._at(term)} = {self._at(term, previous)} + {entry}"]
        classes = f"for i in range({first + direction}, {stop}, {direction}):"
        if self.is_transposed:
            yield from (classes, *_indented(self._each_row(step)))
        else:
            yield from self._each_row((classes, *_indented(step)))

    def _scalars(self, stage: int) -> Iterator[str]:
        lines = []
        local: dict[Term, str] = {}
        for term in self.terms:
            if (
                not term.vector
                and term.is_entrywise
                and term.op != "any"
                and self.ready[term] == stage
            ):
                name = f"{self.names[term]}_here"
                lines.append(f"{self._at(term)} = {name} = {self._formula(term, local)}")
                local[term] = name
        yield from self._each_row(lines)

    def _vectors(self, stage: int) -> Iterator[str]:
        vectors = [term for term in self.terms if self.stage.get(term) == stage]
        folds = [t for t in self.terms if t.op in _FOLDS and self.ready[t] == stage + 1]
        local: dict[Term, str] = {}
        lines, first, last = [], [], []
        if not self.is_transposed:
            # A value read inside the loop might be one that the loop writes, for all LLVM knows.
            taken = (arg for term in vectors for arg in term.args if arg.varies and not arg.vector)
            local = {arg: f"{self.names[arg]}_here" for arg in taken}
            first = [f"{name} = {self._at(arg)}" for arg, name in local.items()]
        for term in vectors:
            kept = f"{self._at(term)} = " if term in self.stored else ""
            lines.append(f"{kept}{self.names[term]}_here = {self._formula(term, local)}")
            local[term] = f"{self.names[term]}_here"
            if term is self.kernel.outputs[0] and term not in self.stored:
                lines.append(f"out_tile[r, i] = {local[term]}")
        for term in folds:
            start, step, end = _FOLDS[term.op]
            so_far = f"{self.names[term]}_so_far" + "[r]" * self.is_transposed
            entry = local.get(term.args[0]) or self._at(term.args[0])
            first.append(f"{so_far} = {start}")
            lines.append(f"{so_far} = {step.format(so_far, entry)}")
            last.append(f"{self._at(term)} = {end.format(so_far)}")
        if self.is_transposed:
            yield from self._each_row(first)
            yield from self._each_class(self._each_row(lines))
            yield from self._each_row(last)
        else:
            yield from self._each_row((*first, *self._each_class(lines), *last))

    def _results(self) -> Iterator[str]:
        value, doubt = self.kernel.outputs
        if value in self.stored or value not in self.stage:
            width = self.n if value.vector else "out.shape[1]"
            copy = (f"for i in range({width}):", f"    out_tile[r, i] = {self._at(value)}")
            yield from self._each_row(copy)
        yield from self._each_row([f"doubted_tile[r] = {self._at(doubt)}"])

    def _each_row(self, lines: Iterable[str]) -> list[str]:
        return _loop("for r in range(count):", lines)

    def _each_class(self, lines: Iterable[str]) -> list[str]:
        return _loop(f"for i in range({self.n}):", lines)


def _loop(head: str, lines: Iterable[str]) -> list[str]:
    body = _indented(lines)
    return [head, *body] if body else []


def _indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" for line in lines]
