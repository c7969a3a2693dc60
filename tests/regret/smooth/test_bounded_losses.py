"""Bounded margin losses, whose transfers hold long numbers with roots in them."""

import numpy as np
import pytest

import symloss as sl


def test_the_wave_loss_has_the_transfer_that_a_grid_gives():
    def loss(v):
        return 1 - 1 / (1 + (1 - v) ** 2 * np.exp(1 - v))

    v, theta = np.linspace(-30, 30, 6001), np.linspace(0.02, 1, 50)[:, None]
    risks = (1 + theta) / 2 * loss(v) + (1 - theta) / 2 * loss(-v)
    gaps = risks[:, v <= 0].min(axis=1) - risks.min(axis=1)
    psi = sl.margin_bound("1 - 1/(1 + (1 - v)^2 exp(1 - v))").psi.to_numpy()
    # The convex hull of the gaps leaves 0 along their flattest chord.
    assert psi(0.01) / 0.01 == pytest.approx((gaps / theta.ravel()).min(), rel=1e-4)
