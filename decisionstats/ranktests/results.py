"""What a rank test returns."""

from typing import Any

import numpy as np
import pandas as pd

from decisionstats._numerics.arrays import Floats
from decisionstats._numerics.multiplicity import ADJUSTMENTS
from decisionstats.errors import require_choice
from decisionstats.ranktests.two_groups import Comparison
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
    samples: tuple[tuple[Floats, Floats], ...]  # each row's responses, in the group and in the other

    def tidy(self) -> pd.DataFrame:
        """One row a test.

        `term` names the group and the other, whose rows `n_group` and `n_other` count. `statistic` is
        T for the permutation test and the group's U for the pooled one. `note` says why a row has no test.
        """
        return self.table.copy()

    def summary(self) -> Summary:
        """Each group's size, mean and SD, with the superiority and the p-values."""
        table, settings = self.table, self.comparison
        shown = [table[name] for name in self.by]
        for side, name in zip(("group", "other"), settings.names, strict=True):
            cells = map(_describe, table[f"n_{side}"], table[f"mean_{side}"], table[f"sd_{side}"])
            shown.append(pd.Series(cells, name=f"{name}: mean (SD), n"))
        effects = map(_effect, table["superiority"], table["conf_low"], table["conf_high"])
        shown.append(pd.Series(effects, name=f"superiority [{100 * settings.level:g}% CI]"))
        shown.append(table["p_value"].map(format_p).rename("p"))
        if self._is_adjusted():
            shown.append(table["p_adjusted"].map(format_p).rename(f"p ({ADJUSTMENTS[self.adjust]})"))
        notes = [
            f"{label}: {note}" for label, note in zip(self._labels(), table["note"], strict=True) if note
        ]
        if self.n_dropped:
            notes.append(f"{counted(self.n_dropped, 'row')} dropped for missing values")
        blocks = (self._heading(), format_table(pd.concat(shown, axis=1)), "\n".join(notes))
        return Summary("\n\n".join(filter(None, blocks)))

    def plot(self, ax: Any = None, *, kind: str = "boxes") -> Any:
        """Both groups' box plots in a panel for each test, or with ``kind="effects"`` the superiorities."""
        from decisionstats.plots.ranktests import plot_boxes, plot_effects

        require_choice("kind", kind, ("boxes", "effects"))
        settings = self.comparison
        if kind == "effects":
            table = self.table.set_axis(self._labels()).rename_axis(", ".join(self.by))
            return plot_effects(table, settings.names[0], settings.response, settings.level, ax)
        name = "adjusted p" if self._is_adjusted() else "p"
        verdicts = [
            "not testable" if np.isnan(p) else f"{name} {'= ' * (p >= 0.001)}{format_p(p)}".replace("<", "< ")
            for p in self.table["p_adjusted"]
        ]
        return plot_boxes(self.samples, self._labels(), verdicts, settings.names, settings.response, ax)

    def _labels(self) -> list[str]:
        levels = self.table[list(self.by)].to_numpy(dtype=object)
        return [", ".join(map(str, row)) or "all rows" for row in levels]

    def _is_adjusted(self) -> bool:
        return self.adjust != "none" and self.table["p_value"].count() > 1

    def _heading(self) -> str:
        settings = self.comparison
        group, other = settings.names
        lines = [f"Rank test: {self.formula}" + f", by {' and '.join(self.by)}" * bool(self.by)]
        if settings.method == "pooled":
            lines.append("Mann–Whitney test over all rows.")
            if self.user:
                lines[-1] += " Its p takes a player's rows as independent; the interval does not."
        elif self.schemes:
            lines.append(f"p from {settings.permutations:,} {' or '.join(self.schemes)} of whole players.")
        if not self.user:
            lines.append("There is no user column, so each row counts as an independent player.")
        where = f" at the same {settings.stratum}" * bool(settings.stratum)
        lines.append(
            f"Superiority: the chance that {group} has a higher {settings.response} than {other}{where}."
        )
        return "\n".join(lines)


def _describe(count: int, mean: float, sd: float) -> str:
    spread = f" ({format_number(sd)})" * (count > 1)
    return f"{format_number(mean)}{spread}, {count}" if count else "0"


def _effect(estimate: float, low: float, high: float) -> str:
    return "" if np.isnan(estimate) else f"{estimate:.3f}" + f" [{low:.3f}, {high:.3f}]" * (not np.isnan(low))
