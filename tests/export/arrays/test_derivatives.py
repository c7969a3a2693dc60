from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

import symloss as sl
from tests.export.arrays.examples import loss_of, precise

ROWS = np.array([(0.21, 0.29, 0.5), (0.9991, 0.0006, 0.0003), (3.0, 1.0, 2.0)])
SMOOTH = ["log", "brier", "spherical", "geometric", "norm -2", "ranked", "root of product"]
PIECES = "sum(Piecewise((2*p, p < 1/4), (1/4 + sqrt(p - 3/16), True)))"


def torch_gradient(torch, f, p, *rest):
    p = torch.tensor(p, requires_grad=True)
    f(p, *rest).sum().backward()
    return p.grad.numpy()


def jax_gradient(jax, f, p, *rest):
    return np.asarray(jax.jit(jax.grad(lambda p: f(p, *rest).sum()))(p))


@pytest.mark.parametrize("name", [*SMOOTH, "zero-one"])
def test_the_gradient_of_the_homogenised_risk_is_the_loss(name, torch, jax):
    loss = loss_of(name)
    want = precise(loss.formula, ROWS)
    assert_allclose(torch_gradient(torch, loss.homogenised.to_torch(), ROWS), want, atol=1e-13)
    assert_allclose(jax_gradient(jax, loss.homogenised.to_jax(), ROWS), want, atol=1e-13)


@pytest.mark.parametrize("name", SMOOTH)
def test_first_and_second_derivatives_pass_gradcheck(name, torch):
    f, logits = loss_of(name).to_torch(), torch.tensor(np.log(ROWS), requires_grad=True)
    assert torch.autograd.gradcheck(lambda z: f(z.exp(), [0, 0, 2]), logits)
    assert torch.autograd.gradgradcheck(lambda z: f(z.exp(), [0, 0, 2]), logits, fast_mode=True)


@pytest.mark.parametrize("a", [1 + 1e-9, 1.0, 2.5])
def test_derivatives_in_a_parameter_hold_at_a_removable_singularity(a, torch, jax):
    risk = sl.tsallis().risk
    step = 2.0**-14
    low, middle, high = (risk.to_numpy()(ROWS, a=a + k * step).sum() for k in (-1, 0, 1))
    slope, curvature = (high - low) / (2 * step), (high - 2 * middle + low) / step**2
    exponent = torch.tensor(a, dtype=torch.float64, requires_grad=True)
    value = risk.to_torch()(torch.tensor(ROWS), a=exponent).sum()
    (first,) = torch.autograd.grad(value, exponent, create_graph=True)
    assert_allclose(first.item(), slope, rtol=1e-6)
    assert_allclose(torch.autograd.grad(first, exponent)[0].item(), curvature, rtol=1e-5)
    assert_allclose(jax.grad(lambda a: risk.to_jax()(ROWS, a=a).sum())(a), slope, rtol=1e-6)


@pytest.mark.parametrize("name", ["tsallis 1/2", "geometric", "cobb-douglas", "norm -200"])
def test_a_slope_that_overflows_at_a_tiny_entry_spoils_no_other(name, torch):
    gradient = torch_gradient(torch, loss_of(name).to_torch(), [1e-300, 0.25, 0.75])
    assert not np.isnan(gradient).any()


def test_a_step_function_has_a_gradient_of_zero(torch):
    assert not torch_gradient(torch, loss_of("zero-one").to_torch(), ROWS).any()


def test_an_optimum_has_its_loss_as_gradient_at_and_beside_a_zero(torch):
    loss = sl.from_risk("2 - norm(p, 2) - sum(p^3)").antipolar()
    x = np.array([(0, 0, 1), (0, 1, 3), (1e-60, 1, 3)], float)
    got, want = torch_gradient(torch, loss.homogenised.to_torch(), x), loss.to_numpy()(x)
    assert_allclose(got[want < np.inf], want[want < np.inf], rtol=1e-8, atol=1e-12)


def test_a_branch_not_taken_gives_no_nan(torch, jax):
    loss, p = sl.from_risk(PIECES), np.array([[0.1, 0.3, 0.6]])
    want = precise(loss.formula, p)
    assert_allclose(torch_gradient(torch, loss.homogenised.to_torch(), p), want)
    assert_allclose(jax_gradient(jax, loss.homogenised.to_jax(), p), want)
    assert np.isfinite(
        torch.autograd.functional.hessian(loss.risk.to_torch(), torch.tensor(p[0])).numpy()
    ).all()


def test_a_closed_antipolar_has_its_loss_as_gradient_on_a_face(torch, jax):
    antipolar, x = sl.brier().antipolar(), np.array([[1, 1.5, 10], [2, 1, 1.2], [1, 1, 1.0]])
    want = precise(antipolar.formula, x)
    assert_allclose(torch_gradient(torch, antipolar.homogenised.to_torch(), x), want, atol=1e-14)
    assert_allclose(jax_gradient(jax, antipolar.homogenised.to_jax(), x), want, atol=1e-14)


@pytest.mark.parametrize("name", ["log", "tsallis 1/2", "root of product"])
def test_confident_and_masked_logits_have_finite_gradients(name, torch, jax):
    dtype = np.float32
    logits = np.array([(0, 1, -np.inf), (60, 0, 1), (0, 30, 1), (0.5, 0, 1), (900, 0, 0)], dtype)
    y, loss = np.zeros(5, int), loss_of(name)
    f, g = loss.to_torch(), loss.to_jax()
    by_torch = torch_gradient(torch, lambda z: f(z.softmax(-1), y), logits)
    by_jax = jax_gradient(jax, lambda z: g(jax.nn.softmax(z), y), logits)
    assert by_torch.dtype == by_jax.dtype == dtype
    assert_allclose(by_torch, by_jax, rtol=1e-3, atol=1e-5, equal_nan=False)
    two = torch_gradient(torch, lambda z: f(z.softmax(-1), 0), logits[0, :2])
    assert_allclose(by_torch[0], [*two, 0], rtol=1e-4, atol=1e-6)


def test_a_batch_with_a_few_doubted_rows_has_the_same_gradient_in_both(torch, jax):
    p = np.random.default_rng(0).dirichlet(np.ones(3), 101)
    p[[3, 50, 100]] = [(1, 1e-9, 1e-12), (0.999, 0.001, 0), (1e-5, 1, 1e-5)]
    loss = loss_of("brier")
    want = torch_gradient(torch, loss.to_torch(), p, 0)
    assert_allclose(jax_gradient(jax, loss.to_jax(), p, 0), want, rtol=1e-9, atol=1e-30)


def test_a_long_batch_has_second_derivatives_outside_a_jit(torch, jax):
    generator = np.random.default_rng(0)
    p, direction = (
        generator.dirichlet(np.full(40, 0.002), 70) + 1e-9,
        generator.normal(size=(70, 40)),
    )
    y, loss = p.argmax(axis=1), sl.from_risk("a (1 - sum(p^3))")
    in_torch, in_jax = loss.to_torch(), loss.to_jax()
    _, want = torch.autograd.functional.hvp(
        lambda p: in_torch(p, y, a=2).sum(), torch.tensor(p), torch.tensor(direction)
    )
    gradient = jax.grad(jax.jit(lambda p, y: in_jax(p, y, a=2).sum()))
    got = jax.jit(jax.grad(lambda p, y: (gradient(p, y) * direction).sum()))(p, y)
    assert_allclose(got, want, rtol=1e-8)


def test_the_link_loss_has_the_inverse_link_as_gradient(torch, jax):
    scores = np.array([(0, 0.5, -np.inf), (1000, 999, 0), (0.25, 0, 0.5)])
    for loss in (sl.log_loss(), sl.brier()):
        want = loss.inverse_link.to_numpy()(scores) - [1, 0, 0]
        assert_allclose(
            torch_gradient(torch, loss.fenchel_young.to_torch(), scores, 0), want, atol=1e-9
        )
        assert_allclose(jax_gradient(jax, loss.fenchel_young.to_jax(), scores, 0), want, atol=1e-9)


def test_vmap_maps_rows_labels_and_parameters(torch, jax):
    loss, rows, y = sl.tsallis(), np.array([*ROWS, (0, 1, 3)]), np.array([0, 0, 2, 0])
    a = np.array([0.5, 2.0, 1.0, 1.5])
    want = [loss.to_numpy()(*case[:2], a=case[2]) for case in zip(rows, y, a, strict=True)]
    f, g = loss.to_jax(), loss.to_torch()
    assert_allclose(jax.jit(jax.vmap(lambda p, y, a: f(p, y, a=a)))(rows, y, a), want)
    assert_allclose(
        torch.vmap(lambda p, y, a: g(p, y, a=a))(*map(torch.tensor, (rows, y, a))), want
    )
    assert_allclose(jax.vmap(lambda p: f(p, a=0.5))(rows), loss.to_numpy()(rows, a=0.5))


def test_inside_a_trace_an_invalid_row_gives_nan(jax):
    f = jax.jit(lambda p, y, a: sl.tsallis().to_jax()(p, y, a=a))
    p = np.array([(0.5, 0.5), (1.5, -0.5), (0, 0), (0.5, 0.5), (0.5, 0.5)])
    y = np.array([0, 0, 0, -1, 2])
    assert_allclose(f(p, y, 2.0), [0.5, *[np.nan] * 4])
    assert np.isnan(f(p, y, -1.0)).all()


def test_tensors_keep_their_type(torch):
    f = loss_of("log").to_torch()
    for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64):
        assert f(torch.tensor([[0.0, 1.0], [0.5, 0.5]], dtype=dtype)).dtype == dtype


def test_an_arcsine_at_the_end_of_its_domain_gives_no_nan(torch):
    f = sl.beta_family(0.5, 0.5).to_torch()
    assert np.isfinite(torch_gradient(torch, f, np.array([[1e-20, 1]]), [1])).all()


def test_a_parameter_is_not_rounded_out_of_its_condition(torch):
    f, p = sl.from_risk("log(sum(p^a))/(1 - a)", where="0 < a < 1").to_torch(), torch.ones(2)
    assert_allclose(f(p, a=1 - 2.0**-30), np.log([2, 2]), rtol=1e-6)


@pytest.mark.parametrize("risk", ["-sum(p log p + (1-p) log(1-p))", "1 - sum(p^4)", "1/sum(1/p)"])
def test_the_link_loss_has_the_gradient_of_the_envelope_theorem_at_masks_and_far_scores(risk):
    torch = pytest.importorskip("torch")
    loss, y = sl.from_risk(risk), [0, 1, 1, 0]
    v = np.array([[0.3, -0.2, -np.inf], [0.3, -0.2, -2e3], [200, 0, 0], [1, -np.inf, -np.inf]])
    scores = torch.tensor(v, requires_grad=True)
    loss.fenchel_young.to_torch()(scores, torch.tensor(y)).sum().backward()
    expected = loss.inverse_link.to_numpy()(v) - np.eye(3)[y]
    np.testing.assert_allclose(scores.grad, expected, atol=1e-9)


@pytest.mark.parametrize(
    "risk", ["3 - sqrt((p1 - p2)^2 + 4 p3^2)", "sqrt(p1 min(p2, 2 p3))", "tanh((p1 p2 p3)^(1/3))"]
)
def test_an_optimum_has_the_envelope_gradient_at_an_apex_and_at_a_mask(risk):
    torch = pytest.importorskip("torch")
    loss, v = sl.from_risk(risk), np.array([[0.1, -0.05, 0.2], [0.1, -0.05, -np.inf]])
    scores = torch.tensor(v, requires_grad=True)
    loss.fenchel_young.to_torch()(scores)[:, 0].sum().backward()
    expected = loss.inverse_link.to_numpy()(v) - [1, 0, 0]
    np.testing.assert_allclose(scores.grad, expected, atol=1e-7)


def test_an_antipolar_keeps_its_gradient_where_an_entry_of_the_minimiser_underflows():
    torch = pytest.importorskip("torch")
    dual = sl.from_risk("-sum(p log(p/(1 + p)))").antipolar()
    x = torch.tensor([4, 26, 3.7, 0.005], dtype=torch.float64, requires_grad=True)
    dual.homogenised.to_torch()(x).backward()
    np.testing.assert_allclose(x.grad, [0, 0, 0, 1 / np.log(2)], atol=1e-12)


def test_the_antipolar_of_a_high_power_and_a_linear_term_has_its_loss_as_gradient():
    torch = pytest.importorskip("torch")
    dual = sl.from_risk("(1 - sum(p^12))/11 + p1/7", n=3).antipolar()
    x = torch.ones(3, dtype=torch.float64, requires_grad=True)
    dual.homogenised.to_torch()(x).backward()
    np.testing.assert_allclose(x.grad, np.array(dual([1, 1, 1]).n(), float).ravel(), rtol=1e-8)


def differences(f, p, step=1e-6):
    moves = step * np.eye(len(p))
    return (f(p + moves) - f(p - moves)) / (2 * step)


@pytest.mark.parametrize("p", [(1.0, 1.0, 1.0), (2.0, 2.0, 1.0), (2.0, 1.0, 1.0)])
def test_a_tie_is_no_kink_for_a_norm_in_the_careful_stage(p, torch):
    # A parameter at its removable singularity sends every row there.
    loss = sl.tsallis() + sl.pseudospherical(3) + sl.from_risk("norm(p, -2)")
    want = differences(lambda at: loss.to_numpy()(at, 1, a=1), np.array(p))
    f = loss.to_torch()
    assert_allclose(torch_gradient(torch, lambda at: f(at, 1, a=1), np.array(p)), want, atol=1e-8)


def test_a_form_that_is_not_used_puts_no_nan_into_the_gradient_of_a_small_regret(torch):
    regret = sl.from_risk("sum(w_i p_i^a)^(1/a)", where="(w_i > 0) & (0 < a < 1)").regret
    f, g = (
        partial(h, [1.0, 2, 3], a=0.3, w=[1, 2, 0.5])
        for h in (regret.to_torch(), regret.to_numpy())
    )
    report = np.array([0.2, 0.35, 0.45])
    assert_allclose(torch_gradient(torch, f, report), differences(g, report), atol=1e-8)


def test_padding_in_a_trace_can_be_masked_after_the_call(jax):
    rows, labels = np.array([[0, 0, 0], [0.2, 0.3, 0.5], [0.2, 0.3, 0.5]]), np.array([0, 0, -1])
    f, is_real = sl.spherical().to_jax(), np.array([False, True, False])
    masked = jax.grad(lambda p, y: jax.numpy.where(is_real, f(p, y), 0).sum())
    assert np.isnan(jax.jit(f)(rows, labels)).tolist() == [True, False, True]
    assert (jax.jit(masked)(rows, labels) != 0).any(axis=1).tolist() == [False, True, False]


def test_a_bad_row_is_named_inside_a_functional_gradient(torch):
    f = sl.spherical().to_torch()
    with pytest.raises(sl.SymlossError, match="non-negative"):
        torch.func.grad(lambda p: f(p, 0))(torch.tensor([0.5, -0.1, 0.6]))


@pytest.mark.parametrize("backend", ["torch", "jax"])
def test_tensors_are_made_from_narrow_labels_and_reversed_rows(backend):
    pytest.importorskip(backend)
    f, rows = getattr(sl.log_loss(), f"to_{backend}")(), np.ones((1, 300))[:, ::-1]
    for kind in (np.int8, np.uint8, np.uint64, np.float16):
        assert_allclose(f(rows, np.array([127], kind)), np.log(300), rtol=1e-6)
    with pytest.raises(sl.SymlossError, match="equal length"):
        f([f([1, 1]), f([1, 1, 1])])


@pytest.mark.parametrize("risk", ["1 - sum(p^2)", "1 - sum(p^3)", "2 - norm(p, 3) - norm(p, 4)"])
def test_work_stays_on_a_device_that_holds_no_data(risk, torch):
    p = torch.ones(5, 3, device="meta", requires_grad=True)
    found = sl.from_risk(risk).antipolar().to_torch()(p, torch.zeros(5, dtype=int, device="meta"))
    (gradient,) = torch.autograd.grad(found.sum(), p)
    assert (found.shape, gradient.shape, gradient.is_meta) == ((5,), (5, 3), True)


def test_a_sparse_tensor_is_read_as_its_entries(torch):
    p = torch.tensor([[0.0, 0.5, 0.5]]).to_sparse()
    assert sl.brier().to_torch()(p).tolist() == [[1.5, 0.5, 0.5]]


@pytest.mark.parametrize(
    ("risk", "scores"),
    [
        ("min(c p1, (1 - c) p2, 1/6)", [0.1, 0.3]),
        ("min(c sqrt(p1), sqrt(p2)) + p1 p2", [0.3, 0.35]),
        ("sum(min(p, c^2) - p log p)", [0.6, 1.5, 1.7]),
    ],
)
def test_a_root_that_rests_on_a_kink_moves_with_it(risk, scores, torch):
    f = sl.from_risk(risk, len(scores), where="0 < c < 1").inverse_link.to_torch()
    v, c = (torch.tensor(it, dtype=torch.float64, requires_grad=True) for it in (scores, 0.45))
    assert abs(f(v, c=c + 0.01) - f(v, c=c)).max() > 1e-3
    assert torch.autograd.gradcheck(lambda v, c: f(v, c=c), (v, c))
    # These slopes are good to about 1e-10, which a shorter step would magnify past the tolerance.
    assert torch.autograd.gradgradcheck(lambda v, c: f(v, c=c), (v, c), eps=1e-4)
