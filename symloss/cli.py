"""The ``symloss`` command."""

from __future__ import annotations

import argparse
import os
import re
import sys
import textwrap
from collections.abc import Callable, Iterator, Sequence

import sympy

from symloss.api.formula import Formula
from symloss.api.loss import Loss
from symloss.api.making import from_risk
from symloss.errors import SymlossError
from symloss.export.printing import expression_latex, expression_text

_MARGIN = 16
_WIDTH = 100


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    parser = _parser()
    options = parser.parse_args(_risk_last(sys.argv[1:] if argv is None else argv, parser))
    try:
        text = sys.stdin.read() if options.risk == "-" else options.risk
        loss = from_risk(text, options.n, where=options.where)
        if options.numpy:
            print(loss.source(), end="", flush=True)
        else:
            for label, value in _report(loss, options.latex):
                print(label.ljust(_MARGIN) + value.replace("\n", "\n" + " " * _MARGIN), flush=True)
    except (SymlossError, UnicodeError) as error:
        print(f"symloss: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would fail again as it flushed at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="symloss",
        description="Derive the proper loss, antipolar and normalisation of a Bayes risk.",
        epilog='example: symloss "(1 - sum(p^a))/(a - 1)" --where "a > 1" -n 3',
        allow_abbrev=False,
    )
    parser.add_argument("risk", help="the risk, as text or LaTeX; - reads standard input")
    parser.add_argument("-n", help="the number of classes (default: a symbol)")
    parser.add_argument("--where", metavar="CONDITION", help='conditions, such as "0 < a < 1"')
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--latex", action="store_true", help="print the formulas as LaTeX")
    output.add_argument("--numpy", action="store_true", help="print a numpy module for the loss")
    return parser


def _risk_last(argv: Sequence[str], parser: argparse.ArgumentParser) -> list[str]:
    """Reorder the words so that a risk or a condition may start with a minus sign."""
    options, others = [], []
    words = iter(argv)
    for word in words:
        if word in ("-n", "--where"):
            options.append(f"{word}={next(words, '')}")
        elif re.fullmatch(r"-h|-n=?\d+|--[\w-]*(=.*)?", word):
            options += [] if word == "--" else [word]
        else:
            others.append(word)
    if len(others) > 1:
        parser.error("put the risk in quotes, as one argument")
    return [*options, "--", *others] if others else options


def _report(loss: Loss, latex: bool) -> Iterator[tuple[str, str]]:
    def formula(shown: Formula) -> str:
        return shown.latex() if latex else repr(shown)

    def constant(value: sympy.Expr) -> str:
        if latex:
            return expression_latex(value)
        text = expression_text(value)
        if value.is_number and not value.is_Rational:
            return f"{sympy.N(value, 10)}... = {text}"
        return text

    yield "risk", formula(loss.risk)
    yield "loss", formula(loss.formula)
    yield "verdict", textwrap.fill(str(loss.properness), _WIDTH - _MARGIN)
    yield "antipolar", _or_why_not(lambda: formula(loss.antipolar().homogenised))
    yield "normalisation", _or_why_not(lambda: constant(loss.normalisation))


def _or_why_not(result: Callable[[], str]) -> str:
    """A risk that goes negative still has a loss to show, so this is no failure of the command."""
    try:
        return result()
    except SymlossError as error:
        return textwrap.fill(f"none. {error}", _WIDTH - _MARGIN)
