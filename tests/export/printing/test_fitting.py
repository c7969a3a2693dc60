"""Whatever is printed compiles in pdflatex and fits the line."""

import pytest
from sympy import Symbol, true

import symloss as sl
from symloss.export.printing import (
    expression_latex,
    expression_text,
    labelled_latex,
    latex_words,
    rules_latex,
)
from symloss.export.printing.measuring import latex_width
from tests.export.printing.examples import LONG, SHORT, coordinates, p1
from tests.export.printing.test_reading_back import random_risk
from tests.export.printing.tex import displays, faults, needs_tex, true_widths

EXPRESSIONS = [*SHORT, *LONG, *map(random_risk, range(60))]
NAMES = [r"50% & $5 #1 a_b^c {x} \input ~", '<b>"x"</b>', "naïve λ ≤ 中", "]", "\n\x00"]
RISKS = [
    "-sum(p*log(p))",
    "1 - sum(p^2)",
    "1 - max(p)",
    "1 - norm(p, 3)",
    "sum(sin(pi*p))",
    "2*p1*p2 + 3*p2*p3 + 4*p1*p3",
    "min(2*p1 + p2, p2 + 3*p3, p1 + p3)",
    "-p*log(p)",
    "sqrt(-sum(p*log(p))*(1 - sum(p^2)))",
    "min(p1, p2) + 2*p1*p2",
]
LAYOUTS = pytest.mark.parametrize(("width", "options"), [("page", ""), ("column", "twocolumn")])


@needs_tex
@LAYOUTS
def test_any_expression_fits(width, options, tmp_path):
    formulas = [expression_latex(expr, width=width) for expr in EXPRESSIONS]
    assert not faults(displays(formulas), tmp_path, options)


@needs_tex
@LAYOUTS
def test_derived_formulas_steps_and_tables_fit(width, options, tmp_path):
    losses = [sl.from_risk(risk) for risk in RISKS]
    formulas = [
        formula.latex(width=width, left_side=True)
        for loss in losses
        for formula in (loss.formula, loss.antipolar().homogenised, loss.antipolar().formula)
    ]
    formulas += [loss.steps().latex(width=width) for loss in losses]
    named = dict(zip(NAMES, losses, strict=False))
    for columns in (["risk", "loss", "normalisation"], ["risk", "antipolar"], ["loss"]):
        formulas.append(sl.latex_table(named, columns, width=width))
    paragraphs = "\n".join(loss.steps().latex(width=width, paragraphs=True) for loss in losses)
    assert not faults(displays(formulas) + paragraphs, tmp_path, options)


@needs_tex
def test_the_narrowest_width_is_kept(tmp_path):
    formulas = [expression_latex(expr, width=150) for expr in EXPRESSIONS]
    assert max(true_widths(formulas, tmp_path)) <= 150


@needs_tex
def test_widths_are_estimated_closely_and_from_above(tmp_path):
    formulas = [expression_latex(expr) for expr in EXPRESSIONS]
    for formula, width in zip(formulas, true_widths(formulas, tmp_path), strict=True):
        assert width - 0.5 <= latex_width(formula) <= 1.2 * width + 5, formula


@needs_tex
def test_names_with_special_characters_stay_text(tmp_path):
    formulas = [latex_words(name) for name in NAMES]
    formulas += [expression_latex(Symbol(name) ** 2 * p1) for name in NAMES]
    formulas.append(rules_latex([(name, p1 > k) for k, name in enumerate(NAMES)]))
    assert not faults(displays(formulas), tmp_path)
    assert not any(r"\input" in formula or "<b>" in formula for formula in formulas)


@needs_tex
def test_long_links_and_surrogates_fit(tmp_path):
    long = sum(coordinates)
    rules = [("a long name " * 12, (long > 1) & (long < p1**2)), ("b", true)]
    assert not faults(displays([rules_latex(rules), labelled_latex([long, long**2])]), tmp_path)


@pytest.mark.parametrize("width", [50, 88])
def test_text_fits(width):
    for expr in EXPRESSIONS:
        assert max(map(len, expression_text(expr, width=width).splitlines())) <= width
