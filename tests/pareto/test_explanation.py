import numpy as np
import pytest

import decisionstats as dst


@pytest.mark.parametrize("options", [{}, {"convention": "paper", "uncertainty": "sd", "kernels": "matern32"}])
def test_explanations_repeat_the_stored_labels(clicks, options):
    ds = dst.label_pareto(clicks, **options)
    for iteration in (4, 13, 20):
        why = dst.explain_decision(ds, "sim02", "branin", iteration)
        stored = ds.sel(user="sim02", function="branin", iteration=iteration)
        assert (why.pareto, why.chance, why.habit) == (stored.pareto, stored.chance, stored.habit)
        np.testing.assert_array_equal(why.tidy()["distance"], stored.kernel_distance)
        assert ("not Pareto" in why.summary()) != why.pareto


@pytest.mark.parametrize("axes", [1, 2, 4])
def test_the_surface_is_in_the_tasks_units(games, axes):
    x = np.random.default_rng(0).uniform(10, 20, (25, axes))
    ds = games((x, 3 * x[:, 0]), bounds=[(10, 20)] * axes, maximize=False)
    why = dst.explain_decision(ds, "u0", "1", 25, kernel="squared_exponential")
    np.testing.assert_allclose(why.clicks, x)
    assert abs(why.surface - 3 * why.surface.x0).max() < 0.3
    assert why.plot().axes[0].get_xlabel() == "x0"


def test_decisions_without_a_label_are_refused(clicks):
    for place, options, message in [
        (("sim01", "branin", 3), {}, "first 3"),
        (("sim01", "branin", 21), {}, "first 20"),
        (("nobody", "branin", 5), {}, "sim01"),
        (("sim01", "branin", 5), {"kernel": "rbf"}, "matern32"),
        (("sim01", "branin", 5), {"treshold": 1}, "threshold"),
    ]:
        with pytest.raises(dst.DataError, match=message):
            dst.explain_decision(clicks, *place, **options)
