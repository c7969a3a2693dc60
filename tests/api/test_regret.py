import pickle
import shutil
import subprocess

import numpy as np
import pytest
import sympy

import symloss as sl
from symloss import links, surrogates, targets

AWKWARD = [r"\input{x} 50% & $", "<b>_é"]


def examples():
    target = sl.Target([[0, 1], [1, 0]], AWKWARD)
    hinge = surrogates.hinge()
    made = [sl.Link([(AWKWARD[1], f"u1 >= {t}"), (AWKWARD[0], "True")]) for t in ("1/3", 1)]
    bounds = [sl.regret_bound(target, hinge, link) for link in made]
    best = sl.best_link(targets.abstain(4), surrogates.bep(4))
    return [target, hinge, targets.zero_one(3).surrogate(), best, *made, *bounds]


def test_a_bound_prints_as_an_inequality():
    bound = sl.regret_bound(targets.zero_one(), surrogates.hinge(), links.sign("1/3"))
    assert str(bound) == "target_regret <= 3/2 * surrogate_regret"
    assert bound.latex() == r"R_{\ell}(\psi(u), p) \le \frac{3}{2} \, R_{L}(u, p)"
    assert bound.latex() in bound._repr_latex_()


def test_an_inconsistent_pair_prints_its_witness():
    text = str(sl.regret_bound(targets.zero_one(), surrogates.hinge(), links.sign(1)))
    assert text.startswith("inconsistent")
    assert "p = (0, 1), u -> (1), report '1'" in text


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs TeX")
def test_latex_compiles_and_names_stay_text(tmp_path):
    body = "\n".join(rf"\[{each.latex()}\]" for each in examples())
    assert r"\input" not in body
    document = (
        rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    )
    (tmp_path / "page.tex").write_text(document, encoding="utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "page.tex"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, timeout=60)


def test_everything_survives_pickling():
    for each in examples():
        copy = pickle.loads(pickle.dumps(each))
        assert (copy, hash(copy), str(copy)) == (each, hash(each), str(each))


def test_a_matrix_may_be_an_array_or_sympys_and_decimals_are_as_typed():
    rows = [[0, 0.1], [0.3, 0]]
    exact = sl.Target([[0, "1/10"], ["3/10", 0]])
    assert sl.Target(rows) == sl.Target(np.array(rows)) == sl.Target(exact.matrix) == exact


def test_formulas_and_conditions_may_be_sympys():
    u = sympy.Symbol("u1")
    surrogate = sl.Surrogate([sympy.Max(0, 1 + u), sympy.Max(0, 1 - u)])
    link = sl.Link({2: ~(u < 0), 1: True})
    assert surrogate == surrogates.hinge() == sl.Surrogate(surrogate.formulas)
    assert sl.regret_bound(targets.zero_one(), surrogate, link).constant == 1
