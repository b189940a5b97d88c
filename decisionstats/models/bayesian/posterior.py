"""The result of bayes_glmer, and the checks on its chains."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Floats, Seed
from decisionstats.errors import require_count, require_level
from decisionstats.formula.design import INTERCEPT, Group, Matrices
from decisionstats.models.bayesian import datatrees
from decisionstats.models.bayesian.priors import draw_from_priors
from decisionstats.models.regression.fitted import PREDICTION_DRAWS, Regression
from decisionstats.models.regression.parameters import Parameters, spread_table, spreads
from decisionstats.models.regression.problem import listed
from decisionstats.results import Summary, counted, format_number, format_table, result

MAX_R_HAT = 1.01
LEAST_ESS = 400
# An average over more rows than this takes its spread from this many, and its centre from all.
AVERAGED_ROWS = 200


def diagnose(parameters: Parameters, chains: int, names: list[str], groups: Sequence[Group]) -> pd.DataFrame:
    """Rank-normalised split R-hat, and bulk and tail ESS, of the coefficients, SDs and correlations."""
    from arviz_stats.base import array_stats

    columns = np.hstack([parameters.coefficients, spreads(parameters)]).T
    draws = columns.reshape(len(columns), chains, -1)
    table = {
        "r_hat": array_stats.rhat(draws) if chains > 1 else np.nan,
        "ess_bulk": array_stats.ess(draws, method="bulk"),
        "ess_tail": array_stats.ess(draws, method="tail", prob=(0.05, 0.95)),
    }
    return pd.DataFrame(table, index=[*names, *spread_table(groups)["term"]])


def mixing_notes(diagnostics: pd.DataFrame) -> list[str]:
    """A note if the chains disagree or hold too little information."""
    ess = diagnostics[["ess_bulk", "ess_tail"]].min(axis=1, skipna=False)
    is_poor = (diagnostics["r_hat"] > MAX_R_HAT) | ~(ess >= LEAST_ESS)
    r_hat = diagnostics["r_hat"].max()
    note = (
        f"The chains have not mixed well for {listed(list(diagnostics.index[is_poor]))}: the least ESS is "
        f"{ess.min():.0f} (wanted: {LEAST_ESS} or more)"
        + f" and the largest R-hat {r_hat:.3f} (wanted: {MAX_R_HAT} or less)" * bool(np.isfinite(r_hat))
        + ". Ask for more draws, or set tighter priors."
    )
    return [note] * bool(is_poor.any())


def _describe(draws: Floats, level: float) -> pd.DataFrame:
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
    moments = {"estimate": draws.mean(axis=0), "std_error": draws.std(axis=0, ddof=1)}
    return pd.DataFrame(moments | {"conf_low": low, "conf_high": high})


@result
class BayesianFit(Regression):
    """Draws from the posterior of a logistic model.

    In its tables, `estimate` is the posterior mean, `std_error` the posterior SD, and the interval is the
    central credible one.

    Attributes
    ----------
    priors : DataFrame
        Each prior's distribution, mean and scale.
    diagnostics : DataFrame
        R-hat and effective sample sizes.
    """

    priors: pd.DataFrame
    chains: int
    diagnostics: pd.DataFrame

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "posterior"}  # large, and remade

    @cached_property
    def posterior(self) -> xr.DataTree:
        """The groups posterior, log_likelihood and observed_data, for ArviZ. Made on first use."""
        return datatrees.posterior_tree(self)

    @property
    def loglik(self) -> float:
        """The posterior mean log-likelihood, given the group effects; no basis for comparing models."""
        (pointwise,) = self.posterior["log_likelihood"].data_vars.values()
        return float(pointwise.to_numpy().sum(axis=-1, dtype=float).mean())

    def posterior_predictive(self, *, rng: Seed = None) -> xr.DataTree:
        """`posterior` with one more group: a simulated response to the fitted rows for each draw."""
        return datatrees.with_posterior_predictive(self, np.random.default_rng(rng))

    def prior_predictive(self, draws: int = 500, *, rng: Seed = None) -> xr.DataTree:
        """The groups prior, prior_predictive and observed_data: what the priors alone expect of the rows."""
        require_count("draws", draws)
        datatrees.check_room(draws, len(self.rows))
        generator, x = np.random.default_rng(rng), self._matrices(self.rows).fixed
        drawn = draw_from_priors(x, self.design.groups, self.priors, draws, generator)
        return datatrees.prior_tree(self, drawn, generator)

    def group_sds(self, *, level: float = 0.95) -> pd.DataFrame:
        """The SDs and correlations of the group effects, like lme4's `VarCorr`."""
        require_level(level)
        table = pd.concat(
            [spread_table(self.design.groups), _describe(spreads(self.parameters), level)], axis=1
        )
        return table.join(self.diagnostics, on="term")

    def summary(self) -> Summary:
        """The model, its priors, its estimates with R-hat and ESS, and any warnings."""
        lines = self._heading("Bayesian logistic model" + ", NOT CONVERGED" * (not self.converged))
        draws = len(self.parameters.coefficients) // self.chains
        lines += [f"Draws: {counted(self.chains, 'chain')} of {draws:,}", "", "Priors:"]
        for term, (distribution, mean, scale) in self.priors.iterrows():
            settings = ", ".join(format_number(value) for value in (mean, scale) if np.isfinite(value))
            centred = " at the predictors' means" * (term == INTERCEPT and len(self.terms) > 1)
            lines.append(f"  {term} ~ {distribution}({settings}){centred}")
        tables = {"Coefficients": self.tidy()}
        if self.design.groups:
            tables = {"Group effects": self.group_sds().drop(columns=["group", "kind"])} | tables
        for title, table in tables.items():
            shown = table.round({"ess_bulk": 0, "ess_tail": 0})
            shown["r_hat"] = shown["r_hat"].map("{:.3f}".format, na_action="ignore")
            lines += ["", f"{title} (posterior mean, SD and central 95% interval):", format_table(shown)]
        return Summary("\n".join(lines + [f"\nWarning: {note}" for note in self.notes]))

    def _coefficient_table(self, level: float) -> pd.DataFrame:
        return _describe(self.parameters.coefficients, level).set_axis(self.terms).join(self.diagnostics)

    def _effect_tables(self, level: float) -> list[pd.DataFrame]:
        return [_describe(effects.reshape(len(effects), -1), level) for effects in self.parameters.effects]

    def _average(self, matrices: Matrices, weights: Floats, new_groups: str) -> Floats:
        """The average in each draw."""
        draws = self._some_draws(PREDICTION_DRAWS)
        if len(weights) <= AVERAGED_ROWS:
            return self._means(draws, matrices, new_groups) @ weights / len(weights)
        part, part_weights = matrices.take(self._spread_rows), weights[self._spread_rows]
        averages = self._means(draws, part, new_groups) @ part_weights / AVERAGED_ROWS
        # What the chosen rows miss is measured at the posterior mean, and added to every draw.
        at_mean = self._means(draws.mean(), matrices, new_groups)[0] * weights
        return averages + at_mean.mean() - at_mean[self._spread_rows].mean()

    @cached_property
    def _spread_rows(self) -> Any:
        """Rows at evenly spaced ranks of the fixed effects' prediction."""
        ranked = np.argsort(
            self.parameters.mean().predictor(self._matrices(self.rows, self.design.groups))[0]
        )
        return ranked[((np.arange(AVERAGED_ROWS) + 0.5) * len(ranked) / AVERAGED_ROWS).astype(int)]

    def _infer(self, averages: Floats, level: float, is_mean: bool) -> pd.DataFrame:
        return _describe(averages.T.clip(0, 1) if is_mean else averages.T, level)
