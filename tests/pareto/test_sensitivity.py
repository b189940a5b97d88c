import numpy as np
import pytest

import decisionstats as dst


def test_each_variant_equals_labelling_from_scratch(clicks):
    baseline = dst.label_pareto(clicks, candidates=10)
    vary = {
        "kernels": ["matern32"],
        "uncertainty": ["sd"],
        "threshold": [0.01],
        "prior": [False],
        "candidates": [7],
    }
    table = dst.label_sensitivity(baseline, "function", vary=vary).tidy()
    assert table["setting"].unique().tolist() == ["baseline", *vary]
    for setting, (value,) in vary.items():
        ds = dst.label_pareto(clicks, **{"candidates": 10, setting: value})
        rows, expected = table[table["setting"] == setting], dst.pareto_rates(ds, "function").tidy()
        np.testing.assert_allclose(
            rows[["rate", "chance", "habit", "conf_low"]], expected[["rate", "chance", "habit", "conf_low"]]
        )
        same = (ds.pareto == baseline.pareto).sum(["user", "iteration"]) / 51
        np.testing.assert_allclose(rows["agreement"], same)


def test_rescaled_distances_are_the_papers(clicks):
    table = dst.label_sensitivity(clicks, "function", vary={"convention": ["paper", "paper_rescaled"]}).tidy()
    distance, within = dst.label_pareto(clicks, convention="paper").front_distance, ["user", "iteration"]
    rescaled = (distance - distance.min(within)) / (distance.max(within) - distance.min(within))
    ours = table[table["value"] == "paper_rescaled"]
    np.testing.assert_allclose(ours["rate"], (rescaled <= 1e-4).sum(within) / 51)
    assert ours["chance"].mean() > table.loc[table["value"] == "paper", "chance"].mean()


def test_defaults_vary_every_setting(clicks):
    sensitivity = dst.label_sensitivity(clicks.sel(function="branin"))
    settings = ["baseline", "kernels", "uncertainty", "candidates", "threshold", "prior", "convention"]
    assert sensitivity.tidy()["setting"].unique().tolist() == settings
    assert "paper_rescaled" in sensitivity.summary()
    assert len(sensitivity.plot().axes[1].patches) == len(sensitivity.tidy())


@pytest.mark.parametrize(("vary", "message"), [({"warmup": [2]}, "'kernels'"), ({"threshold": 0.1}, "list")])
def test_bad_variations_are_refused(clicks, vary, message):
    with pytest.raises(dst.DataError, match=message):
        dst.label_sensitivity(clicks, vary=vary)
