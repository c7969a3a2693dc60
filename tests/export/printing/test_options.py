import pytest

import symloss as sl


def test_the_left_side_has_its_customary_name_or_the_one_given():
    loss = sl.log_loss()
    assert loss.latex(left_side=True) == r"\ell_y(p) = -\log p_y"
    assert loss.risk.latex(left_side="H") == r"H(p) = -\sum_i p_i \log p_i"


def test_symbols_are_replaced_everywhere():
    latex = sl.brier().latex(symbols={"p": r"\hat{\eta}", "y": "k", "i": "ell"})
    assert latex == r"1 - 2 \hat{\eta}_k + \sum_{\ell} \hat{\eta}_{\ell}^2"


def test_a_symbol_with_scripts_takes_more():
    assert sl.brier().risk.latex(symbols={"p": "p^*"}) == r"1 - \sum_i (p^*_i)^2"
    assert sl.log_loss().latex(symbols={"p": "p_t"}) == r"-\log {p_t}_y"


def test_our_own_letters_make_way_for_a_replacement():
    assert sl.brier().latex(symbols={"y": "i"}) == r"1 - 2 p_i + \sum_j p_j^2"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"width": "wide"}, "width is"),
        ({"width": 10}, "at least 150"),
        ({"width": float("nan")}, "width is"),
        ({"symbols": ["p"]}, "symbols maps"),
        ({"symbols": {"z": "q"}}, "no z to replace"),
        ({"symbols": {"p": "a"}}, "look alike"),
        ({"symbols": {"p": r"\hat{p"}}, "matched braces"),
        ({"symbols": {"p": "p % comment"}}, "matched braces"),
        ({"left_side": 3}, "left_side"),
        ({"colour": "red"}, "colour"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(sl.SymlossError, match=message):
        sl.tsallis("a").latex(**options)


def test_lengths_agree():
    formula = sl.brier().antipolar().formula
    assert formula.latex(width="3in") == formula.latex(width=216.81) != formula.latex()


def test_a_table_has_a_row_for_each_loss():
    table = sl.latex_table({"log": sl.log_loss(), "Brier": sl.brier()}, ["loss", "normalisation"])
    rows = [line.split("&") for line in table.splitlines() if "&" in line]
    assert [len(row) for row in rows] == [3, 3, 3]
    assert sl.brier().latex() in rows[2][1] and r"\frac{n}{n - 1}" in rows[2][2]


@pytest.mark.parametrize("arguments", [([],), (["brier"],), (3,), ([sl.brier()], ["height"])])
def test_a_table_of_anything_else_is_refused(arguments):
    with pytest.raises(sl.SymlossError):
        sl.latex_table(*arguments)
