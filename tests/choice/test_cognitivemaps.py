"""Against a plain implementation, and the fits that Wu et al. (2020) published."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import decisionstats as dst
from benchmarks import simulated_choices as simulated
from benchmarks.choice import MODELS, heights, person_contexts
from decisionstats._numerics.choice.exceedance import protected_exceedance

PLAIN = {"mean": 20, "sd": 4, "lapse": 0.05, "length_scale": 1.2}
FULL = {"mean": 12, "sd": 2, "log1p(step)": -1.5, "repeat": 0.5, "visited": 0.3, "log1p(from_best)": -0.8}


@pytest.fixture(scope="module")
def study(real_data):
    return dst.load_dataset("cognitivemaps").isel(user=slice(12))


@pytest.fixture(scope="module")
def published(real_data):
    return pd.read_csv(real_data / "cognitivemaps" / "authors_fits.csv")


@pytest.mark.parametrize(
    ("column", "fixed"), [("loss_plain", PLAIN), ("loss_full", FULL | {"lapse": 0.02, "length_scale": 0.8})]
)
def test_losses_at_fixed_parameters(reference, column, fixed):
    expected = pd.read_csv(reference / "choice.csv", dtype={"id": str})
    ds = dst.load_dataset("cognitivemaps").sel(user=expected["id"].unique().tolist())
    formula = "choice ~ " + " + ".join(list(fixed)[:-2])
    fit = dst.choice_model(formula, ds, learner=dst.GaussianProcess(), fixed=fixed, score_range=(0, 100))
    found = fit.by_decision().groupby(["user", "function"])["loss"].sum()
    games = list(zip(expected["id"], expected["context"] + "/" + expected["round"].astype(str), strict=True))
    np.testing.assert_allclose(found[games], expected[column], atol=1e-5, rtol=0)


def authors_loss(ds, row):
    game = ds.sel(user=[str(row.id)], function=[f"{row.context}/{row.round}"])
    if row.model == "RBF":
        found = dst.beliefs(game, dst.GaussianProcess(), length_scale=row.length_scale, score_range=(0, 100))
    else:
        found = dst.beliefs(
            game, dst.MeanTracker(prior_variance=5), error_sd=row.error_sd, score_range=(0, 100)
        )
    utility = (found["mean"].to_numpy() + row.beta * found["sd"].to_numpy())[0, 0, 1:]
    p = special.softmax(np.where(utility < 0, 1e-4, utility) / row.tau, axis=1)
    tile = (game["location"].to_numpy()[0, 0, 1:] @ [8, 1]).astype(int)
    return -np.log(np.maximum(p[np.arange(19), tile], 1e-5)).sum()


@pytest.mark.parametrize(("model", "share"), [("RBF", 0.85), ("BMT", 0.95)])
def test_beliefs_give_the_authors_losses(study, published, model, share):
    rows = published[published["id"].astype(str).isin(study["user"].values) & (published["model"] == model)][
        ::4
    ]
    gaps = np.abs([authors_loss(study, row) - row.loss for row in rows.itertuples()])
    assert (gaps < 0.1).mean() >= share


@pytest.mark.parametrize(
    ("context", "expected", "digits"), [("Conceptual", 0.99704, 5), ("Spatial", 0.9999959, 7)]
)
def test_the_authors_exceedance_probabilities(published, context, expected, digits):
    losses = published[published["context"] == context].pivot_table("loss", "id", "model", "sum")
    assert round(protected_exceedance(-losses[["RBF", "BMT"]].to_numpy()).protected[0], digits) == expected


def test_a_higher_peak_at_a_long_length_scale_is_found(real_data):
    ds = simulated.read(person_contexts()).isel(user=[16, 41, 49, 56])
    assert (heights(MODELS[-1], ds) > heights(MODELS[-1], ds, thorough=True) - 1).all()
