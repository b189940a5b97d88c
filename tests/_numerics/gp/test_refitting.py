import numpy as np
import pytest

from decisionstats._numerics.gp.fitting import fit_steps, prior_mode
from decisionstats._numerics.gp.kernels import KERNELS
from decisionstats._numerics.gp.refitting import SETTLED_CLICKS, FitPath

FIRST, STOP = 3, 90


def game(axes):
    rng = np.random.default_rng(axes)
    x = rng.random((STOP, axes))
    return x, np.sin(5 * x).sum(axis=1) + rng.normal(0, 0.2, STOP)


@pytest.mark.parametrize("axes", [1, 2, 4])
@pytest.mark.parametrize("kernel", range(len(KERNELS)))
def test_following_the_optima_matches_all_descents(kernel, axes):
    x, scores = game(axes)
    followed = FitPath(x, scores, FIRST, kernel, True).after(range(FIRST, STOP))
    thorough = fit_steps(x, scores, FIRST, STOP, kernel, True, prior_mode(axes))
    early = SETTLED_CLICKS - FIRST
    np.testing.assert_array_equal(followed[:early], thorough[:early])
    assert np.mean(followed[early:, -1] > thorough[early:, -1] - 0.02) >= 0.95


@pytest.mark.parametrize("size", [1, 7, 38])
def test_fits_depend_neither_on_batches_nor_on_later_clicks(size):
    x, scores = game(2)
    whole = FitPath(x, scores, FIRST, 2, True).after(range(FIRST, STOP))
    path = FitPath(x[:70], scores[:70], FIRST, 2, True)
    pieces = [path.after(range(start, min(start + size, 70))) for start in range(FIRST, 70, size)]
    np.testing.assert_array_equal(np.concatenate(pieces), whole[: 70 - FIRST])


def test_a_long_run_of_equal_scores_has_no_fit_until_they_differ():
    x, scores = game(2)
    scores[:50] = 1.0
    fits = FitPath(x, scores, 45, 0, True).after(range(45, 55))
    assert np.isnan(fits[:, -1]).tolist() == [True] * 6 + [False] * 4
    assert np.isfinite(fits[:, :-1]).all()
