"""What a rank test returns."""

from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.multiplicity import ADJUSTMENTS
from decisionstats.errors import require_choice
from decisionstats.ranktests.groups import Comparison, mean_and_sd
from decisionstats.results import Result, Summary, counted, format_number, format_p, format_table, result


@result
class RankTest(Result):
    """Two groups compared by ranks, once for each level of `by`."""

    table: pd.DataFrame
    formula: str
    by: tuple[str, ...]
    comparison: Comparison
    adjust: str
    user: str | None
    schemes: tuple[str, ...]
    n_dropped: int
    samples: tuple[tuple[Floats, ...], ...]  # each row's responses, in the order of `comparison.names`

    @property
    def baseline(self) -> str | None:
        """The baseline that the labels were compared with, if any."""
        return self.comparison.baseline

    def tidy(self) -> pd.DataFrame:
        """One row a test.

        `term` names the group and the other, whose rows `n_group` and `n_other` count. `statistic` is
        T, or the group's U for the pooled test. `note` says why a row has no test.
        """
        return self.table.copy()

    def summary(self) -> Summary:
        """Each group's size, mean and SD, with the effects and the p-values."""
        heading = f"Rank test: {self.formula}" + (f", by {' and '.join(self.by)}" if self.by else "")
        lines = [heading, *self._method()]
        if not self.user:
            lines.append("There is no user column, so each row counts as an independent player.")
        notes = self._notes()
        if self.n_dropped:
            notes.append(f"{counted(self.n_dropped, 'row')} dropped for missing values")
        return Summary("\n\n".join(filter(None, ["\n".join(lines), *self._tables(), "\n".join(notes)])))

    def plot(self, ax: Any = None, *, kind: str = "boxes") -> Any:
        """The groups' box plots in a panel for each test, or with ``kind="effects"`` the intervals."""
        require_choice("kind", kind, ("boxes", "effects"))
        return self._plot_effects(ax) if kind == "effects" else self._plot_boxes(ax)

    def _method(self) -> list[str]:
        settings = self.comparison
        group, other = settings.names
        where = f" at the same {settings.stratum}" if settings.stratum else ""
        meaning = f"Superiority: the chance that {group} has a higher {settings.response} than {other}{where}"
        if self.baseline:
            return [
                "The labels (pareto_cell) are compared beyond each player's score-blind twin (habit).",
                "p from a t test over players.",
                f"{meaning}, less the part that the twin explains.",
                "A route that all players share can still give a small p; pareto_model allows for that.",
            ]
        lines = [*self._source_of_p("Mann–Whitney"), f"{meaning}."]
        if settings.is_pareto:
            lines.append(
                "No baseline is used, so a difference may come from how players move, not from use of scores."
            )
        return lines

    def _source_of_p(self, pooled_name: str) -> list[str]:
        settings = self.comparison
        if settings.method == "pooled":
            caution = " Its p takes a player's rows as independent; the interval does not."
            return [f"{pooled_name} test over all rows.{caution if self.user else ''}"]
        if not self.schemes:
            return []
        return [f"p from {settings.permutations:,} {' or '.join(self.schemes)} of whole players."]

    def _tables(self) -> list[str]:
        described = [
            pd.Series([_describe(own[place]) for own in self.samples], name=f"{name}: mean (SD), n")
            for place, name in enumerate(self.comparison.names)
        ]
        return [self._formatted(self.table, [*described, self._intervals(self.table, "superiority")])]

    def _notes(self) -> list[str]:
        return _listed_notes(_labels(self.table, self.by), self.table)

    def _formatted(self, table: pd.DataFrame, middle: list[pd.Series]) -> str:
        """The levels of `by`, then these columns, then the p-values."""
        shown = [*(table[name] for name in table.columns[: len(self.by)]), *middle]
        shown.append(table["p_value"].map(format_p).rename("p"))
        if self._is_adjusted(table):
            shown.append(table["p_adjusted"].map(format_p).rename(f"p ({ADJUSTMENTS[self.adjust]})"))
        return format_table(pd.concat(shown, axis=1))

    def _intervals(self, table: pd.DataFrame, name: str) -> pd.Series:
        number = "{:.3f}".format if name == "superiority" else format_number

        def cell(estimate: float, low: float, high: float) -> str:
            if np.isnan(low):
                return "" if np.isnan(estimate) else number(estimate)
            return f"{number(estimate)} [{number(low)}, {number(high)}]"

        cells = map(cell, table[name], table["conf_low"], table["conf_high"])
        return pd.Series(cells, name=f"{name} [{100 * self.comparison.level:g}% CI]")

    def _is_adjusted(self, table: pd.DataFrame) -> bool:
        return self.adjust != "none" and table["p_value"].count() > 1

    def _plot_boxes(self, ax: Any, reference: float | None = None) -> Any:
        from decisionstats.plots.ranktests import plot_boxes

        name = "adjusted p" if self._is_adjusted(self.table) else "p"
        verdicts = [_verdict(name, p) for p in self.table["p_adjusted"]]
        labels, settings = _labels(self.table, self.by), self.comparison
        return plot_boxes(self.samples, labels, verdicts, settings.names, settings.response, reference, ax)

    def _plot_effects(self, ax: Any) -> Any:
        return self._plot_superiority(self.table, self.by, self.comparison.names[0], ax)

    def _plot_superiority(
        self, table: pd.DataFrame, labelled_by: tuple[str, ...], group: str, ax: Any
    ) -> Any:
        from decisionstats.plots.ranktests import plot_effects

        settings = self.comparison
        quantity = f"chance that {group} has the higher {settings.response}"
        if self.baseline:
            quantity += ", beyond the twins"
        rows = table.set_axis(_labels(table, labelled_by)).rename_axis(", ".join(self.by))
        ax = plot_effects(rows, "superiority", 0.5, quantity, settings.level, ax)
        ax.set_xlim(0, 1)
        return ax


@result
class SeveralGroupsRankTest(RankTest):
    """Three or more groups compared by ranks: all together, and then in pairs.

    Attributes
    ----------
    pairwise : pandas.DataFrame
        One row for each pair and level of `by`, with the columns of a test of two groups. `p_adjusted`
        allows for all these rows.
    """

    pairwise: pd.DataFrame

    def tidy(self) -> pd.DataFrame:
        """The test of all groups, one row for each level of `by`.

        `statistic` is Kruskal and Wallis's H within strata. Only the pooled test refers it to χ² on `df`.
        """
        return self.table.copy()

    def _method(self) -> list[str]:
        settings = self.comparison
        where = f" at the same {settings.stratum}" if settings.stratum else ""
        return [
            *self._source_of_p("Kruskal–Wallis"),
            f"Superiority: the chance that the first of a pair has the higher {settings.response}{where}.",
        ]

    def _tables(self) -> list[str]:
        table, pairs, names = self.table, self.pairwise, self.comparison.names
        groups = table.loc[table.index.repeat(len(names)), list(self.by)].reset_index(drop=True)
        described = [
            pd.Series(names * len(table), name=table["term"][0]),
            pd.Series([_describe(own) for row in self.samples for own in row], name="mean (SD), n"),
        ]
        overall = [table["n_players"].rename("players"), table["statistic"].rename("H")]
        if self.comparison.method == "pooled":
            overall.append(table["df"])
        return [
            format_table(pd.concat([groups, *described], axis=1)),
            "All groups\n" + self._formatted(table, overall),
            "Pairs\n"
            + self._formatted(pairs, [pairs["term"].rename("pair"), self._intervals(pairs, "superiority")]),
        ]

    def _pair_columns(self) -> tuple[str, ...]:
        return (*self.pairwise.columns[: len(self.by)], "term")

    def _notes(self) -> list[str]:
        return super()._notes() + _listed_notes(_labels(self.pairwise, self._pair_columns()), self.pairwise)

    def _plot_effects(self, ax: Any) -> Any:
        return self._plot_superiority(self.pairwise, self._pair_columns(), "the first", ax)


@result
class OneSampleRankTest(RankTest):
    """Players' means compared with the value `mu`, once for each level of `by`."""

    mu: float

    def tidy(self) -> pd.DataFrame:
        """One row a test. `n` counts rows; `mean` and `sd` are over players' means.

        `estimate` is their pseudomedian (Hodges and Lehmann), and `statistic` is Wilcoxon's V.
        """
        return self.table.copy()

    def _method(self) -> list[str]:
        response = self.comparison.response
        if self.comparison.method == "pooled":
            tested = f"all rows against {self.mu:g}. Its p and interval take them as independent"
        else:
            tested = f"each player's mean {response} against {self.mu:g}"
        return [
            f"Wilcoxon signed-rank test of {tested}.",
            "Estimate: the median of the averages of all pairs.",
        ]

    def _tables(self) -> list[str]:
        described = pd.Series([_describe(own) for (own,) in self.samples], name="mean (SD), n")
        statistic = self.table["statistic"].rename("V")
        return [self._formatted(self.table, [described, self._intervals(self.table, "estimate"), statistic])]

    def _plot_boxes(self, ax: Any, reference: float | None = None) -> Any:
        return super()._plot_boxes(ax, self.mu)

    def _plot_effects(self, ax: Any) -> Any:
        from decisionstats.plots.ranktests import plot_effects

        rows = self.table.set_axis(_labels(self.table, self.by)).rename_axis(", ".join(self.by))
        quantity = f"pseudomedian of {self.comparison.response}"
        return plot_effects(rows, "estimate", self.mu, quantity, self.comparison.level, ax)


def _labels(table: pd.DataFrame, columns: tuple[str, ...]) -> list[str]:
    return [", ".join(map(str, row)) or "all rows" for row in table[list(columns)].to_numpy(dtype=object)]


def _listed_notes(labels: list[str], table: pd.DataFrame) -> list[str]:
    return [f"{label}: {note}" for label, note in zip(labels, table["note"], strict=True) if note]


def _describe(values: Floats) -> str:
    if not len(values):
        return "0"
    mean, sd = mean_and_sd(values)
    spread = f" ({format_number(sd)})" if len(values) > 1 else ""
    return f"{format_number(mean)}{spread}, {len(values)}"


def _verdict(name: str, p: float) -> str:
    if np.isnan(p):
        return "not testable"
    return f"{name} < 0.001" if p < 0.001 else f"{name} = {format_p(p)}"
