import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose

import symloss as sl

matplotlib = pytest.importorskip("matplotlib")
matplotlib.use("Agg")
plt = pytest.importorskip("matplotlib.pyplot")
pytest.importorskip("mpltern")
# Older matplotlib calls pyparsing by names that it has deprecated.
pytestmark = pytest.mark.filterwarnings("error", "ignore:.* deprecated.* use ")

TARGET = sl.Target([[0, 1], [1, 0]], reports=["-1", "+1"])
HINGE = sl.Surrogate(["max(0, 1 + u1)", "max(0, 1 - u1)"])


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def points(line):
    x, y = line.get_data()
    return x[np.isfinite(y)], y[np.isfinite(y)]


def test_curves_are_drawn_against_the_second_probability():
    x, y = points(sl.from_risk("-p2*log(p2)").plot().lines[0])
    assert_allclose(y[1:], -x[1:] * np.log(x[1:]), atol=1e-12)
    x, y = points(sl.log_loss().plot("loss").lines[1])
    assert_allclose(y, -np.log(x), atol=1e-12)
    x, y = points(sl.log_loss().plot("weight").lines[0])
    assert_allclose(y, 1 / (x * (1 - x)))


def test_the_superprediction_set_and_its_antipolar_have_the_right_edges():
    own, dual = (
        np.array(points(line))[:, 40:-40] for line in sl.log_loss().plot("superprediction").lines
    )
    assert_allclose(np.exp(-own).sum(axis=0), 1)
    assert_allclose(-(dual * np.log(dual / dual.sum(axis=0))).sum(axis=0), 1)


def test_a_boundary_plot_has_one_line_a_loss_and_no_shading():
    ax = sl.log_loss().plot("boundary", ax=sl.brier().plot("boundary"))
    assert (len(ax.lines), len(ax.patches)) == (2, 0)
    assert_allclose(np.exp(-np.array(points(ax.lines[1]))[:, 40:-40]).sum(axis=0), 1)


def test_a_jump_is_not_joined_and_a_pole_does_not_flatten_the_plot():
    assert np.nanmax(np.abs(np.diff(sl.zero_one().plot("loss").lines[0].get_ydata()))) == 0
    assert sl.boosting().plot("loss").get_ylim()[1] < 10


def test_losses_that_share_axes_differ_in_colour_and_in_dashes():
    ax = plt.subplots()[1]
    for loss in (sl.log_loss(), sl.brier(), sl.spherical()):
        assert loss.plot(ax=ax) is ax
    assert len({line.get_color() for line in ax.lines}) == 3
    assert len({line.get_linestyle() for line in ax.lines}) == 3
    assert len(ax.get_legend().get_texts()) == 3
    assert ax.get_xlabel() and ax.get_ylabel()


def test_ternary_contours_lie_on_level_sets():
    ax = sl.brier(3).plot(ax=plt.subplots()[1])
    contours = ax.collections[-1]
    for level, path in zip(contours.levels, contours.get_paths(), strict=True):
        x, y = path.vertices[path.codes != path.CLOSEPOLY].T
        first = y * 2 / np.sqrt(3)
        p = np.stack([first, 1 - x - first / 2, x - first / 2])
        assert_allclose(1 - (p**2).sum(axis=0), level, atol=2e-3)


@pytest.mark.parametrize(
    "draw",
    [
        lambda: sl.log_loss().plot("loss", n=3),
        lambda: sl.constant(3).plot(),
        lambda: sl.constant().plot("superprediction"),
        lambda: sl.tsallis("a").plot(a=3, label=r"_$\oops{ <b>"),
        lambda: sl.ranked_probability(3).antipolar().plot(ax=sl.zero_one(3).plot()),
        lambda: sl.Target([[0, 1], [1, 0]], reports=["$", r"$\a$"]).plot(),
        lambda: sl.targets.abstain(3).surrogate().plot(),
        lambda: HINGE.plot("loss"),
        lambda: sl.Surrogate(["exp(u1)", "exp(-u1)"]).plot(),
        lambda: sl.links.bep(4).plot(),
        lambda: sl.regret_bound(TARGET, HINGE).plot("link"),
    ],
)
def test_every_plot_renders(draw):
    draw().figure.canvas.draw()


def test_a_link_is_drawn_where_it_changes():
    ax = sl.Link([("+1", "u1 >= 1/2"), ("-1", "True")]).plot()
    x, y = points(ax.lines[0])
    reports = [ax.get_yticklabels()[int(k)].get_text() for k in y]
    assert reports == ["+1" if u >= 0.5 else "-1" for u in x]


def test_transfers_show_target_regret_against_surrogate_regret():
    link = sl.Link([("+1", "u1 >= 1/2"), ("-1", "True")])
    x, y = points(sl.regret_bound(TARGET, HINGE, link).plot().lines[0])
    assert_allclose(y, 2 * x)
    x, y = points(sl.margin_bound("exp(-v)").plot().lines[0])
    assert_allclose(x, 1 - np.sqrt(1 - y**2), atol=1e-12)


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: sl.tsallis("a").plot(), "numbers for a"),
        (lambda: sl.brier(5).plot(), "two or three classes"),
        (lambda: sl.brier(3).plot("weight"), "two classes"),
        (lambda: sl.brier().plot("pie"), '"risk", "loss"'),
        (lambda: sl.brier().plot(ax="left"), "Axes"),
        (lambda: sl.brier(2).plot(ax=sl.brier(3).plot()), "three classes"),
        (lambda: sl.targets.abstain(4).plot(), "two or three classes"),
        (lambda: sl.links.bep(8).plot(), "one or two coordinates"),
        (lambda: HINGE.plot("loss", reach=-1), "positive number"),
        (lambda: sl.regret_bound(TARGET, HINGE, sl.Link([("+1", "True")])).plot(), "inconsistent"),
    ],
)
def test_a_plot_says_what_it_needs(draw, message):
    with pytest.raises(sl.SymlossError, match=message):
        draw()


def test_a_missing_extra_says_what_to_install(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("matplotlib")]:
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(sl.MissingExtraError, match=r"\[plot\]"):
        sl.brier().plot()
    monkeypatch.undo()
