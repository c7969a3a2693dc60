import pickle

import pytest

import symloss as sl
from symloss.export.printing.formulas import blank
from symloss.export.printing.latex import TexPrinter
from symloss.export.printing.sentences import wrapped
from symloss.nodes import evaluate


def test_steps_end_on_the_results_that_the_loss_gives():
    loss = sl.from_risk("1 - sum(p^3)")
    steps = loss.steps()
    assert list(steps.sections) == ["Loss", "Properness", "Normalisation", "Antipolar"]
    assert f"ell_y(p) = {loss.formula}" in str(steps)
    assert steps.sections["Antipolar"][-1].formula.expr == loss.antipolar()._risk.expr
    constant = steps.sections["Normalisation"][-1].formula.expr
    assert evaluate(constant, {}, 3) == pytest.approx(9 / 8)


def test_steps_name_the_rule_that_ran():
    assert "exponential" in str(sl.log_loss().steps())
    assert "exponential" not in str(sl.brier().steps())


def test_a_refusal_is_a_step():
    steps = sl.from_risk("-sum(p^2)").steps()
    assert [line.formula for line in steps.sections["Antipolar"]] == [None]
    assert "Add 1" in steps.sections["Antipolar"][0].sentence


def test_steps_of_derived_losses_print_and_pickle():
    mix = sl.m_sum("sqrt(p1*p2)", [sl.log_loss(), sl.brier()]).normalised()
    for loss in (mix, sl.brier().antipolar(), sl.brier(3).shifted([1, 2, 3]), 2 * sl.zero_one()):
        steps = pickle.loads(pickle.dumps(loss.steps()))
        assert f"{len(steps)}. " in str(steps)
        assert steps._repr_latex_().startswith("$")


@pytest.mark.parametrize(
    ("sentence", "latex"),
    [
        ("so -t**2 falls.", r"\text{so}\ {-t^2}\ \text{falls.}"),
        (
            "put t = 1 - sum(p**2), then",
            r"\text{put}\ {\textstyle t = 1 - \sum_i p_i^2},\ \text{then}",
        ),
        ("0/1 and/or L(q) (a rule)", r"\text{0/1 and/or L(q) (a rule)}"),
    ],
)
def test_formulas_in_a_sentence_are_set_as_formulas(sentence, latex):
    assert wrapped(sentence, blank(TexPrinter), 345) == [latex]
