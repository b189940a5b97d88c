import numpy as np
import pytest
from scipy.optimize import minimize

import decisionstats as dst
from decisionstats.dataset.functions import BENCHMARK_NAMES


@pytest.mark.parametrize("name", BENCHMARK_NAMES)
def test_the_authors_scores_are_reproduced(name, real_data):
    games = dst.load_dataset("candelieri_clicks").sel(function=name)
    assert games.score.count() == 14 * 20
    np.testing.assert_allclose(dst.benchmark(name)(games.location), games.score, rtol=0, atol=1e-8)


@pytest.mark.parametrize("name", BENCHMARK_NAMES)
def test_no_point_of_the_box_beats_the_optimum(name):
    function = dst.benchmark(name)
    lower, upper = np.transpose(function.bounds)
    assert ((lower <= function.maximizers) & (function.maximizers <= upper)).all()
    np.testing.assert_allclose(function(function.maximizers), function.optimum, atol=1e-9)
    points = np.random.default_rng(0).uniform(lower, upper, (50_000, 2))
    for start in [*points[np.argsort(function(points))[-3:]], *function.maximizers]:
        found = minimize(lambda x: -function(x), start, method="Nelder-Mead", bounds=function.bounds)
        assert -found.fun <= function.optimum + 1e-9


def test_unknown_names_and_wrong_shapes_are_refused():
    with pytest.raises(dst.DataError, match="'rastr'"):
        dst.benchmark("rastrigin")
    with pytest.raises(dst.DataError):
        dst.benchmark("levy")([1, 2, 3])
