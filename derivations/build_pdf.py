"""Typeset every derivation: ``python derivations/build_pdf.py [FOLDER]``."""

import argparse
import runpy
import shutil
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from comparison import is_vector
from record import Claim, Derivation, Figure, shortened
from sympy import Float, Interval, latex, oo, sympify
from sympy.logic.boolalg import BooleanAtom

import symloss as sl

HERE = Path(__file__).resolve().parent
FORMULA_POINTS = 150
COLUMN_POINTS = (150, FORMULA_POINTS, 135, 34)
PANEL_INCHES = 2.9

OPENING = r"""\documentclass{article}
\usepackage{amsmath,amssymb,graphicx}
\usepackage[a4paper,margin=18mm,top=15mm,bottom=21mm]{geometry}
\setlength{\parindent}{0pt}
\setlength{\parskip}{4pt}
\setlength{\tabcolsep}{4pt}
\newcommand{\cell}[2]{%
  \raisebox{0pt}[\dimexpr\height+4pt][\dimexpr\depth+4pt]{\parbox{#1pt}{\raggedright #2}}}
\makeatletter
\renewcommand{\l@section}{\@dottedtocline{1}{0pt}{2em}}
\makeatother
\title{Two papers on losses, derived again with symloss}
\author{}
\date{}
\begin{document}
\maketitle
The papers are Williamson and Cranko, \emph{The Geometry and Calculus of Losses} (JMLR, 2023), and
Frongillo and Waggoner, \emph{Surrogate Regret Bounds for Polyhedral Losses} (NeurIPS, 2021).

We have both only as extracted text, which has lost minus signs, fraction bars, dual marks and the
pictures. Every difference below is a difference from that copy: see the typeset paper before citing
one. Figures are drawn from their captions.

Each row sets a derived value beside a stated one. It \emph{agrees} with our copy, or \emph{differs}
from it, or is \emph{ours}, where the paper states no value. Formulas are compared at sample points,
and numbers to 25 decimal places unless the paper rounds them. A star marks an antipolar.
\tableofcontents
"""


def build(folder: Path) -> Path:
    """Run every script, and return the path of the PDF, which goes in ``folder``."""
    if shutil.which("pdflatex") is None:
        sys.exit("This needs pdflatex. On Debian or Ubuntu, run: apt install texlive-latex-base")
    folder.mkdir(parents=True, exist_ok=True)
    sections = []
    for script in sorted(HERE.glob("[0-9]*.py")):
        print(script.name, flush=True)
        sections.append(_section(runpy.run_path(str(script))["derive"](), folder / script.stem))
    source = folder / "derivations.tex"
    source.write_text("\n".join([OPENING, *sections, r"\end{document}"]), encoding="utf-8")
    command = ["pdflatex", "-interaction=batchmode", "-halt-on-error", source.name]
    for _ in range(2):  # The second pass fills in the contents.
        if subprocess.run(command, cwd=folder, capture_output=True, check=False).returncode:
            sys.exit(f"pdflatex failed. See {source.with_suffix('.log')}.")
    return source.with_suffix(".pdf")


def _section(derivation: Derivation, stem: Path) -> str:
    script = stem.name.replace("_", r"\char`\_ ")
    parts = [
        rf"\newpage \section{{{derivation.title}}}",
        rf"\emph{{{derivation.source}}} \\ \texttt{{{script}.py}}",
        derivation.statement,
        *(rf"{caption} \[ {shown.latex()} \]" for caption, shown in derivation.displays.items()),
        _table(derivation.claims),
    ]
    for number, figure in enumerate(derivation.figures, start=1):
        parts.append(_figure(figure, stem.with_name(f"{stem.name}_{number}.pdf")))
    return "\n\n".join(parts)


def _table(claims: Sequence[Claim]) -> str:
    lines = [
        " & ".join(rf"\cell{{{w}}}{{{cell}}}" for w, cell in zip(COLUMN_POINTS, row, strict=True))
        + r" \\ \hline"
        for row in [("", "Derived", "Stated", ""), *map(_row, claims)]
    ]
    return "\n".join([r"\begin{tabular}{@{}llll@{}} \hline", *lines, r"\end{tabular}"])


def _row(claim: Claim) -> tuple[str, ...]:
    verdict = claim.verdict
    style = r"\textbf" if verdict not in ("agrees", "ours") else r"\textrm"
    values = (rf"$\displaystyle {_maths(value)}$" for value in (claim.derived, claim.stated))
    return rf"\small {claim.subject}", *values, rf"\small{style}{{{verdict}}}"


def _maths(value: Any) -> str:
    if isinstance(value, sl.Formula):
        return value.latex(width=FORMULA_POINTS)
    if is_vector(value):
        return rf"\left({', '.join(map(_maths, value))}\right)"
    if isinstance(value, bool | BooleanAtom):
        return rf"\text{{{'yes' if value else 'no'}}}"
    if isinstance(value, str):
        return rf"\text{{{value}}}"
    if isinstance(value, Interval):
        return rf"\ge {_maths(value.start)}" if value.end == oo else rf"\le {_maths(value.end)}"
    number = sympify(shortened(value))
    if isinstance(number, Float):
        return f"{float(number):.6g}"
    return str(number) if number.is_Rational else latex(number, fold_frac_powers=True)


def _figure(figure: Figure, path: Path) -> str:
    try:
        from matplotlib.figure import Figure as Canvas
    except ImportError:
        sys.exit('This needs matplotlib. In a clone of symloss, run: pip install ".[plot]"')
    count = len(figure.panels)
    canvas = Canvas(figsize=(1.25 * PANEL_INCHES * count, PANEL_INCHES), layout="constrained")
    for ax, draw in zip(canvas.subplots(1, count, squeeze=False)[0], figure.panels, strict=True):
        draw(ax)
    canvas.savefig(path)
    width = min(1, (count + 1) / 4)
    picture = rf"\includegraphics[width={width}\linewidth]{{{path.name}}}"
    return rf"\medskip \parbox{{\linewidth}}{{\centering {picture} \\ \small {figure.caption}}}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Typeset every derivation as one PDF.")
    parser.add_argument("folder", nargs="?", type=Path, default=HERE.parent / "build/derivations")
    try:
        print(build(parser.parse_args().folder))
    except sl.MissingExtraError as error:
        sys.exit(str(error))
