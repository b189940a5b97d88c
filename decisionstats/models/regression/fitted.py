"""What every regression offers once fitted: tables, curves, means and contrasts."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats
from decisionstats.dataset.names import as_names, remedy_for_missing
from decisionstats.errors import DataError, Note, require_choice, require_level
from decisionstats.formula.design import INTERCEPT, Matrices
from decisionstats.models.marginal.contrasts import Contrasts, contrasts
from decisionstats.models.marginal.curves import Curve, curve, marginal_effects
from decisionstats.models.marginal.means import Means, Names, Request, means
from decisionstats.models.marginal.scales import link_scale
from decisionstats.models.regression.predictions import NEW_GROUPS, Predictor
from decisionstats.results import counted, result


@result
class Regression(Predictor):
    """A fitted regression.

    Attributes
    ----------
    converged : bool
        Whether the estimates can be relied on as the method's answer.
    weights : ndarray
        Each row's weight in the likelihood: its `weights=`, times its trials if it is binomial.
    dispersion : float
        The residual variance (gaussian), the squared coefficient of variation (gamma), or 1.
    notes : tuple of Note
        The warnings that the fit gave.
    """

    converged: bool
    notes: tuple[Note, ...]

    @abstractmethod
    def _coefficient_table(self, level: float) -> pd.DataFrame:
        """One row for each estimable coefficient."""

    @abstractmethod
    def _effect_tables(self, level: float) -> list[pd.DataFrame]:
        """For each group term, one row for each level and effect."""

    @abstractmethod
    def _average(self, matrices: Matrices, weights: Floats, new_groups: str) -> Floats:
        """The mean of weight × prediction with its uncertainty, in a form that can be subtracted."""

    @abstractmethod
    def _infer(self, averages: Floats, level: float, is_mean: bool) -> pd.DataFrame:
        """Estimates and intervals for a stack of `_average`s, or of contrasts of them."""

    @property
    def terms(self) -> list[str]:
        """The names of the coefficients that were estimated."""
        return list(compress(self.design.names, self.is_estimable))

    def tidy(self, *, odds_ratios: bool = False, level: float = 0.95) -> pd.DataFrame:
        """The coefficients, one a row; an aliased one has NaN.

        Parameters
        ----------
        odds_ratios : bool
            Exponentiate the estimates and intervals. As in broom, `std_error` stays that of the log odds.
        level : float
            The probability of the intervals.
        """
        require_level(level)
        table = self._coefficient_table(level)
        if not self.is_estimable.all():
            table = table.set_axis(np.flatnonzero(self.is_estimable)).reindex(range(len(self.is_estimable)))
        if odds_ratios:
            if self.family.link != "logit":
                raise DataError(f"Odds ratios need the logit link, and this model's is {self.family.link}.")
            log_odds = ["estimate", "conf_low", "conf_high"]
            with np.errstate(over="ignore"):
                table[log_odds] = np.exp(table[log_odds])
        table.insert(0, "term", list(self.design.names))
        return table

    def group_effects(self, *, level: float = 0.95) -> pd.DataFrame:
        """How far each level of each group lies from the coefficients, like lme4's `ranef`."""
        require_level(level)
        if not self.design.groups:
            raise DataError("This model has no group terms; add one such as (1 | user) in glmer.")
        labelled = []
        for group, table in zip(self.design.groups, self._effect_tables(level), strict=True):
            index = pd.MultiIndex.from_product([[group.name], group.levels, group.terms])
            labelled.append(table.set_axis(index.set_names(["group", "level", "term"])))
        return pd.concat(labelled).reset_index()

    def curve(
        self,
        x: str,
        *,
        by: Names = None,
        at: Sequence[Any] | None = None,
        new_groups: str = "average",
        level: float = 0.95,
    ) -> Curve:
        """The predicted probability (or mean) as one column varies, with intervals.

        Each point is the average prediction over the fitted rows with `x` set to that value, for new
        levels of every group.

        Parameters
        ----------
        x : str
            A column of the data that the fixed effects use.
        by : str or list of str, optional
            Other columns, with one curve for each combination of their levels, or quartiles if numeric.
        at : sequence, optional
            The values of `x`. By default its levels, or 25 points across its range.
        new_groups : {"average", "typical"}
            As in `predict`.
        level : float
            The probability of the intervals.
        """
        require_choice("new_groups", new_groups, NEW_GROUPS)
        require_level(level)
        return curve(self, x, by, at, new_groups, level)

    def marginal_effects(self, *, new_groups: str = "average", level: float = 0.95) -> pd.DataFrame:
        """Each column's average effect on the probability (or mean), through all the terms that use it.

        A numeric column gives the average slope for one of its own units, and a categorical one the
        average difference from its first level. Groups are new, as in `curve`.
        """
        require_choice("new_groups", new_groups, NEW_GROUPS)
        require_level(level)
        return marginal_effects(self, new_groups, level)

    def means(
        self,
        of: Names = None,
        *,
        by: Names = None,
        slope: str | None = None,
        at: Mapping[str, Any] | None = None,
        scale: str = "link",
        weights: str = "equal",
        level: float = 0.95,
    ) -> Means:
        """The model's mean for each level, as R's `emmeans`; with `slope`, its slope, as `emtrends`.

        The linear predictor is averaged over the other factors' levels, with each covariate at its mean and
        the group effects at 0. A mean that needs an empty cell is NaN.

        Parameters
        ----------
        of, by : str or list of str, optional
            Columns of the data; there is a mean for each combination of their levels.
        slope : str, optional
            A numeric column. The estimates are then slopes for one of its own units, whatever its transform.
        at : dict, optional
            Values to use in place of a covariate's mean or of all of a factor's levels: ``{"x": [0, 1]}``.
        scale : {"link", "response"}
            "response" gives probabilities or counts, and undoes a `log` or `sqrt` around the response.
        weights : {"equal", "proportional"}
            Whether the levels that are averaged over count equally, or by their numbers of rows.
        level : float
            The probability of the intervals.

        Examples
        --------
        >>> import decisionstats as dst
        >>> table = pd.DataFrame({"group": list("aaaabbbb"), "y": [1, 0, 0, 0, 1, 1, 1, 0]})
        >>> dst.glm("y ~ group", table).means("group", scale="response").tidy().iloc[:, :3].round(3)
          group  estimate  std_error
        0     a      0.25      0.217
        1     b      0.75      0.217
        """
        return means(self, Request(of, by, slope, at, weights, level), scale)

    def contrasts(
        self,
        of: str | Sequence[str],
        *,
        by: Names = None,
        slope: str | None = None,
        reference: Any = None,
        custom: Mapping[str, Any] | None = None,
        adjust: str | None = None,
        at: Mapping[str, Any] | None = None,
        scale: str = "link",
        weights: str = "equal",
        level: float = 0.95,
    ) -> Contrasts:
        """Compare the `means` of a column's levels: all pairs, each with a reference, or by custom weights.

        Parameters
        ----------
        of : str or list of str
            The column whose levels are compared, or the columns whose combinations are.
        by : str or list of str, optional
            Compare, and adjust, within each level of these.
        slope, at, weights, level
            As in `means`.
        reference : optional
            A level to compare each of the others with; a tuple if `of` has several columns.
        custom : dict, optional
            Weights by name, as a list in the order of `means` or by level:
            ``{"patients - control": {"control": -1, "mild": 0.5, "severe": 0.5}}``.
        adjust : {"tukey", "dunnett", "holm", "bonferroni", "hochberg", "fdr_bh", "fdr_by", "none"}, optional
            By default Tukey's for pairs, Dunnett's against a reference and Holm's for custom weights.
            Posterior intervals are not adjusted.
        scale : {"link", "response", "ratio"}
            Differences of the linear predictor, differences of probabilities or means, or ratios of odds
            or means.

        Examples
        --------
        >>> import decisionstats as dst
        >>> table = pd.DataFrame({"group": list("aaabbbccc"), "y": [1, 2, 3, 2, 4, 3, 6, 5, 7]})
        >>> fit = dst.glm("y ~ group", table, family="gaussian")
        >>> fit.contrasts("group").tidy()[["contrast", "estimate", "p_value"]].round(3)
          contrast  estimate  p_value
        0    a - b      -1.0    0.483
        1    a - c      -4.0    0.006
        2    b - c      -3.0    0.024
        """
        return contrasts(self, Request(of, by, slope, at, weights, level), scale, reference, custom, adjust)

    def plot(
        self, ax: Any = None, *, terms: Names = None, odds_ratios: bool = False, level: float = 0.95
    ) -> Any:
        """Draw the coefficients with their intervals; many are set side by side in panels.

        `terms` chooses coefficients, or whole terms of the formula. By default all but the intercept.
        """
        from decisionstats.plots.models import plot_coefficients

        table = self.tidy(odds_ratios=odds_ratios, level=level)
        if terms is not None:
            table = table[table["term"].isin(self._coefficients_of(as_names(terms)))]
        elif len(table) > 1:
            table = table[table["term"] != INTERCEPT]
        unit = "Odds ratio" if odds_ratios else f"Change in {link_scale(self).quantity}"
        return plot_coefficients(table, unit, self._outcome(), level, odds_ratios, ax)

    @property
    def _added_terms(self) -> tuple[str, ...]:
        """Terms that the fitting function added to the user's formula, which `anova` does not list."""
        return ()

    def _coefficients_of(self, wanted: list[str]) -> list[str]:
        names = self.design.names
        known: dict[str, tuple[str, ...]] = {name: (name,) for name in names}
        known |= {
            ":".join(term): names[columns] for term, columns in self.design.term_columns.items() if term
        }
        for name in wanted or [""]:
            if name not in known:
                raise DataError(f"The model has no term {name!r}. ", remedy_for_missing(name, known))
        return [coefficient for name in wanted for coefficient in known[name]]

    @cached_property
    def _aliases(self) -> Floats:
        """The A for which, in the fitted rows, the aliased columns are the others times A."""
        if self.is_estimable.all():
            return np.empty((len(self.is_estimable), 0))
        x = self.design.from_values(self.frame.values, len(self.response), self.design.groups).fixed
        kept, aliased = x[:, self.is_estimable], x[:, ~self.is_estimable]
        sizes = np.linalg.norm(kept, axis=0)
        shares = np.linalg.lstsq(kept / sizes, aliased)[0]
        return np.where(abs(shares) > 1e-9 * np.linalg.norm(aliased, axis=0), shares, 0) / sizes[:, None]

    def _heading(self, title: str) -> list[str]:
        sizes = {group.name: len(group.levels) for group in self.design.groups}
        event = f"; the event is {self._outcome()}" if self.event else ""
        return [
            title,
            f"Formula: {self.formula}",
            f"Family: {self.family.name} ({self.family.link} link){event}",
            f"Data: {self._describe_rows()}"
            + "".join(f"; {counted(size, 'level')} of {name}" for name, size in sizes.items()),
        ]
