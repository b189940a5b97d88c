"""The result of bayes_glmer, and the checks on its chains."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from decisionstats._numerics.arrays import Floats, Seed
from decisionstats.errors import Note, require_count, require_level
from decisionstats.formula.design import INTERCEPT, Group, Matrices
from decisionstats.models.bayesian import datatrees
from decisionstats.models.bayesian.priors import RESIDUAL_SD, draw_from_priors
from decisionstats.models.regression.fitted import Regression
from decisionstats.models.regression.parameters import spread_table, spreads
from decisionstats.models.regression.predictions import PREDICTION_DRAWS
from decisionstats.results import Summary, counted, format_number, format_table, listed, result

MAX_R_HAT = 1.01
LEAST_ESS = 400
# An average over more rows than this takes its spread from this many, and its centre from all.
AVERAGED_ROWS = 200


def _spread_draws(draws: datatrees.Draws, groups: Sequence[Group]) -> tuple[pd.DataFrame, Floats]:
    """The names of the SDs and correlations, the residual's included, and their values by (draw, name)."""
    names, values = spread_table(groups), spreads(draws.parameters)
    if draws.residual_sds is None:
        return names, values
    names.loc[len(names)] = [RESIDUAL_SD, "residual", "sd"]
    return names, np.column_stack([values, draws.residual_sds])


def diagnose(found: datatrees.Draws, names: list[str], groups: Sequence[Group]) -> pd.DataFrame:
    """Rank-normalised split R-hat, and bulk and tail ESS, of the coefficients, SDs and correlations."""
    from arviz_stats.base import array_stats

    spread_names, spread_values = _spread_draws(found, groups)
    columns = np.hstack([found.parameters.coefficients, spread_values]).T
    draws = columns.reshape(len(columns), found.chains, -1)
    table = {
        "r_hat": array_stats.rhat(draws) if found.chains > 1 else np.nan,
        "ess_bulk": array_stats.ess(draws, method="bulk"),
        "ess_tail": array_stats.ess(draws, method="tail", prob=(0.05, 0.95)),
    }
    return pd.DataFrame(table, index=[*names, *spread_names["term"]])


def mixing_notes(diagnostics: pd.DataFrame) -> list[Note]:
    """A note if the chains disagree or hold too little information."""
    ess = diagnostics[["ess_bulk", "ess_tail"]].min(axis=1, skipna=False)
    is_poor = (diagnostics["r_hat"] > MAX_R_HAT) | ~(ess >= LEAST_ESS)
    if not is_poor.any():
        return []
    found = f"the least ESS is {ess.min():.0f} (wanted: {LEAST_ESS} or more)"
    if np.isfinite(r_hat := diagnostics["r_hat"].max()):
        found += f" and the largest R-hat {r_hat:.3f} (wanted: {MAX_R_HAT} or less)"
    text = (
        f"The chains have not mixed well for {listed(list(diagnostics.index[is_poor]))}: {found}. "
        "Ask for more draws, or set tighter priors."
    )
    return [Note(text, kind="poor_mixing")]


def _describe(draws: Floats, level: float) -> pd.DataFrame:
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
    moments = {"estimate": draws.mean(axis=0), "std_error": draws.std(axis=0, ddof=1)}
    return pd.DataFrame(moments | {"conf_low": low, "conf_high": high})


@result
class BayesianFit(Regression):
    """Draws from the posterior of a logistic or linear model.

    In its tables, `estimate` is the posterior mean, `std_error` the posterior SD, and the interval is the
    central credible one.

    Attributes
    ----------
    priors : DataFrame
        Each prior's distribution, mean and scale.
    diagnostics : DataFrame
        R-hat and effective sample sizes.
    residual_sds : ndarray or None
        The residual SD in each draw, for a gaussian response.
    """

    priors: pd.DataFrame
    chains: int
    diagnostics: pd.DataFrame
    residual_sds: Floats | None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "posterior"}  # large, and remade

    @property
    def _draws(self) -> datatrees.Draws:
        return datatrees.Draws(self.parameters, self.residual_sds, self.chains)

    @cached_property
    def posterior(self) -> xr.DataTree:
        """The groups posterior, log_likelihood and observed_data, for ArviZ. Made on first use."""
        return datatrees.posterior_tree(self, self._draws)

    @property
    def loglik(self) -> float:
        """The posterior mean log-likelihood, given the group effects; no basis for comparing models."""
        (pointwise,) = self.posterior["log_likelihood"].data_vars.values()
        return float(pointwise.to_numpy().sum(axis=-1, dtype=float).mean())

    def posterior_predictive(self, *, rng: Seed = None) -> xr.DataTree:
        """`posterior` with one more group: a simulated response to the fitted rows for each draw."""
        simulated = datatrees.simulated_responses(self, self._draws, np.random.default_rng(rng))
        return self.posterior.assign(posterior_predictive=xr.DataTree(simulated))

    def prior_predictive(self, draws: int = 500, *, rng: Seed = None) -> xr.DataTree:
        """The groups prior, prior_predictive and observed_data: what the priors alone expect of the rows."""
        require_count("draws", draws)
        datatrees.check_room(draws, len(self.rows))
        generator, x = np.random.default_rng(rng), self._own_matrices().fixed
        drawn = draw_from_priors(x, self.design.groups, self.priors, draws, generator)
        return datatrees.prior_tree(self, datatrees.Draws(*drawn, chains=1), generator)

    def group_sds(self, *, level: float = 0.95) -> pd.DataFrame:
        """The SDs and correlations of the group effects, and any residual SD, like lme4's `VarCorr`."""
        require_level(level)
        names, values = _spread_draws(self._draws, self.design.groups)
        return pd.concat([names, _describe(values, level)], axis=1).join(self.diagnostics, on="term")

    def summary(self) -> Summary:
        """The model, its priors, its estimates with R-hat and ESS, and any warnings."""
        title = "Bayesian logistic model" if self.residual_sds is None else "Bayesian linear model"
        lines = self._heading(title if self.converged else f"{title}, NOT CONVERGED")
        draws = len(self.parameters.coefficients) // self.chains
        lines += [f"Draws: {counted(self.chains, 'chain')} of {draws:,}", "", "Priors:"]
        for term, (distribution, mean, scale) in self.priors.iterrows():
            settings = ", ".join(format_number(value) for value in (mean, scale) if np.isfinite(value))
            centred = " at the predictors' means" if term == INTERCEPT and len(self.terms) > 1 else ""
            lines.append(f"  {term} ~ {distribution}({settings}){centred}")
        tables = {"Coefficients": self.tidy()}
        if len(sds := self.group_sds()):
            name = "Group effects" if self.design.groups else "Residuals"
            tables = {name: sds.drop(columns=["group", "kind"])} | tables
        for title, table in tables.items():
            shown = table.round({"ess_bulk": 0, "ess_tail": 0})
            shown["r_hat"] = shown["r_hat"].map("{:.3f}".format, na_action="ignore")
            lines += ["", f"{title} (posterior mean, SD and central 95% interval):", format_table(shown)]
        return Summary("\n".join(lines + [f"\nWarning: {note}" for note in self.notes]))

    def _coefficient_table(self, level: float) -> pd.DataFrame:
        table = _describe(self.parameters.coefficients, level).set_axis(self.terms)
        return table.join(self.diagnostics).reset_index(drop=True)

    def _effect_tables(self, level: float) -> list[pd.DataFrame]:
        return [_describe(effects.reshape(len(effects), -1), level) for effects in self.parameters.effects]

    def _average(self, matrices: Matrices, weights: Floats, new_groups: str) -> Floats:
        """The average in each draw."""
        draws = self._some_draws(PREDICTION_DRAWS)
        if self.family.link == "identity":
            totals = draws.coefficients @ (weights @ matrices.fixed) + weights @ matrices.offset
            return totals / len(weights)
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
        is_probability = is_mean and self.family.name == "binomial"
        return _describe(averages.T.clip(0, 1) if is_probability else averages.T, level)
