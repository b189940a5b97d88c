"""New studies from a fitted choice model, with one of its population's effects set by hand."""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats, draw_seed
from decisionstats.choice import ChoiceFit
from decisionstats.choice.fitting.batches import Workers
from decisionstats.dataset.names import remedy_for_missing
from decisionstats.errors import DataError
from decisionstats.search.casting import in_proportion
from decisionstats.search.choice_agents.fitted_players import FittedPlayers
from decisionstats.search.planning.replicas import Replicas, count_unconverged, refit


@dataclass(frozen=True, eq=False)
class ChoiceStudies:
    """What a worker needs to simulate and test studies of any size."""

    players: FittedPlayers
    replicas: Replicas
    term: str
    together: ClassVar[int] = 1

    def p_values(self, players: int, count: int, rng: np.random.Generator) -> Floats:
        """Of `count` studies; NaN where the fit failed."""
        found = np.full(count, np.nan)
        for study in range(count):
            models = in_proportion(self.players.strata, players, rng)
            ds = self.replicas.simulate(self.players, models, draw_seed(rng)).ds
            try:
                fit = refit(self.players.fit, ds, Workers(1))
            except (DataError, np.linalg.LinAlgError):
                continue
            if not count_unconverged(fit):
                found[study] = fit.tidy().set_index("term")["p_value"][self.term]
        return found


def tested_parameter(fit: ChoiceFit, term: str) -> pd.DataFrame:
    """The term's row of `tidy`."""
    table = fit.tidy().dropna(subset="p_value")
    if term not in set(table["term"]):
        # rate:group is tested as logit(rate):group, however like repeat:group it looks.
        name, colon, effect = str(term).partition(":")
        scaled = [other for other in table["term"] if other.endswith(f"({name}){colon}{effect}")]
        remedy = remedy_for_missing(scaled[0] if scaled else term, table["term"])
        raise DataError(f"The model has no test of {term!r}. ", remedy)
    return table[table["term"] == term].reset_index(drop=True)


def choice_studies(fit: ChoiceFit, row: pd.Series, replicas: Replicas) -> ChoiceStudies:
    """Studies in which the term of this row of `tidy` has the value `row["simulated"]`."""
    if row["simulated"] != row["estimate"]:
        fit = _with_value(fit, row, float(row["simulated"]))
    return ChoiceStudies(replicas.players(fit), replicas, row["term"])


def _with_value(fit: ChoiceFit, row: pd.Series, value: float) -> ChoiceFit:
    """Change one of the population's coefficients: that of sd for β, and that of mean for τ."""
    study, free = fit.study, list(fit.study.space.free)
    means = fit.population.means.to_numpy().reshape(len(study.between.names), -1, len(free))
    place = next(place for place, effect in study.effects.items() if effect == row["effect"])
    name = row["parameter"]
    if row["kind"] == "ratio":
        name, value = _weight_for_ratio(fit, means, place, row, value)
    change, at = np.zeros(means.shape), (*place, free.index(name))
    change[at] = value - means[at]
    step = np.linalg.solve(study.population_to_plain, change.ravel()).reshape(len(means), -1)
    return replace(fit, estimates=fit.estimates._replace(coefficients=fit.estimates.coefficients + step))


def _weight_for_ratio(
    fit: ChoiceFit, means: Floats, place: tuple[int, int], row: pd.Series, value: float
) -> tuple[str, float]:
    """The weight, and its coefficient, that give β = sd / mean or τ = 1 / mean this value or difference."""
    space, name = fit.study.space, "sd" if row["parameter"] == "beta" else "mean"
    if ":" in row["effect"] or name not in space.free:
        raise DataError(
            f"{row['term']} cannot be set by hand. Set the effect of a fitted weight, such as sd or mean."
        )

    def weight(term: str, at: tuple[int, int]) -> float:
        if term in space.free:
            return float(means[(*at, list(space.free).index(term))])
        return space.fixed[term] if at == (0, 0) else 0.0

    baseline = weight("mean", (0, 0))
    if place == (0, 0):  # only β has a test there
        return name, value * baseline
    if name == "sd":
        beta = weight("sd", (0, 0)) / baseline + value
        return name, beta * (baseline + weight("mean", place)) - weight("sd", (0, 0))
    if (tau := 1 / baseline + value) * baseline <= 0:
        raise DataError(
            f"An effect of {value:g} would take tau from {1 / baseline:.3g} past 0. Use a smaller one."
        )
    return name, 1 / tau - baseline
