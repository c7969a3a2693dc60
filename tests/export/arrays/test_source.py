import ast
import subprocess
import sys
from collections import Counter

import mpmath
import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose

import symloss as sl
from symloss.algebra.definition import Argument, Definition, Domain
from symloss.algebra.given import Given
from symloss.export.arrays import source, to_numpy
from symloss.nodes import P, SumOver, V, parameter
from tests.export.arrays.examples import BACKENDS, EDGES, assert_digits, exported, loss_of, precise


def formula_of(expr, symbol=P, domain=Domain.SIMPLEX):
    return sl.Formula(Definition("f", expr, (Argument(symbol, domain, "p"),), Given()))


def test_the_source_of_a_closed_form_runs_without_symloss_or_sympy(tmp_path):
    (tmp_path / "exported.py").write_text(sl.tsallis().source())
    script = (
        "import sys; sys.modules.update(symloss=None, sympy=None, scipy=None); import exported;"
        "print(exported.loss([[1, 0], [0.5, 0.5]], [1, 1], a=2).tolist())"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True)
    assert done.stdout.decode().strip() == "[2.0, 0.5]"


@pytest.mark.parametrize("backend", ["numpy", "torch", "jax"])
def test_each_back_end_has_a_source_that_stands_alone(backend):
    pytest.importorskip(backend)
    loss, namespace = loss_of("root of product"), {}
    text = loss.source(backend)
    assert "import symloss" not in text
    assert "from symloss" not in text
    names = Counter(
        node.targets[0].id if isinstance(node, ast.Assign) else getattr(node, "name", None)
        for node in ast.parse(text).body
    )
    assert all(count == 1 for name, count in names.items() if name not in (None, "SymlossError"))
    exec(text, namespace)
    assert_allclose(np.asarray(namespace["loss"](EDGES)), loss.to_numpy()(EDGES), rtol=1e-5)


def test_an_unknown_back_end_is_refused():
    with pytest.raises(sl.SymlossError, match="numpy"):
        sl.brier().source("fortran")


def test_a_name_never_becomes_code():
    name = 'a"""); raise SystemExit("\n'
    definition = formula_of(parameter(name) * SumOver(P**2))._definition
    assert to_numpy(definition)([1, 1], **{name: 4}) == 2
    exec(source(definition), {})


@pytest.mark.parametrize("backend", BACKENDS)
def test_lambert_w_of_a_huge_exponential_is_real(backend):
    f = exported(formula_of(sympy.LambertW(sympy.exp(V)), V, Domain.SCORES), backend)
    scores = [1000.0, 1.0, -40.0, 1e300]
    want = [float(mpmath.lambertw(mpmath.exp(v)).real) for v in scores[:3]]
    assert_digits(f(scores), np.array([*want, 1e300]))


@pytest.mark.parametrize("backend", BACKENDS)
def test_every_function_that_the_reader_knows_is_exported(backend):
    names = "sin cos tan cot sec csc sinh cosh tanh coth sech csch asin acos atan acot asinh atanh"
    names += " asech acsch erf erfc exp log LambertW Abs sign"
    terms = [getattr(sympy, name)(P) for name in names.split()]
    terms += [function(1 + P) for function in (sympy.acosh, sympy.asec, sympy.acsc, sympy.acoth)]
    terms += [sympy.LambertW(-P / 3, -1), sympy.LambertW(-P / 3), 2**P]
    rows = np.array([(0.21, 0.29, 0.5), (0.9, 0.001, 0.099)])
    for some in (terms[:24], terms[24:]):
        formula = formula_of(sympy.Add(*(k * term for k, term in enumerate(some, start=1))))
        assert_digits(exported(formula, backend)(rows), precise(formula, rows, digits=30))


def test_a_sum_of_thousands_of_terms_is_exported():
    formula = formula_of(sympy.Add(*(k * P.at(k) ** 2 for k in range(1, 3001))))
    assert_allclose(formula.to_numpy()(np.ones(3000)), 3001 / 6000)


@pytest.mark.parametrize("name", ["epsilon", "scale", "w_max", "loss"])
def test_a_source_takes_its_parameters_by_their_own_names(name):
    namespace = {}
    exec(sl.from_risk(f"{name} * (1 - sum(p^2))", where=f"{name} > 0").source(), namespace)
    assert_allclose(namespace["loss"]([1, 1], **{name: 3}), [1.5, 1.5])


def test_a_source_with_a_solver_and_a_constant_vector_runs():
    loss, namespace = sl.from_risk("sum([1, 2, 5] * p * (1 - p^2))"), {}
    exec(loss.inverse_link.source(), namespace)
    p = [0.2, 0.3, 0.5]
    assert_allclose(namespace["inverse_link"](loss.link.to_numpy()(p)), p, rtol=1e-12)
